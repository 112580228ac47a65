"""Storage in S3, against SeaweedFS."""

import io
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files import File
from django.core.files.base import ContentFile

from apps.core import breaker
from apps.core.storage.buckets import BucketStorage
from scenebroker.settings import storage as storage_settings
from scenebroker.settings.environment import Environment
from tests.support import servers
from tests.support.waiting import eventually, free_port

pytestmark = pytest.mark.embedded

NOWHERE = servers.SeaweedFS(None).settings | {"S3_ENDPOINT_URL": "http://127.0.0.1:9"}


@pytest.fixture
def configured(tmp_path, monkeypatch):
    """Gives the options of the images' storage under these settings."""
    monkeypatch.chdir(tmp_path)

    def configured(**values):
        environment = values | {"SCENEBROKER_DATA": "data", "NO_PROXY": "*"}
        monkeypatch.setattr("os.environ", environment)
        return storage_settings.file_storages(Environment())["images"]["OPTIONS"]

    return configured


@pytest.fixture
def dialled(monkeypatch):
    """Every address that this process looks up. All but loopback are refused."""
    addresses, look_up = set(), socket.getaddrinfo

    def record(host, port, *rest, **options):
        addresses.add((host, port))
        assert host == "127.0.0.1"
        return look_up(host, port, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", record)
    return addresses


class FailsHalfway(io.BytesIO):
    def read(self, size=-1):
        if self.tell() > 9 * 2**20:  # the first part of the upload has been sent
            raise OSError(5, "Input/output error")
        return super().read(size)


def read(storage, name):
    with storage.open(name) as file:
        return file.read()


def test_threads_that_make_a_storage_at_once_share_one_connection(configured):
    options = configured(**NOWHERE | {"S3_TIMEOUT": "7"})
    with ThreadPoolExecutor(4) as threads:
        made = list(threads.map(lambda _: BucketStorage(**options), range(4)))
    assert len({id(storage.connection) for storage in made}) == 1
    assert BucketStorage(**options | {"secret_key": "other"}).connection is not made[0].connection


@pytest.mark.extended
def test_a_bucket_serves_as_the_folder_does_and_through_faults(
    configured, dialled, make_stack, tmp_path, monkeypatch
):
    """One test, since the server takes seconds to start."""
    with servers.SeaweedFS(tmp_path / "s3") as s3:
        storage = BucketStorage(**configured(**s3.settings, S3_PREFIX="/one/"))
        _saves_and_reads(storage, s3)
        _leaves_nothing_half_written(storage, s3)
        older = BucketStorage(**configured(**s3.settings, S3_SIGNATURE="v2"))
        assert read(older, older.save("v2", ContentFile(b"2"))) == b"2"
        for wrong in ({"S3_SECRET_KEY": "hunter2"}, {"S3_BUCKET": "absent"}):
            with pytest.raises(OSError, match="S3 answered") as caught:
                read(BucketStorage(**configured(**s3.settings | wrong)), "a/b.png")
            assert not isinstance(caught.value, FileNotFoundError)
            assert "hunter2" not in str(caught.value)
        impatient = s3.settings | {"S3_PREFIX": "one", "S3_TIMEOUT": "1"}
        _outlasts_a_freeze(configured(**impatient), s3, monkeypatch)
        assert {host for host, _ in dialled} == {"127.0.0.1"}
        monkeypatch.undo()
        _serves_an_installation(make_stack(**s3.settings), s3)


def _saves_and_reads(storage, s3):
    assert [storage.save("a/b.png", ContentFile(data)) for data in (b"1", b"22")] == ["a/b.png"] * 2
    assert (read(storage, "a/b.png"), storage.size("a/b.png")) == (b"22", 2)
    assert (storage.listdir(""), storage.listdir("a")) == ((["a"], []), ([], ["b.png"]))
    stored = s3.client().head_object(Bucket=s3.BUCKET, Key="one/images/a/b.png")
    assert stored["ContentType"] == "image/png"
    with ThreadPoolExecutor(8) as threads:
        names = list(threads.map(lambda n: storage.save(f"{n}", ContentFile(f"{n}")), range(16)))
        assert list(threads.map(lambda name: read(storage, name).decode(), names)) == names
    for _ in range(2):
        storage.delete("0")
    assert (storage.exists("0"), storage.exists("1")) == (False, True)
    for ask in (storage.open, storage.size):
        with pytest.raises(FileNotFoundError):
            ask("0")


def _leaves_nothing_half_written(storage, s3):
    large = bytes(range(256)) * 70_000
    storage.save("run.zip", ContentFile(large))
    with pytest.raises(OSError, match="Input/output"):
        storage.save("run.zip", File(FailsHalfway(bytes(len(large)))))
    assert read(storage, "run.zip") == large
    assert not s3.client().list_multipart_uploads(Bucket=s3.BUCKET).get("Uploads")


def _outlasts_a_freeze(options, s3, monkeypatch):
    storage = BucketStorage(**options)
    monkeypatch.setattr(breaker, "REST_SECONDS", 0)
    s3.process.send_signal(signal.SIGSTOP)
    with pytest.raises(OSError, match="ReadTimeoutError"):
        storage.exists("1")
    s3.process.send_signal(signal.SIGCONT)

    def answers():
        with suppress(OSError):
            return storage.exists("1")

    eventually(answers)


def _serves_an_installation(stack, s3):
    stack.setup("--target", 2)
    stack.serve(command="up")
    stack.wait_for_stock(2)
    with stack.api() as api:
        image = api.get(api.post("/v1/codes", json={"page": "pages/a/a"}).json()["image_url"])
    client = s3.client()
    listed = client.list_objects_v2(Bucket=s3.BUCKET, Prefix="images/codes/")["Contents"]
    bodies = (client.get_object(Bucket=s3.BUCKET, Key=each["Key"])["Body"] for each in listed)
    assert image.content in [body.read() for body in bodies]
    assert not (stack.folder / "data" / "images").exists()
    assert s3.SECRET_KEY not in stack.log


def test_after_a_silence_calls_are_refused_at_once_and_then_one_tries(configured, monkeypatch):
    port = free_port()
    address = {"S3_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
    storage = BucketStorage(**configured(**NOWHERE | address))
    with pytest.raises(OSError, match="EndpointConnectionError"):
        storage.exists("a")

    with socket.create_server(("127.0.0.1", port)) as server:
        with pytest.raises(OSError, match=r"does not answer$"):
            storage.exists("a")
        monkeypatch.setattr(storage._breaker, "allows", lambda: True)
        found = []
        threading.Thread(target=lambda: found.append(storage.exists("a"))).start()
        with closing(server.accept()[0]) as trial:
            with pytest.raises(OSError, match=r"does not answer$"):
                storage.exists("a")
            trial.recv(65536)
            trial.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            assert eventually(lambda: found) == [True]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("S3_BUCKET", ""),
        ("S3_BUCKET", "s3://codes"),
        ("S3_SECRET_KEY", ""),
        ("S3_SECRET_KEY", "hunter2 "),
        ("S3_ENDPOINT_URL", "s3.example.com"),
        ("S3_ENDPOINT_URL", "https://s3.example.com/codes"),
        ("S3_ENDPOINT_URL", "https://key:hunter2@s3.example.com"),
        ("S3_PREFIX", "../other"),
        ("S3_REGION", "cn hangzhou"),
        ("S3_ADDRESSING", "dns"),
        ("S3_TIMEOUT", "0"),
    ],
)
def test_a_bad_setting_is_named_and_not_shown(configured, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as caught:
        configured(**NOWHERE | {name: value})
    assert "hunter2" not in str(caught.value)


def test_a_missing_extra_is_named(configured, monkeypatch):
    monkeypatch.setattr(storage_settings, "find_spec", Mock(return_value=None))
    with pytest.raises(ImproperlyConfigured, match="its extra `s3`"):
        configured(**NOWHERE)


def test_the_bucket_goes_before_a_domain_and_after_a_bare_host(configured):
    urls = ["https://oss.example.com", "http://seaweedfs:8333", "http://127.0.0.1:9"]
    options = [configured(**NOWHERE | {"S3_ENDPOINT_URL": url}) for url in urls]
    assert [each["addressing_style"] for each in options] == ["virtual", "path", "path"]
