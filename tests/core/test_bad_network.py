"""A database or a bucket that is far away, or whose replies stop coming."""

import socket
import threading
import time
from contextlib import closing, nullcontext

import pytest
from django.db import OperationalError

from apps.core import clock
from apps.core.cache.changes import feed_of
from apps.core.db import counters, sql
from apps.core.models import Counter
from apps.core.mysql import base, watchdog
from apps.core.storage import buckets
from apps.core.tables import MAIN, LostRace
from apps.qrcodes.models import Binding
from apps.qrcodes.refill import fetching
from apps.wechat import pacer
from scenebroker import health
from tests.qrcodes.refill.support import refill, states
from tests.support.factories import bind, make_pool
from tests.support.network import DOWN, Network


@pytest.fixture
def link(db, servers, monkeypatch):
    """Every new connection of this process to table 0 goes through it."""
    config = MAIN.connection.settings_dict
    monkeypatch.setattr(clock, "_lead", None)
    monkeypatch.setattr(watchdog, "_watchdogs", {})
    monkeypatch.setitem(config["OPTIONS"], "ssl_mode", "DISABLED")
    with Network() as network, closing(MAIN.connection):
        link = network.link_to(servers["mariadb"].port)
        monkeypatch.setitem(config, "PORT", link.port)
        MAIN.connection.close()
        MAIN.clock()
        yield link
        link.mend()


@pytest.fixture
def serving(monkeypatch):
    (serving := threading.Event()).set()
    for module in (base, buckets):
        monkeypatch.setattr(module, "serving", serving)
        monkeypatch.setattr(module, "SERVING_SECONDS", 1)


@pytest.mark.production
def test_a_binds_inserts_share_a_round_trip(link, pool, monkeypatch):
    def trips(number):
        before = link.trips
        bind(pool, params={"n": number}, tags=["a"], name="b")
        return link.trips - before

    assert trips(1) == len(["begin", "find", "pick", "take", "inserts", "commit", "end"])
    monkeypatch.setattr(sql, "together", lambda table: nullcontext())
    assert trips(2) > 12


@pytest.mark.production
@pytest.mark.parametrize(("fresh_seconds", "trips"), [(60, 1), (0, 2)])
def test_a_request_pings_only_a_connection_that_has_rested(link, monkeypatch, fresh_seconds, trips):
    monkeypatch.setattr(base, "FRESH_SECONDS", fresh_seconds)
    MAIN.connection.close_if_unusable_or_obsolete()
    before = link.trips
    MAIN.clock()
    assert link.trips - before == trips


def test_inserts_that_go_together_are_seen_by_reads_and_fail_whole(db):
    with pytest.raises(LostRace), MAIN.atomic(), sql.together(MAIN):  # noqa: PT012
        sql.insert(MAIN, Counter, [{"name": "a", "value": 1}])
        assert counters.value_of(MAIN, "a") == 1
        for name in "bac":
            sql.insert(MAIN, Counter, [{"name": name, "value": 2}])
    assert not Counter.objects.using(MAIN.alias).filter(name__in="abc").exists()


@pytest.mark.production
def test_a_bind_cut_off_after_its_commit_is_found_by_its_retry(link, pool):
    link.cuts_commits = True
    with pytest.raises(OperationalError):
        bind(pool)
    link.mend()
    MAIN.connection.close()
    stored = Binding.objects.using(MAIN.alias).get()
    assert bind(pool).scene == stored.code.scene


@pytest.mark.production
def test_a_thread_whose_connection_broke_as_a_transaction_ended_goes_on(db, servers, monkeypatch):
    connection, commit = MAIN.connection, MAIN.connection._commit

    def commit_and_break():
        commit()
        servers["mariadb"].execute(f"KILL {connection.connection.thread_id()}")

    with monkeypatch.context() as patch:
        patch.setattr(connection, "_commit", commit_and_break)
        with pytest.raises(OperationalError), MAIN.atomic():
            counters.take(MAIN, "trial", 1)
    with MAIN.atomic():
        assert list(counters.take(MAIN, "trial", 1)) == [2]


@pytest.mark.production
@pytest.mark.parametrize("allows_for_it", [True, False])
def test_refill_far_from_its_database_goes_on_or_says_why_not(
    link, app, monkeypatch, allows_for_it
):
    pool = make_pool(app, stock=1, target=3)
    link.delays = {DOWN: 0.04}
    if allows_for_it:
        watchdog.watchdog_of(MAIN.alias).look()
    else:
        monkeypatch.setattr(fetching, "LATE_ROUNDS_TO_PAUSE", 1)
    refill(app)
    link.mend()
    outcome = (states(pool)["unbound"], app.pause_reason)
    assert outcome == ((3, "") if allows_for_it else (1, "slow_database"))


def test_no_booking_reaches_the_horizon():
    furthest = pacer.MAX_DELAY_SECONDS + pacer.Priority.WAITING.value + pacer.MAX_CLAIM_SECONDS
    assert furthest < pacer.HORIZON_SECONDS


@pytest.mark.embedded
def test_the_probe_does_not_wait_for_a_database_that_hangs(db, client, monkeypatch):
    feed, is_over = feed_of(MAIN), threading.Event()
    monkeypatch.setattr(health, "_ask", is_over.wait)
    monkeypatch.setattr(health, "WAIT_SECONDS", 0.01)
    try:
        assert client.get("/readyz").status_code == 503
        feed.polled_at = time.monotonic()
        assert client.get("/readyz").status_code == 200
    finally:
        is_over.set()


@pytest.mark.production
def test_a_web_process_waits_only_briefly_for_a_lock(db, serving):
    with MAIN.atomic():
        assert sql.select(MAIN, "SELECT @@innodb_lock_wait_timeout") == [(1,)]


@pytest.mark.embedded
def test_a_web_process_gives_up_on_a_silent_bucket_long_before_its_timeout(serving, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        storage = buckets.BucketStorage(
            endpoint_url=f"http://127.0.0.1:{silent.getsockname()[1]}",
            **dict.fromkeys(["bucket_name", "access_key", "secret_key", "region_name"], "test"),
            seconds=3600,
            addressing_style="path",
            signature_version="s3v4",
        )
        with pytest.raises(OSError, match="ReadTimeoutError"):
            storage.open("a")
