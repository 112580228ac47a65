"""An installation under test: its processes, its data, and what it costs."""

import json
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import release
from benchmarks.harness.load import check
from tests.support import servers
from tests.support.stack import Stack
from tests.support.waiting import eventually, free_port, is_listening


class Site(Stack):
    """In production mode. `scenes` are its bound codes, and `links` its short links."""

    def __init__(
        self,
        folder: Path,
        wechat_url: str,
        *,
        mariadb: servers.MariaDB,
        redis: servers.Redis,
        **settings: Any,
    ) -> None:
        super().__init__(folder, wechat_url, mariadb=mariadb, redis=redis, **settings)
        self.mariadb, self.redis = mariadb, redis
        self.scenes: list[str] = []
        self.links: list[dict[str, Any]] = []
        self.server: Any = None
        self._background: list[Any] = []

    @property
    def authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    @property
    def worker(self) -> Any:
        return self._background[0]

    def call(self, function: str, *arguments: Any) -> Any:
        """Run `module:function` with this installation's Django. JSON goes in and comes out."""
        script = (
            "import json, sys, django, pkgutil; django.setup(); "
            "json.dump(pkgutil.resolve_name(sys.argv[1])(*json.load(sys.stdin)), sys.stdout)"
        )
        command = [self.python, "-c", script, function]
        given = json.dumps(arguments).encode()
        # One statement may seed a million rows.
        patient = self._surroundings(DATABASE_TIMEOUT="900")
        return json.loads(subprocess.check_output(command, input=given, **patient))

    def seed(self, *, pool: str = "default", bound: int = 0, stock: int = 0) -> list[str]:
        """Add codes, without images, and give the scenes of the bound ones."""
        return self.call("benchmarks.harness.seeding:seed", pool, bound, stock)

    def web(self, workers: int = 1) -> Any:
        """scenebroker itself, with a worker and beat, unless it runs so already. It has a `url`."""
        self._background = self._background or [self.start("worker"), self.start("beat")]
        if self.server and self.server.workers != workers:
            self.kill(self.server)
        if self.server not in self.processes:
            self.url = None
            self.server = self.serve("--workers", workers)
            self.server.workers = workers
        return self.server

    def limit(self, body: bytes = b"", status: int = 200, location: str = "") -> Any:
        """The same server, giving one constant reply."""
        return self._baseline("limit", status, location, body.decode())

    def ordinary(self, workers: int = 1, threads: int = 4, urls: str = "") -> Any:
        """A Django project with the default middleware, on the same database and Redis."""
        return self._baseline("ordinary", workers, threads, urls or "benchmarks.baselines.views")

    def stop(self) -> None:
        """End its processes, and keep its data."""
        self.__exit__()
        self.server, self._background = None, []

    def cpu_seconds(self) -> Counter[str]:
        return Counter(
            web=_cpu_seconds(self.server) if self.server else 0,
            worker=_cpu_seconds(*self._background),
            databases=_cpu_seconds(self.mariadb.process, self.redis.process),
        )

    def database_status(self, counter: str) -> int:
        [[_, value]] = self.mariadb.execute(f"SHOW GLOBAL STATUS LIKE '{counter}'")
        return int(value)

    def _baseline(self, module: str, *arguments: object) -> Any:
        port = free_port()
        command = [self.python, "-m", f"benchmarks.baselines.{module}", port, *arguments]
        with (self.folder / "log").open("ab") as log:
            process: Any = subprocess.Popen(
                list(map(str, command)),
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._surroundings(),
            )
        self.processes.append(process)
        process.url = f"http://127.0.0.1:{port}"
        eventually(lambda: process.poll() is not None or is_listening(port), 60)
        check(process.poll() is None, self.log)
        return process

    def _surroundings(self, **settings: str) -> dict[str, Any]:
        settings |= {"PYTHONPATH": str(self.root), "DJANGO_SETTINGS_MODULE": "scenebroker.settings"}
        return {"env": self.env | settings, "cwd": self.folder}


class ReleaseSite(Site):
    python = release.PYTHON
    root = release.FOLDER


def with_children(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def _cpu_seconds(*parents: Any) -> float:
    seconds = 0.0
    for parent in parents:
        for process in with_children(parent.pid):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(process.cpu_times()[:4])  # user and system, and of ended children
    return seconds
