"""What those who listen and wait cost the rest, and how soon they hear."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from random import random
from select import POLLIN, poll
from typing import Any

from benchmarks.harness import Figure, Lab, Run, Runs, Site, check, request, sample
from benchmarks.harness.listening import LOOPBACK, Listener
from benchmarks.harness.site import with_children
from benchmarks.writes import CLIENTS, SINGLES_A_SECOND, WARM_UP, WORKERS
from scenebroker.processes import allow_many_connections
from tests.support.waiting import eventually

WAITERS = 2_000
# Opened at once: fewer than a process admits.
WAITERS_AT_ONCE = 50
MAX_MEGABYTES = 100
LOGIN = {"page": "pages/login/confirm", "ttl_seconds": 600, "track": True, "max_redemptions": 1}


def listened(lab: Lab) -> Iterator[Figure]:
    count = round(SINGLES_A_SECOND * lab.seconds)
    site = lab.site(stock=WARM_UP + 2 * lab.rounds * count, **LOOPBACK)
    web = site.web(WORKERS)
    bind = partial(sample.bind, site, web, clients=CLIENTS)
    bind(WARM_UP).expect(201)

    def bind_with_listener() -> Run:
        with Listener([web.url], site.key, since=datetime.now(UTC).isoformat()) as listener:
            time.sleep(1)  # for a worker to take up the webhook
            run = bind(count).expect(201)
            scenes = {reply.json()["scene"] for reply in run.replies}
            eventually(lambda: scenes <= {each["data"].get("scene") for each in listener.read})
            eventually(lambda: listener.received)
        return run

    runs = lab.compare(alone=lambda: bind(count).expect(201), busy=bind_with_listener)
    yield _share("Binds with a feed reader and a webhook", runs["busy"], runs["alone"])


def waiting(lab: Lab) -> Iterator[Figure]:
    allow_many_connections()
    count = round(SINGLES_A_SECOND * lab.seconds / 2)
    site = lab.site(codes=WAITERS, stock=2 * lab.rounds * (WARM_UP + count))
    grown = []

    def megabytes() -> float:
        return float(sum(each.memory_info().rss for each in with_children(site.server.pid)) / 1e6)

    def work(company: Callable[[Site], AbstractContextManager[Any]]) -> tuple[Run, Run]:
        """In a new process: a waiter keeps its place for all its time, though its client left."""
        web = site.web()
        sample.bind(site, web, WARM_UP, clients=CLIENTS).expect(201)
        sample.scan(web, site.scenes)
        before = megabytes()
        with company(site):
            grown.append(megabytes() - before)
            binds = sample.bind(site, web, count, clients=CLIENTS).expect(201)
            scans = sample.scan(web, site.scenes, seconds=lab.seconds / 2)
        site.kill(web)
        return binds, scans

    turns = lab.take_turns(alone=partial(work, nullcontext), busy=partial(work, _waiters))
    for index, name in enumerate(("Binds", "Scans")):
        busy, alone = (Runs(pair[index] for pair in turns[key]) for key in ("busy", "alone"))
        yield _share(f"{name} beside {WAITERS:,} waiting requests", busy, alone)
    cost = max(grown)
    yield Figure(
        "… their memory", f"{cost:.0f} MB", "", f"< {MAX_MEGABYTES} MB", cost < MAX_MEGABYTES
    )


def hearing(lab: Lab) -> Iterator[Figure]:
    count = lab.rounds * (3 if lab.is_quick else 5)
    site = lab.site(stock=count)
    site.web(WORKERS)
    with site.api() as api, site.api() as browser, ThreadPoolExecutor(1) as thread:

        def delay(code: Any, known: str, then: str, act: Callable[[], Any]) -> float:
            heard = thread.submit(browser.get, f"{code['watch_url']}&wait=20&unless={known}")
            time.sleep(0.2 + random() / 2)  # at any point of the polls and flushes
            started = time.monotonic()
            act().raise_for_status()
            check(heard.result().json() == {"status": then}, f"a waiter did not hear {then}")
            return time.monotonic() - started

        scans, redemptions = [], []
        for code in [api.post("/v1/codes", json=LOGIN).json() for _ in range(count)]:
            scan = partial(api.get, f"/v1/location?scene={code['scene']}")
            path = f"/v1/codes/{code['scene']}/redemptions"
            redeem = partial(api.post, path, json={"redeemer": "someone"})
            scans.append(delay(code, "waiting", "scanned", scan))
            redemptions.append(delay(code, "scanned", "redeemed", redeem))
    for name, delays, limit in [("a redemption", redemptions, 1), ("a scan", scans, 3)]:
        slowest = f"{max(delays):.2f} s, the slowest of {count}"
        yield Figure(f"A waiter hears of {name}", slowest, "", f"< {limit} s", max(delays) < limit)


@contextmanager
def _waiters(site: Site) -> Iterator[None]:
    """A request for each code's status, none of which may be answered meanwhile."""
    answers = poll()
    with ExitStack() as sockets, site.api() as api:
        for number, scene in enumerate(site.scenes, 1):
            path = f"/v1/codes/{scene}/status"
            waiter = sockets.enter_context(
                socket.create_connection(("127.0.0.1", site.server.port))
            )
            waiter.sendall(request(f"{path}?wait=60", headers=site.authorization))
            answers.register(waiter, POLLIN)
            if number % WAITERS_AT_ONCE == 0:
                api.get(path).raise_for_status()  # it queues behind them
        # The first poll for news has everyone look again. Wait until that is over.
        spent = -1.0
        while (now := site.cpu_seconds()["web"]) - spent > 0.05:
            spent = now
            time.sleep(0.5)
        yield
        early = [os.read(descriptor, 400) for descriptor, _ in answers.poll(0)]
        check(not early, f"{len(early)} requests did not wait, such as {early[:1]}")


def _share(work: str, busy: Runs, alone: Runs) -> Figure:
    share = busy.rate / alone.rate
    return Figure(work, str(busy), f"{share:.0%} of the rate without", "≥ 90%", share.median >= 0.9)
