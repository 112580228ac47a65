"""Backends and phones. Operations start on a seeded schedule, whether or not earlier ones hang."""

import itertools
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple, Self

import requests

from benchmarks.chaos.cluster import POOLS
from benchmarks.chaos.history import CREATES, ENDED, NO_REPLY, Attempt, Kind, Order, Value
from tests.support.stack import Api

MAX_CLIENTS = 256
# An empty pool may take 3 s to answer.
WRITE_SECONDS = 4.0
READ_SECONDS = 2.0
# In a black hole, to see whether the reply comes within its promise.
PATIENT_SECONDS = 6.0
# As in deploy/nginx.conf. A node closes an idle connection, and a request must not cross that.
KEEP_ALIVE_SECONDS = 5
TTL_SECONDS = 3
# Each try goes to the other node.
TRIES = 3
RETRY_SECONDS = 0.25
CAP = 3
PAGE = "pages/order/detail"
PHONE = {"User-Agent": "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile/15E148"}


def url_of(value: Value) -> str:
    return f"https://shop.example/{value.order}/{value.version}"


def value_in(url: str) -> Value:
    return Value(*map(int, re.findall(r"/(\d+)", url)))


class Thing(NamedTuple):
    """A code or link that was acknowledged."""

    order: Order
    name: str


class Clients:
    def __init__(self, urls: Sequence[str], key: str, seed: int, jobs_a_second: float) -> None:
        self.attempts: list[Attempt] = []
        self.things: list[Thing] = []
        self.is_patient = False
        self._urls, self._key, self._jobs_a_second = urls, key, jobs_a_second
        self._random = Random(f"clients {seed}")
        self._numbers = itertools.count(1)
        self._codes: list[Thing] = []
        self._links: list[Thing] = []
        self._capped: list[Thing] = []
        self._warm: list[Thing] = []
        # Orders with a try that may yet arrive, and that only equal content tells from a new one.
        self._under_way: set[Order] = set()
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(MAX_CLIENTS)
        self._futures: list[Future[None]] = []
        self._done = threading.Event()
        self._scheduler = threading.Thread(target=self._schedule)

    def __enter__(self) -> Self:
        for pool in ("first", "second"):
            order = Order(next(self._numbers), table=POOLS[pool][0], is_warm=True)
            if not (thing := self._bind_to(self._random, order, pool)):
                raise RuntimeError("Binds fail before any fault has struck.")
            self._warm.append(thing)
        self._scheduler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._scheduler.join()
        self._threads.shutdown()
        for future in self._futures:
            future.result()

    def _schedule(self) -> None:
        # Each job, and its weight.
        mix: dict[Callable[[Random], None], float] = {
            self._bind: 9,
            self._shorten: 4,
            lambda random: self._change(random, self._codes): 5,
            lambda random: self._change(random, self._links): 2,
            lambda random: self._look(random, self._codes): 50,
            lambda random: self._look(random, self._links): 20,
            lambda random: self._look(random, self._warm): 10,
            self._rush: 3,
            self._expire: 1,
            self._download: 2,
        }
        due = time.monotonic()
        while not self._done.wait(max(0, due - time.monotonic())):
            [job] = self._random.choices(list(mix), list(mix.values()))
            self._futures.append(self._threads.submit(job, Random(self._random.random())))
            due += self._random.expovariate(self._jobs_a_second)

    def _bind(self, random: Random) -> None:
        [pool] = random.choices(list(POOLS), [10 if target else 1 for _, target in POOLS.values()])
        order = Order(next(self._numbers), False, POOLS[pool][0], _cap(random))
        self._keep(self._bind_to(random, order, pool))

    def _bind_to(self, random: Random, order: Order, pool: str) -> Thing | None:
        body = {"pool": pool, "max_redemptions": order.cap, "page": PAGE}
        body |= {"ttl_seconds": order.ttl_seconds} if order.ttl_seconds else {}
        return self._create(random, order, body | {"params": Value(order.number, 0)._asdict()})

    def _expire(self, random: Random) -> None:
        """A coupon that is used before its end, and after."""
        order = Order(next(self._numbers), table=0, cap=CAP, ttl_seconds=TTL_SECONDS)
        if thing := self._bind_to(random, order, "first"):
            for wait in (0, TTL_SECONDS + 1):
                time.sleep(wait)
                self.read(random, thing)
                self._redeem(random, thing, may_hold=False)

    def _download(self, random: Random) -> None:
        if self._codes:
            thing = _pick(random, self._codes)
            request = {"method": "GET", "url": f"/v1/codes/{thing.name}/image"}
            self._send(random, Kind.IMAGE, thing, request)

    def _shorten(self, random: Random) -> None:
        order = Order(next(self._numbers), True, None, _cap(random))
        slug = f"slug-{order.number}" if random.random() < 0.2 else None
        body = {"url": url_of(Value(order.number, 0)), "slug": slug, "max_visits": order.cap}
        self._keep(self._create(random, order, body))

    def _create(self, random: Random, order: Order, body: dict[str, Any]) -> Thing | None:
        kind, path = (Kind.SHORTEN, "/v1/links") if order.is_link else (Kind.BIND, "/v1/codes")
        # Either the key or the equal content must make a retry find the first try's code.
        headers = {"Idempotency-Key": f"order-{order.number}"}
        if order.cap or random.random() < 0.5:
            body["reuse"] = False
        else:
            headers = {}
        request = {"method": "POST", "url": path, "json": body, "headers": headers}
        for _ in range(2 if random.random() < 0.1 else 1):  # as if a reply had been lost
            reply = self._send(random, kind, Thing(order, ""), request, Value(order.number, 0))
        return Thing(order, _name_in(reply)) if reply else None

    def _keep(self, thing: Thing | None) -> None:
        if thing:
            self.things.append(thing)
            (self._links if thing.order.is_link else self._codes).append(thing)
            if thing.order.cap:
                self._capped.append(thing)

    def _change(self, random: Random, things: Sequence[Thing]) -> None:
        if not things:
            return
        order, name = thing = _pick(random, things)
        if order in self._under_way:  # a change ends reuse, so that try would rightly make another
            return
        path = f"/v1/links/{name}" if order.is_link else f"/v1/codes/{name}"
        if random.random() < 0.1:
            kind, value = Kind.DELETE if order.is_link else Kind.VOID, Value(order.number, ENDED)
            request: dict[str, Any] = {"method": "DELETE", "url": path}
        else:
            kind = Kind.EDIT if order.is_link else Kind.REBIND
            value = Value(order.number, next(self._numbers))
            body = {"url": url_of(value)} if order.is_link else {"params": value._asdict()}
            request = {"method": "PATCH", "url": path, "json": body}
        self._send(random, kind, thing, request, value)

    def _look(self, random: Random, things: Sequence[Thing]) -> None:
        if things:
            self.read(random, _pick(random, things))

    def read(self, random: Random, thing: Thing) -> None:
        is_link = thing.order.is_link
        path = f"/{thing.name}" if is_link else f"/v1/location?scene={thing.name}"
        request = {"method": "GET", "url": path, "headers": PHONE, "timeout": READ_SECONDS}
        self._send(random, Kind.VISIT if is_link else Kind.SCAN, thing, request)

    def _rush(self, random: Random) -> None:
        """More takers than the cap allows, at once and on both nodes."""
        with suppress(IndexError), ThreadPoolExecutor(CAP + 2) as crowd:
            thing = self._capped.pop()
            take = self.read if thing.order.is_link else self._redeem
            takers = [crowd.submit(take, Random(random.random()), thing) for _ in range(CAP + 2)]
            self._futures += takers

    def _redeem(self, random: Random, thing: Thing, *, may_hold: bool = True) -> None:
        body = {"redeemer": f"user-{next(self._numbers)}"}
        request = {"method": "POST", "url": f"/v1/codes/{thing.name}/redemptions", "json": body}
        if may_hold and random.random() < 0.5:
            holding = request | {"json": body | {"hold_seconds": 1}}
            if not (held := self._send(random, Kind.HOLD, thing, holding)):
                return
            time.sleep(random.uniform(0, 1.2))  # some confirm just as the hold lapses
            request = {"method": "POST", "url": f"{request['url']}/{held.json()['id']}/confirm"}
        self._send(random, Kind.REDEEM, thing, request, redeemer=body["redeemer"])

    def _send(
        self,
        random: Random,
        kind: Kind,
        thing: Thing,
        request: dict[str, Any],
        value: Value | None = None,
        redeemer: str = "",
    ) -> requests.Response | None:
        """Record each try, and return the last reply, which is true if it acknowledges."""
        operation, first = next(self._numbers), random.randrange(len(self._urls))
        options = {"timeout": WRITE_SECONDS, "allow_redirects": False, **request}
        for number in range(TRIES):
            started, reply = time.time(), None
            patience = {"timeout": PATIENT_SECONDS} if self.is_patient else {}
            with suppress(requests.RequestException):
                reply = self._node(first + number).request(**options | patience)
            ended, status = time.time(), NO_REPLY if reply is None else reply.status_code
            if reply is None and kind in CREATES and not request["headers"]:
                self._under_way.add(thing.order)
            name = _name_in(reply) if reply and kind in CREATES else thing.name
            told = value or (_told(kind, reply) if reply else None)
            facts = (
                name,
                started,
                ended,
                status,
                told,
                redeemer,
                f"web {(first + number) % 2 + 1}",
            )
            self.attempts.append(attempt := Attempt(operation, kind, thing.order, *facts))
            if not attempt.has_failed:
                break
            time.sleep(number * RETRY_SECONDS)
        return reply

    def _node(self, number: int) -> Api:
        """This thread's connection."""
        url = self._urls[number % len(self._urls)]
        sessions, now = vars(self._own), time.monotonic()
        session, used_at = sessions.get(url) or (Api(url, self._key), now)
        if now - used_at > KEEP_ALIVE_SECONDS:
            session.close()
        sessions[url] = session, now
        return session


def _cap(random: Random) -> int | None:
    return CAP if random.random() < 0.2 else None


def _pick(random: Random, things: Sequence[Thing]) -> Thing:
    """Mostly a recent one, so that changes and reads meet in the caches."""
    reach = len(things) if random.random() < 0.3 else min(len(things), 40)
    return things[-1 - random.randrange(reach)]


def _name_in(reply: requests.Response) -> str:
    body = reply.json()
    return str(body.get("scene") or body["code"])


def _told(kind: Kind, reply: requests.Response) -> Value | None:
    if kind == Kind.SCAN:
        return Value(**reply.json()["params"])
    return value_in(reply.headers["Location"]) if kind == Kind.VISIT else None
