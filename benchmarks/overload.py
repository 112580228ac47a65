"""More than a node can serve: what it refuses, how soon, and in how much memory."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from statistics import median
from typing import Any

import psutil
import uvloop

from benchmarks.harness import Figure, Lab, check, sample
from benchmarks.harness.load import request
from scenebroker.processes import allow_many_connections

# The usual load is this share of what the node can bind, with scans and statistics to match.
USUAL_SHARE = 0.3
# Ten times more is all that this process can offer beside the node.
MOST_USUAL_BINDS = 150
SCANS_A_BIND = 2
BINDS_A_REPORT = 20
SLOW_CLIENTS = 3000

Outcomes = dict[str, list[tuple[int, float]]]


def run(lab: Lab) -> Iterator[Figure]:
    allow_many_connections()
    site = lab.site(codes=1000, stock=30_000)
    web = site.serve("--workers", 1)
    [worker] = psutil.Process(web.pid).children()
    sample.scan(web, site.scenes)
    most = sample.bind(site, web, 2000, clients=16).expect(201).rate
    usual = min(USUAL_SHARE * most, MOST_USUAL_BINDS)

    def bind() -> bytes:
        return request("/v1/codes", sample.content(secrets.token_hex(8)), site.authorization)

    def scan() -> bytes:
        return sample.scan_request(secrets.choice(site.scenes))

    def report() -> bytes:
        return request("/v1/pools/default/stats", headers=site.authorization)

    def traffic(times: int, seconds: float) -> Any:
        binds = usual * times
        rates = {scan: binds * SCANS_A_BIND, bind: binds, report: binds / BINDS_A_REPORT}
        return _offer(web.port, rates, seconds)

    def figure(work: str, *jobs: Any) -> Figure:
        outcomes, peak = uvloop.run(_measure(worker, *jobs))
        check({status for status, _ in outcomes["scan"]} == {200}, "a scan was refused")
        result = "; ".join(f"{kind}: {_summary(each)}" for kind, each in outcomes.items())
        return Figure(work, f"{result}; at most {peak / 2**20:.0f} MB")

    yield figure(f"The usual load, {usual:.0f} binds/s", traffic(1, 3))
    yield figure("Ten times that", traffic(10, 3 if lab.is_quick else 10))
    post = b"POST /v1/codes HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    slow = {
        "too large": post + b"Content-Length: 99999999\r\n\r\n",
        "half a head": post + b"X-Padding: " + b"x" * 30_000,
        "half a body": post + b"Content-Length: 60000\r\n\r\n" + b"x" * 30_000,
    }
    count = lab.size(SLOW_CLIENTS)
    crowds = [_crowd(web.port, kind, data, count) for kind, data in slow.items()]
    yield figure(f"The usual load, and {count:,} bad clients of each kind", traffic(1, 12), *crowds)


async def _measure(worker: psutil.Process, *jobs: Any) -> tuple[Outcomes, int]:
    work, peak = asyncio.gather(*jobs), 0
    while not work.done():
        peak = max(peak, worker.memory_info().rss)
        await asyncio.sleep(0.1)
    return {kind: each for part in work.result() for kind, each in part.items()}, peak


async def _offer(port: int, rates: dict[Callable[[], bytes], float], seconds: float) -> Outcomes:
    """At a fixed rate, whatever the replies. wrk would slow down with the server."""
    outcomes: Outcomes = defaultdict(list)
    idle: list[Any] = []

    async def ask(make: Callable[[], bytes]) -> None:
        started = time.monotonic()
        line = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
        status = await _exchange(*line, make())
        outcomes[make.__name__].append((status, time.monotonic() - started))
        idle.append(line)

    started, sent = time.monotonic(), dict.fromkeys(rates, 0)
    async with asyncio.TaskGroup() as requests:
        while (elapsed := time.monotonic() - started) < seconds:
            for make, rate in rates.items():
                while sent[make] < rate * elapsed:
                    sent[make] += 1
                    requests.create_task(ask(make))
            await asyncio.sleep(0.005)
    for _, writer in idle:
        writer.close()
    return outcomes


async def _crowd(port: int, kind: str, data: bytes, count: int) -> Outcomes:
    async def stall(delay: float) -> tuple[int, float]:
        await asyncio.sleep(delay)
        started = time.monotonic()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        status = await _exchange(reader, writer, data)
        writer.close()
        return status, time.monotonic() - started

    return {kind: await asyncio.gather(*(stall(2 * n / count) for n in range(count)))}


async def _exchange(reader: Any, writer: Any, data: bytes) -> int:
    """The reply's status, or 0 if the server hung up."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        writer.write(data)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        return int(head[9:12])
    return 0


def _summary(outcomes: list[tuple[int, float]]) -> str:
    parts = []
    for status in sorted({status for status, _ in outcomes}):
        times = sorted(1000 * seconds for each, seconds in outcomes if each == status)
        spread = f"p50 {median(times):,.0f} ms, p99 {times[len(times) * 99 // 100]:,.0f} ms"
        parts.append(f"{len(times):,} × {status or 'closed'} ({spread})")
    return ", ".join(parts)
