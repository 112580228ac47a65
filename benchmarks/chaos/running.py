"""One run: start, load and strike, wait for calm, and read what is left."""

import itertools
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

import requests

from benchmarks.chaos import audit, bugs, checks, faults
from benchmarks.chaos.clients import Clients
from benchmarks.chaos.cluster import CALLS_PER_MINUTE, POOLS, Cluster, Process
from benchmarks.chaos.faults import Fault
from benchmarks.chaos.history import History
from benchmarks.harness.listening import Listener
from tests.support.waiting import eventually

# Two slow cores must have time to spare, or the run would measure them and not the faults.
JOBS_A_SECOND = 40
# A few seconds of crashes need more to show anything, and no check of theirs goes by speed.
JOBS_IN_SHORT_CRASHES = 100
WARM_SECONDS = 2.0
# Above the longest pause of refill after WeChat has failed.
RECOVERY_SECONDS = 60
DRAIN_SECONDS = 6
PULSE_SECONDS = 20
MAX_LAST_READS = 3000
# Time for another worker to take over the webhook of one that was killed.
SILENT_SECONDS = 45


def run(
    folder: Path,
    *,
    seed: int,
    seconds: float = 0,
    parts: Collection[str] = faults.CRASHES,
    planted: Sequence[str] = (),
    rounds: Iterable[list[Fault]] | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> History:
    """Without `seconds`, a short run that strikes each part once, or else the given `rounds`."""
    pace = faults.STEADY if seconds else faults.BRISK
    plan = faults.plan(seed, pace, parts)
    if rounds:
        rounds = list(rounds)
        parts = {fault.part for each in rounds for fault in each}
    is_busy = not seconds and set(parts) <= set(faults.CRASHES)
    jobs_a_second = JOBS_IN_SHORT_CRASHES if is_busy else JOBS_A_SECOND
    options = [option for name in planted for option in bugs.BUGS[name].mariadb_options]
    with Cluster(folder, parts, options, **bugs.settings_for(planted)) as cluster:
        listener = cluster.enter_context(Listener(cluster.urls, cluster.site.key))
        history = History(CALLS_PER_MINUTE, started=time.time())
        if seconds:
            rounds = itertools.takewhile(lambda _: time.time() < history.started + seconds, plan)
        with Clients(cluster.urls, cluster.site.key, seed, jobs_a_second) as clients:
            time.sleep(WARM_SECONDS)
            for each in rounds or itertools.islice(plan, len(pace.together)):
                say(f"{time.time() - history.started:4.0f} s  {', '.join(map(str, each))}")
                clients.is_patient = any(fault.action == "hole" for fault in each)
                history.rounds.append(faults.strike(cluster, each))
                # A slow link leaves a queue, which is not to be blamed on the next fault.
                time.sleep(pace.rest + DRAIN_SECONDS * any(f.action == "delay" for f in each))
        history.attempts = clients.attempts
        history.stuck = list(_wait_for_calm(cluster))
        history.calm_from = time.time()
        _read_the_end(cluster, clients, history, Random(seed))
        _hear_the_end(listener, history)
        if "disk" in parts:
            with cluster.site.api() as api:
                history.images |= audit.read_images(
                    api, audit.bind_stock(api, "first"), Random(seed)
                )
    return history


def rounds_to_show(planted: Iterable[str]) -> list[list[Fault]]:
    crashes = [(("beat", "kill", 4),), (("table 0", "kill", 2), ("table 1", "kill", 2))]
    shown_by = [bugs.BUGS[name].shown_by for name in planted]
    rounds = [each for own in shown_by for each in ([own] if own else crashes)]
    return [[Fault(*fault) for fault in each] for each in dict.fromkeys(rounds)]


def _wait_for_calm(cluster: Cluster) -> Iterator[str]:
    """Yields what does not come back."""
    site = cluster.site

    def made(url: str, pool: str) -> int:
        """How many images the pool ever got, or 0 while this node cannot tell."""
        with suppress(requests.RequestException), site.api(url) as api:
            (reply := api.get(f"/v1/pools/{pool}")).raise_for_status()
            stock = reply.json()["stock"]
            return int(sum(stock.values()) - stock["pending"])
        return 0

    def refills(url: str, pool: str) -> None:
        before = eventually(lambda: made(url, pool), RECOVERY_SECONDS)
        eventually(lambda: made(url, pool) > before, RECOVERY_SECONDS)

    for url, pool in itertools.product(cluster.urls, [name for name in POOLS if POOLS[name][1]]):
        try:
            refills(url, pool)
        except AssertionError:
            yield f"{url} does not see pool {pool!r} refill"
    try:
        pulse = cluster.last_pulse()
        eventually(lambda: cluster.last_pulse() > pulse, PULSE_SECONDS)
    except AssertionError:
        yield "beat's tasks reach no worker"
    for name, part in cluster.parts.items():
        if isinstance(part, Process) and part.process.poll() is not None:
            yield f"{name} has ended by itself"


def _hear_the_end(listener: Listener, history: History) -> None:
    """Waits for what is missing for as long as events keep coming."""
    count, deadline = 0, 0.0
    while True:
        history.read = list(audit.heard_in(listener.read))
        history.received = list(audit.heard_in(listener.received))
        if (heard := len(history.read) + len(history.received)) >= count:
            count, deadline = heard + 1, time.monotonic() + SILENT_SECONDS
        is_behind = any(checks.feed_tells_all(history)) or any(checks.webhook_tells_all(history))
        if not is_behind or time.monotonic() > deadline:
            return
        time.sleep(1)


def _read_the_end(cluster: Cluster, clients: Clients, history: History, random: Random) -> None:
    things = random.sample(clients.things, min(len(clients.things), MAX_LAST_READS))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda thing: clients.read(Random(thing.name), thing), things))
    history.wechat_calls = [call.at for call in cluster.wechat.calls("image")]
    with cluster.site.api() as api:
        history.rows = audit.read_rows(api)
        codes = [thing.name for thing in clients.things if not thing.order.is_link]
        alive = [name for name in codes if name in history.rows and not history.rows[name].is_ended]
        history.images = audit.read_images(api, alive, random)
