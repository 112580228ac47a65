"""S3-compatible storage that behaves as the folder does, so that callers need not tell them apart.

Import it only where it is configured: boto3 comes with the extra `s3`.
"""

import errno
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore import exceptions
from botocore.config import Config
from django.core.files.base import ContentFile, File
from storages.backends.s3 import S3Storage

from apps.core.breaker import Breaker
from apps.core.threads import SERVING_SECONDS, ContextThreads, serving

CONNECT_SECONDS = 3
MAX_CONNECTIONS = 64
# A larger file is read into a temporary one.
MAX_BYTES_IN_MEMORY = 2**20

# By settings. A connection takes a second of CPU and 10 MB, and Django makes a storage for each
# thread that asks before the first is ready: as refill starts, for dozens.
_shared: dict[tuple[object, ...], Any] = {}
_connecting = threading.Lock()


class BucketStorage(S3Storage):  # type: ignore[misc]
    """Every failure is an OSError that quotes no key, and a silent server is not waited for."""

    def __init__(
        self, *, seconds: int, addressing_style: str, signature_version: str, **options: Any
    ) -> None:
        config = Config(
            connect_timeout=min(seconds, CONNECT_SECONDS),
            read_timeout=seconds,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=MAX_CONNECTIONS,
            s3={"addressing_style": addressing_style},
            signature_version=signature_version,
            # The mode "auto", if the environment asked for it, would call EC2's metadata service.
            defaults_mode="standard",
            # OSS and COS refuse the trailing checksums that boto3 sends by default.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        super().__init__(
            client_config=config,
            transfer_config=TransferConfig(use_threads=False),
            # Ignore the AWS_* variables that other programs on this machine may need.
            security_token=None,
            session_profile=None,
            **options,
        )
        account = (self.endpoint_url, self.region_name, self.access_key, self.secret_key)
        key = (*account, seconds, addressing_style, signature_version)
        with _connecting:
            self._connection = _shared.get(key) or super().connection
            _shared[key] = self._connection
        self._client = self._connection.meta.client
        self._breaker = Breaker("S3")
        self._was_silent = False
        self._trial = threading.Lock()
        self._readers = ContextThreads(MAX_CONNECTIONS, "bucket")

    @property
    def connection(self) -> Any:
        """One for all threads, of which refill has hundreds."""
        return self._connection

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        if mode != "rb":
            raise ValueError("Open a stored file as 'rb', and write one with save().")
        with self._calling(), ExitStack() as on_failure:
            copy = on_failure.enter_context(SpooledTemporaryFile(MAX_BYTES_IN_MEMORY))
            with closing(self._get(name)["Body"]) as body:
                shutil.copyfileobj(body, copy)
            on_failure.pop_all()
        copy.seek(0)
        return File(copy, name)

    def _get(self, name: str) -> Any:
        get = partial(self._client.get_object, **self._place_of(name))
        if not serving.is_set():
            return get()
        try:
            return self._readers.submit(get).result(SERVING_SECONDS)
        except TimeoutError:
            raise exceptions.ReadTimeoutError(endpoint_url="") from None

    def _save(self, name: str, content: File[Any]) -> str:
        with self._calling():
            if not isinstance(content, ContentFile):
                return str(super()._save(name, content))
            # An image. boto3's managed upload would take three times the CPU.
            headers, body = self._get_write_parameters(name, content), content.open().read()
            self._client.put_object(Body=body, **self._place_of(name), **headers)
            return name

    def _place_of(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}

    def delete(self, name: str) -> None:
        with self._calling():
            super().delete(name)

    def exists(self, name: str) -> bool:
        with self._calling():
            return bool(super().exists(name))

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with self._calling():
            folders, files = super().listdir(name)
        return folders, files

    def size(self, name: str) -> int:
        with self._calling():
            return int(super().size(name))

    @contextmanager
    def _calling(self) -> Iterator[None]:
        with self._turn():
            try:
                yield
            except exceptions.ClientError as error:
                code = error.response.get("Error", {}).get("Code", "")
                number = errno.ENOENT if code == "NoSuchKey" else errno.EIO
                raise OSError(number, f"S3 answered {code}") from None
            except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
                self._breaker.trip(error)
                self._was_silent = True
                raise OSError(errno.EIO, f"S3 does not answer ({type(error).__name__})") from None
            except exceptions.BotoCoreError as error:
                raise OSError(errno.EIO, f"S3 failed ({type(error).__name__})") from None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """After a silence, one call at a time finds out whether it is over."""
        if not self._was_silent:
            yield
            return
        if not (self._breaker.allows() and self._trial.acquire(blocking=False)):
            raise OSError(errno.EIO, "S3 does not answer")
        try:
            yield
        finally:
            self._was_silent = not self._breaker.allows()
            self._trial.release()
