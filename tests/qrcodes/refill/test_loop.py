import logging
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connections

from apps.core.threads import stopping
from apps.qrcodes import tasks
from apps.qrcodes.images import storing
from apps.qrcodes.models import Pool
from apps.qrcodes.refill import fetching, leases, loop, waking
from apps.qrcodes.stock import Stock
from apps.wechat import calls, client, pacer, tokens
from scenebroker.simulator import decode
from tests.qrcodes.refill.support import codes, end_leases, refill, states
from tests.support.factories import bind, make_app, make_pool
from tests.support.waiting import eventually


@pytest.fixture
def woken(monkeypatch):
    """The mini programs for which a message went to the broker."""
    sent = []
    waking._sender.submit(lambda: None).result()
    monkeypatch.setattr(waking.current_app, "send_task", lambda _, args, **__: sent.extend(args))

    def take():
        waking._sender.submit(lambda: None).result()
        return [sent.pop(0) for _ in list(sent)]

    return take


def drawn(pool):
    return [(code.scene, decode(storing.load_image(code).content)) for code in codes(pool)]


def test_each_pool_gets_its_target_with_its_own_token_and_look(app, wechat):
    other_app = make_app()
    release = make_pool(app, target=3)
    trial = make_pool(app, "trial", target=2, table_number=1, look={"env_version": "trial"})
    other = make_pool(other_app, target=1)
    retired = make_pool(app, "old", target=5, is_retired=True)

    refill(app)
    refill(other_app)

    for pool, version in [(release, "release"), (trial, "trial"), (other, "release")]:
        assert states(pool) == {"unbound": pool.target}
        for scene, image in drawn(pool):
            assert (image.scene, image.appid, image.env_version) == (scene, pool.app.appid, version)
    assert not states(retired)
    stored = sum((minute.stored for minute in calls.by_minute([app.pk], 5)[app.pk]), Counter())
    assert stored == {release.pk: 3, trial.pk: 2}

    assert len(wechat.calls("image")) == 6
    call = next(call for call in wechat.calls("image") if call.body["env_version"] == "trial")
    assert (call.body["page"], call.body["check_path"]) == ("pages/router/router", False)
    assert not any(value in ("", None) for value in call.body.values())
    assert call.content_length


@pytest.mark.embedded
def test_a_png_labelled_as_jpeg_is_stored_and_served_as_png(app, wechat, client):
    pool = make_pool(app, target=1)
    wechat.fail("png_as_jpeg")
    refill(app)
    bind(pool)

    response = client.get(f"/v1/codes/{codes(pool).get().scene}/image")

    assert response["Content-Type"] == "image/png"
    assert response.getvalue().startswith(b"\x89PNG")


@pytest.mark.embedded
@pytest.mark.parametrize("fault", [-1, "json_as_jpeg", "html", "empty", "cut_off", "hang"])
def test_after_a_passing_failure_the_same_scene_is_fetched_again(
    app, wechat, fault, monkeypatch, caplog
):
    pool, saved = make_pool(app, target=1), []
    token = tokens.get_token(app)
    wechat.fail(fault)
    with monkeypatch.context() as patch:
        patch.setattr(fetching, "save_image", lambda *image: saved.append(image))
        patch.setattr(client, "CALL_SECONDS", 0.1 if fault == "hang" else 20)
        patch.setattr(fetching, "_back_off", lambda _: 60)
        refill(app)
    assert (states(pool), saved, app.is_paused) == ({"pending": 1}, [], False)
    assert "will be fetched again" in caplog.text
    assert not any(each in caplog.text for each in ("access_token", token.value, app.secret))

    wechat.clear_faults()
    end_leases(pool)
    refill(app)

    assert states(pool) == {"unbound": 1}
    assert len({call.body["scene"] for call in wechat.calls("image")}) == 1


@pytest.mark.embedded
def test_a_large_pool_does_not_make_the_others_wait(app, wechat):
    app.calls_per_minute = 1200  # five slots a turn
    app.save()
    for name, target in [("a", 20), ("b", 5), ("c", 5)]:
        make_pool(app, name, target=target, look={"page": f"pages/{name}"})

    refill(app)

    order = "".join(call.body["page"][-1] for call in wechat.calls("image"))
    assert Counter(order) == {"a": 20, "b": 5, "c": 5}
    scenes = {code.pk: code.pool_id for pool in app.pools.all() for code in codes(pool)}
    assert set(Counter(scenes[pk] for pk in sorted(scenes)[:15]).values()) == {5}


@pytest.mark.embedded
def test_a_table_that_is_down_or_unknown_holds_up_no_other(app, monkeypatch, caplog):
    make_pool(app, "down", target=1, table_number=1)
    Pool.objects.filter(pk=make_pool(app, "unknown", target=1).pk).update(table_number=7)
    pool = make_pool(app, target=3)

    def refuse():
        raise OperationalError("gone away")

    monkeypatch.setattr(connections["table_1"], "cursor", refuse)
    monkeypatch.setattr(connections["table_1"], "chunked_cursor", refuse)
    refill(app)

    assert states(pool) == {"unbound": 3}
    assert [record.levelno for record in caplog.records] == [logging.WARNING] * 2


@pytest.mark.embedded
def test_images_that_come_while_their_table_is_down_are_not_fetched_again(app, wechat, monkeypatch):
    pool, finish, refusals = make_pool(app, target=3), leases.finish, iter(range(3))

    def finish_after_an_outage(*arguments):
        if next(refusals, None) is not None:
            raise OperationalError("gone away")
        finish(*arguments)

    monkeypatch.setattr(leases, "finish", finish_after_an_outage)
    refill(app)

    assert (states(pool), len(wechat.calls("image"))) == ({"unbound": 3}, 3)


@pytest.mark.embedded
def test_a_stopping_worker_leaves_calls_that_hang_to_another(app, wechat, monkeypatch, settings):
    settings.REFILL_THREADS = 3
    monkeypatch.setattr(loop, "GRACE_SECONDS", 0)
    pool = make_pool(app, target=10)
    wechat.fail("hang")
    with ThreadPoolExecutor(1) as worker:
        working = worker.submit(refill, app)
        eventually(lambda: len(wechat.calls("image")) == 3)
        stopping.set()
        working.result()

    assert states(pool) == {"pending": 3}
    assert leases.wanted(Stock.of(pool), 3, limit=10) == 3


@pytest.mark.embedded
def test_a_shift_hands_over_even_just_after_another_wake_up(app, monkeypatch, woken):
    monkeypatch.setattr(waking, "QUIET_SECONDS", 60)
    monkeypatch.setattr(loop, "TURN_SECONDS", 0)
    make_pool(app, target=1)
    waking.wake_refill(app.pk)
    assert woken() == [app.pk]  # two wake-ups, one message

    refill(app)

    assert woken() == [app.pk]


def test_the_sweep_wakes_only_mini_programs_that_are_short(app, woken):
    make_pool(app, target=2, stock=1)
    make_pool(make_app(), target=2, stock=2)
    woken()
    waking._quiet_until.clear()

    tasks.sweep()

    assert woken() == [app.pk]


@pytest.mark.embedded
def test_a_dead_broker_fails_no_bind(pool, monkeypatch, caplog, woken):
    def refuse(*_, **__):
        raise ConnectionError("redis://:hush@127.0.0.1")

    monkeypatch.setattr(waking.current_app, "send_task", refuse)
    waking._quiet_until.clear()

    bind(pool)

    eventually(lambda: "The broker took no message" in caplog.text)
    assert "hush" not in caplog.text


@pytest.mark.embedded
def test_a_worker_too_slow_for_its_first_slots_books_others(app, monkeypatch):
    pool, take, lost = make_pool(app, target=2), leases.take, []

    def take_slowly(*arguments, **options):
        assert len(lost) < 3, "it misses its slots again and again"
        lost.append(2 * pacer.LATE_SECONDS)
        return take(*arguments, **options)

    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(lost), sleep=time.sleep)
    monkeypatch.setattr(pacer, "time", clock)
    monkeypatch.setattr(leases, "take", take_slowly)
    refill(app)

    assert states(pool) == {"unbound": 2}
