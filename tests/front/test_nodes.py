"""The front, as real processes."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest
import requests
from django.utils import timezone

from apps.core.tables import Table
from apps.qrcodes import scenes, signing
from apps.qrcodes.codes import editing
from apps.qrcodes.models import Binding
from apps.visits import folding
from tests.support import factories
from tests.support.waiting import eventually, free_port, is_listening

COMPARED = ("Content-Type", "Cache-Control", "X-Content-Type-Options", "Retry-After")


def scan(api, scene):
    return api.get("/v1/location", params={"scene": scene})


@pytest.mark.embedded
def test_the_front_and_the_drf_view_answer_alike(nodes, app):
    pool = factories.make_pool(app, stock=3, fallback="pages/sorry")
    good = factories.bind(pool, params={"名": "张三 & 😀", "id": 2**60}, private={"a": 1}).scene
    void, expired = factories.bind(pool, "pages/void"), factories.bind(pool, "pages/expired")
    editing.void_code(record=void, actor="test")
    past = timezone.now() - timedelta(days=1)
    Binding.objects.using(pool.table.alias).filter(page="pages/expired").update(expires_at=past)
    [blank] = factories.stock_up(pool, 1)
    [absent] = signing.new_scenes(pool.table, [999]).values()
    [far] = signing.new_scenes(Table(7), [1]).values()
    expected = {
        f"?scene={good}": 200,
        f"/?scene={good}&launch=1047": 200,
        f"?from=x&scene=%{ord(good[0]):x}{good[1:]}&scene=other&format=api": 200,
        f"?scene={void.scene}": 410,
        f"?scene={expired.scene}": 410,
        f"?scene={blank}": 409,
        f"?scene={far}": 503,
        f"?scene={absent}": 404,
        f"?scene={good[:-1]}": 404,
        f"?scene={good}%0A": 404,
        f"?scene={'码' * scenes.LENGTH}": 404,
        "?scene=%ff%00&&=": 404,
        "": 404,
        "?scene=one-miss-too-many": 429,
        f"?scene={good}&launch=": 200,
    }
    nodes.env["MISS_LIMIT"] = "6"
    port = free_port()
    nodes.start("runserver", port, "--noreload", "--skip-checks")
    front, view = nodes.api(nodes.serve().url), nodes.api(f"http://127.0.0.1:{port}")
    eventually(lambda: is_listening(port), 60)

    def told(api, query, language="en"):
        headers = {"Accept": "text/html", "Accept-Language": language}
        reply = api.get(f"/v1/location{query}", headers=headers)
        return reply.status_code, reply.content, [reply.headers.get(name) for name in COMPARED]

    for query, status in expected.items():
        answer = told(front, query)
        assert answer[0] == status, query
        assert answer == told(view, query), query
    for query in (f"?scene={void.scene}", f"?scene={blank}", "?scene=past-the-limit"):
        answer = told(front, query, "zh-CN")
        assert not answer[1].isascii(), query
        assert answer == told(view, query, "zh-CN"), query

    def posted(api, path, body, headers):
        reply = api.post(path, json=body, headers=headers)
        names = (*COMPARED, "X-Request-ID", "X-Scene", "WWW-Authenticate")
        return reply.status_code, reply.content, [reply.headers.get(name) for name in names]

    front.headers["Authorization"] = f"Bearer {factories.make_key(app).secret}"
    front.headers.update({"X-Request-ID": "request-0001", "Host": "localhost"})
    view.headers.update(front.headers)
    bodies = {"/v1/codes/": {"page": "pages/a"}, "/v1/links": {"url": "https://tea.example/茶"}}
    for headers, status in [
        ({"Idempotency-Key": "k"}, 201),
        ({}, 200),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Content-Type": "text/plain"}, 415),
    ]:
        for path, body in bodies.items():
            answer = posted(front, path, body, headers)
            assert answer[0] == status, (path, headers)
            assert answer == posted(view, path, body, headers), (path, headers)


def test_a_graceful_stop_loses_no_count(nodes, pool, api):
    scene = factories.bind(pool).scene
    web = nodes.serve("--workers", 2)
    if sys.platform == "linux":
        children = psutil.Process(web.pid).children()
        assert os.SCHED_BATCH in {os.sched_getscheduler(child.pid) for child in children}

    answered = 0
    with nodes.api() as phone, suppress(requests.ConnectionError):
        while scan(phone, scene).ok:
            answered += 1
            if answered == 30:
                web.terminate()
    assert web.wait(60) == 0
    folding.fold(pool.table)
    assert api.get(f"/v1/codes/{scene}/stats").json()["total"] == answered >= 30


def test_rebinds_raced_against_two_processes_leave_no_old_value_after_two_seconds(nodes, pool):
    records = [factories.bind(pool, params={"version": 0}, reuse=False) for _ in range(3)]
    urls = [nodes.serve().url for _ in range(2)]
    deadline = float("inf")

    def keep_scanning(url):
        """The versions seen before the deadline, and those seen in a whole round after it."""
        earlier = set()
        with nodes.api(url) as phone:
            while True:
                is_due = time.monotonic() > deadline
                found = {scan(phone, each.scene).json()["params"]["version"] for each in records}
                if is_due:
                    return earlier, found
                earlier |= found
                scanning.add(url)

    scanning = set()
    with ThreadPoolExecutor(4) as phones:
        results = phones.map(keep_scanning, urls * 2)
        try:
            eventually(lambda: len(scanning) == 2)
            for version in range(1, 11):
                for record in records:
                    values = {"params": {"version": version}}
                    editing.rebind_code(record=record, values=values, actor="test")
                time.sleep(0.1)
        finally:
            deadline = time.monotonic() + 2
    earlier, latest = zip(*results, strict=True)
    assert 0 in set().union(*earlier)
    assert latest == ({10},) * 4


@pytest.mark.embedded
def test_callers_waiting_on_an_empty_pool_do_not_hold_up_scans(nodes, app, pool, wechat):
    scene = factories.bind(pool).scene
    factories.make_pool(app, "empty")
    nodes.key = factories.make_key(app).secret
    nodes.serve()
    wechat.fail("hang")
    order = {"pool": "empty", "page": "pages/a/a", "reuse": False}
    with ThreadPoolExecutor(20) as backends:
        binds = [backends.submit(nodes.api().post, "/v1/codes", json=order) for _ in range(20)]
        eventually(lambda: wechat.calls("image"))
        assert scan(nodes.api(), scene).ok
        assert not all(bind.done() for bind in binds)
        wechat.clear_faults()


@pytest.mark.production
def test_warm_scans_go_on_while_the_database_hangs_and_holds_every_thread(
    nodes, app, pool, servers
):
    warm, cold = (factories.bind(pool, reuse=False).scene for _ in range(2))
    nodes.key = factories.make_key(app).secret
    nodes.env["WEB_THREADS"] = "8"
    phone = nodes.api(nodes.serve().url)
    assert scan(phone, warm).ok
    database = servers["mariadb"].process
    with ThreadPoolExecutor(12) as backends:
        database.send_signal(signal.SIGSTOP)
        try:
            stuck = [backends.submit(nodes.api().get, f"/v1/codes/{warm}") for _ in range(12)]
            assert scan(phone, cold).status_code == 503
            assert scan(phone, warm).ok
            assert scan(phone, warm[:14] + "000000").status_code == 404
            assert not all(request.done() for request in stuck)
        finally:
            database.send_signal(signal.SIGCONT)
    eventually(lambda: scan(phone, cold).ok)
