"""The installation under test: real processes on loopback, as parts that can fail."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from benchmarks.chaos.clocks import Clock
from benchmarks.chaos.links import Manager
from benchmarks.harness import Site
from benchmarks.harness.listening import LOOPBACK
from scenebroker.simulator import Control, Simulator
from tests.support import servers
from tests.support.disks import SmallDisk
from tests.support.waiting import free_port

# Low, so that the pacer is always the bound and drawing images takes little CPU.
CALLS_PER_MINUTE = 480
WECHAT_SECONDS = 0.2
# Name, table and target. Two never reach their target; binds from the third fetch live.
POOLS = {"first": (0, 1_000_000), "second": (1, 1_000_000), "empty": (1, 0)}
FIRST_STOCK = 10
DRAIN_SECONDS = 30
# Each node, and how many seconds its clock is ahead in a run with the part "clock".
NODES = {"beat": -600, "worker 1": 600, "worker 2": 0, "web 1": 600, "web 2": -600}
DISK_MEGABYTES = 96


class Process:
    """One of scenebroker's commands, with its children."""

    def __init__(self, site: Site, launch: Callable[[], Any]) -> None:
        self._site, self._launch = site, launch

    def start(self) -> None:
        self.process: subprocess.Popen[bytes] = self._launch()

    def stop(self) -> None:
        self._site.kill(self.process)

    def drain(self) -> None:
        self.process.terminate()
        self.process.wait(DRAIN_SECONDS)
        self.stop()


Part = Process | servers.Server


def send_signal(part: Part, number: signal.Signals) -> None:
    (os.killpg if isinstance(part, Process) else os.kill)(part.process.pid, number)


def _simulate() -> str:
    """For a process of its own: beside the clients' threads, an image would take it seconds."""
    return Simulator().start().url


class Cluster(ExitStack):
    """It has links, clocks, a bucket or a small disk only if they are among the `struck` parts."""

    def __init__(
        self, folder: Path, struck: Collection[str], mariadb_options: Sequence[str], **settings: str
    ) -> None:
        super().__init__()
        self._struck = struck
        self.clocks: dict[str, Clock] = {}
        self._folder, self._mariadb_options, self._settings = (
            folder,
            mariadb_options,
            settings | LOOPBACK,
        )
        self.parts: dict[str, Part] = {}
        self.urls: list[str] = []

    def __enter__(self) -> Self:
        try:
            self._start_servers()
            self._start_processes()
            self._make_pools()
            # Only now, so that a planted bug cannot lose the set-up.
            for database, option in product(self._databases, self._mariadb_options):
                database.execute(f"SET GLOBAL {option}")
        except BaseException:
            self.close()
            raise
        return self

    def _start_servers(self) -> None:
        apart = self.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        self.wechat = Control(apart.submit(_simulate).result())
        self.wechat.configure(latency=WECHAT_SECONDS)
        first, second = self._databases = [
            servers.MariaDB(self._folder / f"table-{n}") for n in (0, 1)
        ]
        redis = servers.Redis(self._folder / "redis")
        self.parts |= {"table 0": first, "table 1": second, "Redis": redis}
        self._servers: dict[str, servers.Server] = {
            "table 0 link": first,
            "table 1 link": second,
            "Redis link": redis,
        }
        if "bucket link" in self._struck:
            self._servers["bucket link"] = servers.SeaweedFS(self._folder / "bucket")
        for server in self._servers.values():
            server.port = self._reserve_port()
        with ThreadPoolExecutor() as threads:
            list(threads.map(self.enter_context, self._servers.values()))
        settings = {"TABLE_1_DATABASE_URL": second.create_database("table_1"), **self._settings}
        if isinstance(bucket := self._servers.get("bucket link"), servers.SeaweedFS):
            settings |= bucket.settings | {"S3_TIMEOUT": ""}
        site = Site(self._folder / "site", self.wechat.url, mariadb=first, redis=redis, **settings)
        if "disk" in self._struck:
            self.disk = self.enter_context(SmallDisk(site.folder / "data", DISK_MEGABYTES))
            site.prefix = self.disk.prefix
        if any(part in self._struck for part in self._servers):
            self.links = self.enter_context(Manager(ctx=get_context("spawn"))).Links()
        self.site: Site = self.enter_context(site)
        site.setup("--target", 0)
        self._name = site.env["DATABASE_URL"].rpartition("/")[2]
        first.execute(
            f"UPDATE {self._name}.wechat_miniprogram SET calls_per_minute = {CALLS_PER_MINUTE}"
        )

    def _start_processes(self) -> None:
        site, ports = self.site, [self._reserve_port(), self._reserve_port()]
        self.urls = [f"http://127.0.0.1:{port}" for port in ports]
        site.url = self.urls[0]
        on = {name: self._node(name) for name in NODES}
        processes = {
            "beat": Process(site, lambda: on["beat"].start("beat")),
            "worker 1": Process(site, lambda: on["worker 1"].start("worker")),
            "worker 2": Process(site, lambda: on["worker 2"].start("worker")),
            "web 1": Process(site, lambda: on["web 1"].serve("--workers", 1, port=ports[0])),
            "web 2": Process(site, lambda: on["web 2"].serve("--workers", 1, port=ports[1])),
        }
        self.parts |= processes
        with ThreadPoolExecutor() as threads:
            list(threads.map(Process.start, processes.values()))

    def _node(self, name: str) -> Site:
        """The site as one machine sees it."""
        node = copy(self.site)
        node.env = dict(node.env)
        for part, server in self._servers.items():
            if part in self._struck:
                port = self.links.add(part, name, server.port)
                for setting, url in node.env.items():
                    if urlsplit(url).netloc.endswith(f":{server.port}"):
                        # In the clear, so that the link can see a COMMIT.
                        options = "?ssl_mode=DISABLED" if url.startswith("mysql") else ""
                        node.env[setting] = url.replace(f":{server.port}", f":{port}") + options
        if "clock" in self._struck:
            self.clocks[name] = Clock(self._folder / f"clock of {name}", NODES[name])
            node.env |= self.clocks[name].environment
        return node

    def last_pulse(self) -> float:
        """When a task of beat's last reached a worker."""
        query = f"SELECT MAX(seen_at) FROM {self._name}.console_heartbeat WHERE part = 'queue'"
        return float(self._databases[0].execute(query)[0][0] or 0)

    def _make_pools(self) -> None:
        with self.site.api() as api:
            for name, (table, target) in POOLS.items():
                pool = {"name": name, "table": table, "target": target, "width": 280}
                api.post("/v1/pools", json=pool).raise_for_status()
        for name, (_, target) in POOLS.items():
            self.site.wait_for_stock(min(target, FIRST_STOCK), name)

    def _reserve_port(self) -> int:
        """A socket that is bound and never listens keeps the port ours while its server is down."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port := free_port()))
        return port
