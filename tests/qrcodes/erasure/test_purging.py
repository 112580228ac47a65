from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.utils import timezone

from apps.core.tables import MAIN
from apps.links import tasks as link_tasks
from apps.qrcodes import tasks
from apps.qrcodes.codes import editing, selectors
from apps.qrcodes.erasure import purging
from apps.qrcodes.models import Binding, CodeEvent, ControlEvent, Leftover
from apps.qrcodes.pools import managing
from apps.visits import tasks as visit_tasks
from apps.visits.journal import journal_of
from apps.visits.models import Batch, DayTotal, Visitors
from tests.links import support as links
from tests.qrcodes.erasure.support import age, count_scans
from tests.qrcodes.support import bind, command, problem, scan, soon
from tests.support import factories

DAY = timedelta(days=1)


def ended(pool, *, days_ago, how):
    record = factories.bind(pool, reuse=False)
    code, moment = selectors.get_code(record.scene), timezone.now() - days_ago * DAY
    if how == "void":
        editing.void_code(record=record, actor="test")
        code.leftovers.update(since=moment)
        code.events.update(at=moment)
    else:
        Binding.objects.using(MAIN.alias).filter(pk=code.pk).update(expires_at=moment)
    return record.scene


def are_erased(*scenes):
    return [bool(selectors.get_code(scene).erased_at) for scene in scenes]


@pytest.mark.parametrize("how", ["void", "expired"])
def test_each_pool_purges_what_ended_so_long_ago(app, pool, api, how, monkeypatch):
    monkeypatch.setattr(purging, "AT_ONCE", 1)
    assert api.patch("/v1/pools/default", {"purge_after_days": 7}).json()["purge_after_days"] == 7
    patient = factories.make_pool(app, "patient", stock=2, purge_after_days=30)
    keeping = factories.make_pool(app, "keeping", stock=1)
    due = [ended(p, days_ago=n, how=how) for p, n in [(pool, 8), (pool, 9), (patient, 31)]]
    kept = [ended(p, days_ago=n, how=how) for p, n in [(pool, 6), (patient, 8), (keeping, 999)]]
    kept += [bind(api), bind(api, expires_at=soon())]
    Binding.objects.using(MAIN.alias).filter(code__scene=due[0]).update(in_pool=None)

    tasks.purge(0)

    assert are_erased(*due, *kept) == [True] * 3 + [False] * 5
    assert (problem(scan(due[0])), purging.purge(MAIN)) == ((410, "void"), 0)


@pytest.mark.embedded
def test_stock_that_a_restore_voided_is_left_for_recovery(pool):
    managing.update_pool(pool, purge_after_days=1)
    editing.void_codes(table=MAIN, scenes=factories.stock_up(pool, 1), actor="command:restore")
    for kind in (Leftover.IMAGE, Leftover.CONTENT):
        age(MAIN, kind, 9 * DAY)
    assert purging.purge(MAIN) == 0


def test_a_restore_leaves_a_week_to_renew_a_code_again(pool, api):
    managing.update_pool(pool, purge_after_days=1)
    renewed, other = (ended(pool, days_ago=30, how="expired") for _ in range(2))
    command("restored")

    with links.days_later(6):
        assert purging.purge(MAIN) == 0
    assert api.patch(f"/v1/codes/{renewed}", {"expires_at": None}).status_code == 200
    with links.days_later(8):
        assert (purging.purge(MAIN), are_erased(renewed, other)) == (1, [False, True])


@pytest.mark.embedded
def test_a_code_that_is_renewed_while_the_purge_waits_for_it_lives(pool, api, monkeypatch):
    managing.update_pool(pool, purge_after_days=1)
    renewed, other = (ended(pool, days_ago=2, how="expired") for _ in range(2))

    def lock_codes(table, scenes):
        api.patch(f"/v1/codes/{renewed}", {"expires_at": soon()})
        return editing.lock_codes(table, scenes)

    monkeypatch.setattr(purging, "lock_codes", lock_codes)
    assert (purging.purge(MAIN), are_erased(renewed, other)) == (1, [False, True])


@pytest.mark.embedded
def test_taking_the_setting_back_stops_a_purge(pool, monkeypatch):
    monkeypatch.setattr(purging, "AT_ONCE", 1)
    managing.update_pool(pool, purge_after_days=1)
    scenes = [ended(pool, days_ago=2, how="void") for _ in range(3)]

    def take_back():
        if any(are_erased(*scenes)):
            managing.update_pool(pool, purge_after_days=None)

    assert purging.purge(MAIN, is_called_off=take_back) == 1


def test_codes_that_the_last_release_voided_are_purged_too(pool):
    managing.update_pool(pool, purge_after_days=7)
    old, new = (ended(pool, days_ago=n, how="void") for n in (8, 6))
    leftovers = Leftover.objects.using(MAIN.alias)
    fill = import_module("apps.qrcodes.migrations.0010_fill_leftovers").fill_leftovers
    leftovers.all().delete()
    for _ in range(2):
        fill(apps, SimpleNamespace(connection=MAIN.connection))
    assert (leftovers.count(), purging.purge(MAIN), are_erased(old, new)) == (4, 1, [True, False])

    # While it ran beside this one.
    late = ended(pool, days_ago=8, how="void")
    leftovers.filter(code__scene=late).delete()
    assert purging.purge(MAIN) == 0
    command("verify")
    assert purging.purge(MAIN) == 1


def test_history_and_statistics_are_kept_for_ever_unless_a_setting_says(
    pool, api, client, settings
):
    scene, long_ago = bind(api, tags=["spring"]), timezone.now() - 100 * DAY
    link = links.create(pool.app)
    api.patch(f"/v1/links/{link.address}", {"title": "new"})
    logs = [CodeEvent.objects.using(MAIN.alias), ControlEvent.objects, link.events]
    for log in logs:
        assert log.update(at=long_ago)
    api.patch(f"/v1/codes/{scene}", {"name": "new"})
    for at in (long_ago, timezone.now() - DAY):
        client.get("/v1/location", {"scene": scene, "visitor": str(at)})
        journal_of(MAIN).flush()
        Batch.objects.using(MAIN.alias).filter(is_folded=False).update(at=at.timestamp())
        count_scans()

    def kept():
        tasks.purge(0)
        visit_tasks.prune(0)
        link_tasks.purge(link.table.number)
        paths = (f"codes/{scene}", "pools/default", "tags/spring")
        stats = [api.get(f"/v1/{p}/stats", {"since": long_ago.date() - DAY}).json() for p in paths]
        days = [model.objects.using(MAIN.alias).filter(day__gt=0) for model in (DayTotal, Visitors)]
        return (
            [log.filter(at=long_ago).exists() for log in logs],
            {(each["total"], sum(day["count"] for day in each["by_day"])) for each in stats},
            [rows.count() for rows in days],
        )

    assert kept() == ([True] * 3, {(2, 2)}, [4, 6])
    settings.HISTORY_DAYS = settings.STATISTICS_DAYS = 90
    assert kept() == ([False] * 3, {(2, 1)}, [2, 3])
    assert (logs[0].get().action, scan(scene).status_code) == ("rebind", 200)
    command("verify", "--dry-run")


@pytest.mark.embedded
def test_a_key_that_may_not_erase_may_not_start_a_purge(app, pool, api_for):
    api = api_for(factories.make_key(app, scopes=["pools"]))
    replies = [api.patch("/v1/pools/default", {"purge_after_days": days}) for days in (1, None)]
    assert [reply.status_code for reply in replies] == [403, 200]
