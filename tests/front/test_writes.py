"""Grouping. What a single request is told, the API's own tests check through `both_ways`."""

import asyncio
import gc
import threading
from collections import Counter

import pytest
from django.db import OperationalError
from django.test import RequestFactory
from django.urls import resolve

from apps.core import jsontext
from apps.qrcodes.api.codes import CodesView
from apps.qrcodes.codes import binding
from scenebroker.front import writes
from scenebroker.front.admission import Overloaded
from tests.qrcodes.support import PAGE, scan, states
from tests.support import factories


@pytest.fixture
def send(app):
    """Posts a bind to one Writes, from within an event loop."""
    route = writes.Writes(resolve("/v1/codes"), asyncio.to_thread)
    client = RequestFactory(headers={"Authorization": f"Bearer {factories.make_key(app).secret}"})

    def send(**body):
        request = client.post("/v1/codes", {"page": PAGE, **body}, "application/json")
        return route.answer(request.environ)

    return send


def before_each_commit(monkeypatch, action):
    def write(requests):
        action(requests)
        return binding.bind_group(requests)

    monkeypatch.setattr(CodesView, "write", staticmethod(write))


def together(send, bodies):
    async def run():
        return await asyncio.gather(*(send(**body) for body in bodies))

    return asyncio.run(run())


def test_each_stock_has_one_commit_and_each_request_its_own_reply(send, app, pool, monkeypatch):
    factories.make_pool(app, "other", stock=2)
    factories.make_pool(app, "empty")
    commits = []
    before_each_commit(monkeypatch, lambda group: commits.append((group[0].pool.name, len(group))))
    good = [{"params": {"n": n}, "pool": ["default", "other"][n % 2]} for n in range(4)]
    twins = [{"external_id": "a"}, {"external_id": "a", "tags": ["x"]}]

    *replies, left = together(send, [*good, *twins, {"page": "?"}, {"pool": "empty"}])

    assert [reply.status for reply in replies] == [201] * 5 + [409, 400]
    assert left is None  # for the view, which waits for WeChat
    assert sorted(commits) == [("default", 4), ("empty", 1), ("other", 2)]
    scenes = [jsontext.loads(reply.body)["scene"] for reply in replies[:4]]
    assert [scan(scene).json()["params"]["n"] for scene in scenes] == [0, 1, 2, 3]


def test_a_commit_that_failed_is_not_sent_again(send, pool, monkeypatch):
    def lose_the_answer(requests):
        binding.bind_group(requests)
        raise OperationalError(2013, "Lost connection")

    before_each_commit(monkeypatch, lose_the_answer)

    assert [reply.status for reply in together(send, [{"reuse": False}] * 2)] == [503, 503]
    assert states(pool) == {"unbound": 8, "bound": 2}


def test_a_reply_that_fails_takes_no_other_with_it(send, pool, monkeypatch):
    def respond(view, result, real=CodesView.respond):
        return real(view, None if result[0].record.content.tags else result)

    monkeypatch.setattr(CodesView, "respond", respond)

    assert [reply.status for reply in together(send, [{"tags": ["x"]}, {}])] == [500, 201]


def test_a_commit_that_hangs_holds_up_no_other_pool(send, app, pool, monkeypatch):
    factories.make_pool(app, "stuck", stock=2)
    hangs, may_end = threading.Event(), threading.Event()

    def hang(requests):
        if requests[0].pool.name == "stuck":
            hangs.set()
            may_end.wait(30)

    before_each_commit(monkeypatch, hang)

    async def run():
        stuck = [send(pool="stuck", reuse=False)]
        await asyncio.to_thread(hangs.wait, 30)
        stuck.append(send(pool="stuck", reuse=False))
        assert (await send()).status == 201
        assert not any(each.done() for each in stuck)
        stuck[0].cancel()  # its client has left
        may_end.set()
        assert (await stuck[1]).status == 201

    asyncio.run(run())


def test_no_more_wait_than_the_queue_and_the_threads_hold(send, pool, settings):
    settings.WEB_QUEUE, settings.WEB_THREADS = 2, 1

    async def run():
        taken = [send() for _ in range(3)]
        with pytest.raises(Overloaded):
            send()
        assert [reply.status for reply in await asyncio.gather(*taken)] == [201, 200, 200]
        assert (await send()).status == 200

    asyncio.run(run())


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/codes", {"page": PAGE, "tags": ["a"]}), ("/v1/links", {"url": "https://a.example/"})],
)
def test_a_write_leaves_nothing_to_the_garbage_collector(app, path, body):
    """Which would stop the whole process to free it, and so set the p99."""
    factories.make_pool(app, stock=40)
    route = writes.Writes(resolve(path), asyncio.to_thread)
    client = RequestFactory(headers={"Authorization": f"Bearer {factories.make_key(app).secret}"})

    async def send(count):
        for _ in range(count):
            request = client.post(path, body | {"reuse": False}, "application/json")
            assert (await route.answer(request.environ)).status == 201

    async def garbage_of(count):
        await send(1)
        gc.collect()
        gc.set_debug(gc.DEBUG_SAVEALL)
        try:
            await send(count)
            gc.collect()
            return Counter(map(type, gc.garbage))
        finally:
            gc.set_debug(0)
            gc.garbage.clear()

    # Work that is done now and then, such as waking the refill, may leave a little.
    left = asyncio.run(garbage_of(30))
    assert [kind for kind, n in left.items() if n >= 30 and kind.__module__ != "builtins"] == []
