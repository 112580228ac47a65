import logging
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
import redis
from django.core.files.storage import default_storage, storages
from django.urls import reverse

from apps.core.cache import changes
from apps.core.db import sql
from apps.core.models import Receipt
from apps.core.tables import MAIN
from apps.posters.rendering.layout import Layout
from apps.printing import runs
from apps.printing.filling import fill_all
from apps.printing.packing import PackingJob
from apps.qrcodes.codes import selectors
from apps.qrcodes.erasure import copies, erasing
from apps.qrcodes.images import storing
from apps.qrcodes.models import Code, CodeEvent, OldPrint
from apps.visits import folding
from apps.visits.journal import journal_of
from tests.events.support import Reader
from tests.printing import support as printing
from tests.qrcodes.erasure.support import SECRET, count_scans, places_with, settle
from tests.qrcodes.old_prints.support import ENTRY, move_in, old, scan_old, turn
from tests.qrcodes.support import PAGE, bind, command, post, problem, scan, states
from tests.support import factories
from tests.webhooks.conftest import deliver as deliver
from tests.webhooks.conftest import hook as hook
from tests.webhooks.conftest import receiver as receiver

CONTENT = {
    "name": f"Li {SECRET}",
    "page": f"pages/{SECRET}/a",
    "params": {"phone": SECRET},
    "private": {"phone": SECRET},
    "tags": ["spring", f"user-{SECRET}"],
    "external_id": f"id-{SECRET}",
    "rules": [
        {
            "name": f"for {SECRET}",
            "page": PAGE,
            "params": {"p": SECRET},
            "from": "2020-01-01T00:00:00Z",
        }
    ],
    "max_redemptions": 2,
    "track": True,
}
ROWS = [
    ["page", "external_id", "label", "phone"],
    [PAGE, "li", SECRET, SECRET],
    [PAGE, "wu", "Wu", "1"],
]


@pytest.fixture
def pool(app, settings, tmp_path):
    """In table 1, so that what is in table 0 must be looked for there."""
    default = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path}}
    settings.STORAGES = settings.STORAGES | {"default": default}
    if settings.REDIS_URL:
        with redis.Redis.from_url(settings.REDIS_URL) as cache:
            cache.flushdb()
    return factories.make_pool(app, stock=8, table_number=1)


def erase(api, scene):
    assert api.post(f"/v1/codes/{scene}/erase").status_code == 204


def visit(client, scene):
    assert client.get("/v1/location", {"scene": scene, "visitor": "phone"}).status_code == 200


def test_a_search_finds_the_content_everywhere_before_an_erase_and_nowhere_after_it(
    app, pool, api, client, admin_client, hook, receiver, deliver, caplog, settings
):
    caplog.set_level(logging.INFO)
    hook()
    receiver.reply = {"got": SECRET}
    lost = post(api, key="once", **CONTENT).json()["scene"]
    visit(client, lost)
    coupon = api.post(f"/v1/codes/{lost}/replace").json()["scene"]
    visit(client, coupon)
    api.post(f"/v1/codes/{coupon}/redemptions", {"redeemer": SECRET})
    api.post(f"/v1/codes/{coupon}/scans", {"user": SECRET})
    admin_client.post(
        f"{reverse('admin:qrcodes_code_resume_many')}?name={SECRET}",
        {"csrfmiddlewaretoken": "t" * 64},
    )
    # Its first tag and page are then only in history and in counts.
    api.patch(f"/v1/codes/{coupon}", {"tags": ["spring"], "page": PAGE})
    visit(client, coupon)
    run = printing.finish(pool, ROWS, Layout.of(50, None, "a4"))
    printed = run.lines[0].scene
    printing.preview(pool, [ROWS[0], [PAGE, "li", "Li", "new"]])
    blank = api.post("/v1/blanks", {"count": 1}).json()["results"][0]["scene"]
    api.post(f"/v1/blanks/{blank}/bind", {"page": PAGE, "params": {"phone": SECRET}})
    turn(api, True)
    imported = move_in(api, old(f"phone={SECRET}")).json()["results"][0]["code"]["scene"]
    assert scan_old(app, f"phone={SECRET}").status_code == 200
    path = reverse("drop-in", args=[factories.make_key(app).secret])
    dropped_in = client.post(path, {"scene": SECRET, "page": PAGE}, "application/json")
    count_scans()
    deliver()

    tables = """
        core_receipt events_batch printing_line qrcodes_binding qrcodes_codeevent qrcodes_codename
        qrcodes_codetag qrcodes_oldprint qrcodes_pagetally qrcodes_redemption qrcodes_userscan
        visits_count visits_daytotal visits_visitors webhooks_delivery
    """
    others = ["a .zip file", "a process", *["Redis"] * bool(settings.REDIS_URL)]
    assert places_with() == {*tables.split(), *others}
    assert SECRET.encode() in database_files(pool) or settings.REDIS_URL

    scenes = [coupon, printed, blank, imported, dropped_in["X-Scene"]]
    for scene in scenes:
        erase(api, scene)
    # The receiver's reply to another code's event is no copy of these.
    sql.execute(
        MAIN,
        "DELETE FROM webhooks_delivery WHERE scene IS NULL OR scene = %s",
        [run.lines[1].scene],
    )

    assert places_with() == set()
    settle()
    assert SECRET.encode() not in database_files(pool)
    assert SECRET not in caplog.text
    assert not default_storage.listdir(f"print-runs/{run.key}")[1]
    assert not storages["images"].exists(storing.name_of(coupon, "png"))
    assert {problem(scan(scene)) for scene in [lost, *scenes]} == {(410, "void")}
    assert states(pool)["void"] == 6
    command("verify", "--dry-run")


def database_files(pool):
    """SQLite's, with its log and its free pages."""
    if pool.table.connection.vendor != "sqlite":
        return b""
    path = Path(pool.table.connection.settings_dict["NAME"])
    return b"".join(each.read_bytes() for each in path.parent.glob(f"{path.name}*"))


@pytest.mark.embedded
def test_every_kind_of_row_that_hangs_on_a_code_is_dealt_with():
    related = {
        each.related_model
        for each in Code._meta.get_fields(include_hidden=True)
        if each.is_relation
    }
    assert related == {*erasing.DELETED, CodeEvent, OldPrint}


def test_a_tombstone_stays_and_other_codes_keep_what_is_theirs(app, pool, api, api_for, client):
    reader, shared = (
        Reader(api),
        {"tags": ["spring"], "rules": [CONTENT["rules"][0] | {"name": "all"}]},
    )
    batch = {"codes": [{"page": PAGE, "external_id": name, **shared} for name in ("li", "wu")]}
    li, wu = (each["scene"] for each in api.post("/v1/codes/batch", batch).json()["results"])
    for scene in (li, li, wu):
        visit(client, scene)
    count_scans()
    before = reader.rest()

    stranger = api_for(factories.make_key(factories.make_app()))
    reading = api_for(factories.make_key(app, "reading", scopes=["read", "bind"]))
    assert [each.post(f"/v1/codes/{li}/erase").status_code for each in (stranger, reading)] == [
        404,
        403,
    ]
    erase(api, li)
    erase(api, li)

    code = api.get(f"/v1/codes/{li}").json()
    assert (code["state"], code["page"], code["external_id"]) == ("void", None, None)
    history = api.get(f"/v1/codes/{li}/history").json()["results"]
    assert [(each["action"], each["details"]) for each in history] == [
        (action, {}) for action in ("bind", "void", "erase")
    ]
    assert [each["type"] for each in reader.rest()] == ["code.voided", "code.erased"]
    *_, bare, whole = Reader(api).rest()[: len(before)]
    assert (bare["id"], bare["data"]["erased"], whole) == (before[-2]["id"], True, before[-1])
    for path in ("pools/default", "tags/spring"):
        assert api.get(f"/v1/{path}/stats").json()["by_rule"] == {"all": 1, "other": 2}
    assert api.get(f"/v1/codes/{wu}/stats").json()["total"] == 1
    assert bind(api, external_id="li") != li
    assert problem(api.patch(f"/v1/codes/{li}", {"page": PAGE}))[:2] == (409, "not_bindable")


@pytest.mark.embedded
def test_a_replacement_outlives_the_erase_of_its_lost_print(pool, api):
    lost = bind(api, params={"a": 1})
    new = api.post(f"/v1/codes/{lost}/replace").json()["scene"]
    erase(api, lost)
    assert scan(new).json()["params"] == {"a": 1}


@pytest.mark.embedded
def test_a_late_retry_does_not_store_the_content_again(pool, api):
    erase(api, post(api, key="once", **CONTENT).json()["scene"])
    assert list(Receipt.objects.using(pool.table.alias).values_list("request", flat=True)) == [""]
    assert problem(post(api, key="once", **CONTENT)) == (422, "idempotency_mismatch")
    assert places_with() == set()


def test_an_erased_old_print_is_not_read_by_a_rule_or_imported_again(app, pool, api):
    turn(api, True)
    api.post("/v1/old-prints/rules", {"entry": ENTRY, "page": PAGE})
    erase(api, move_in(api, old(SECRET)).json()["results"][0]["code"]["scene"])

    assert places_with() == set()
    assert problem(scan_old(app, SECRET)) == (410, "void")
    assert move_in(api, old(SECRET), update=True).json()["results"][0]["code"]["state"] == "void"
    assert api.get("/v1/old-prints", {"scene": SECRET}).json()["results"][0]["scene"] == SECRET


def test_the_worker_removes_old_copies_and_those_that_came_late(pool, api, client, monkeypatch):
    monkeypatch.setattr(copies, "RECENT", timedelta(minutes=-1))
    monkeypatch.setattr(sql, "CHUNK", 2)
    scene = bind(api, **CONTENT)
    for n in range(4):
        api.patch(f"/v1/codes/{scene}", {"params": {SECRET: n}})
    visit(client, scene)  # and not yet written

    erase(api, scene)
    journal_of(pool.table).flush()
    copies.remove_all(pool.table)
    assert places_with() == {"events_batch", "visits_batch"}
    settle()
    assert places_with() == set()
    assert api.get("/v1/pools/default/stats").json()["total"] == 1
    assert api.get(f"/v1/codes/{scene}/stats").json()["total"] == 0


@pytest.mark.embedded
@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_fold_that_an_erase_overtakes_starts_again(pool, api, client, monkeypatch, is_guarded):
    scene, totals_of = bind(api, **CONTENT), folding._totals_of
    visit(client, scene)
    monkeypatch.setattr(folding, "_totals_of", lambda notes: erase(api, scene) or totals_of(notes))
    if not is_guarded:
        monkeypatch.setattr(folding, "_names_any", lambda *_: False)
    count_scans()
    assert ("visits_count" not in places_with()) == is_guarded


@pytest.mark.embedded
def test_another_process_drops_its_answer_when_it_hears(pool, api, client, monkeypatch):
    scene = bind(api, params={"phone": SECRET})
    visit(client, scene)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(changes.Feed, "poll", Mock())
        erase(api, scene)
    assert places_with() == {"a process"}
    changes.feed_of(pool.table).poll()
    assert (places_with(), problem(scan(scene))) == (set(), (410, "void"))


@pytest.mark.embedded
def test_a_run_s_files_are_made_again_without_it_also_after_storage_failed(pool, api, monkeypatch):
    run = printing.finish(pool, ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", Mock(side_effect=PermissionError))
        erase(api, run.lines[0].scene)
    assert places_with() == {"a .zip file"}
    assert "erased code" in api.get(f"/v1/print-runs/{run.pk}/zip").json()["detail"]
    settle()
    assert places_with() == set()

    runs.repack_run(run=run, layout=None)
    rows = printing.manifest_of(printing.unzipped(printing.result(printing.work(run))))
    assert [(row["label"], row["result"]) for row in rows] == [("", "skipped"), ("Wu", "new")]


@pytest.mark.embedded
def test_files_that_were_being_made_are_not_kept(pool, api, monkeypatch):
    run = printing.confirm(printing.preview(pool, ROWS))
    fill_all()
    job = PackingJob.lease(PackingJob.queue())
    work = job.work
    monkeypatch.setattr(job, "work", lambda: [work(), erase(api, run.lines[0].scene)][0])
    job.run()

    assert (printing.work(run).skipped, places_with()) == (1, set())


@pytest.mark.embedded
def test_an_operator_erases_in_the_admin(pool, api, admin_client):
    scene = bind(api, **CONTENT)
    path = reverse("admin:qrcodes_code_erase", args=[scene])
    pages = [admin_client.post(path, follow=True).text for _ in range(2)]

    assert ["Erased already." in page for page in pages] == [False, True]
    assert SECRET not in pages[0]
    assert selectors.get_code(scene).erased_at


@pytest.mark.embedded
@pytest.mark.parametrize("dialog", ["rebind", "rules", "copy"])
def test_a_form_that_was_open_during_the_erase_says_so(pool, api, admin_client, dialog):
    scene = bind(api, **CONTENT)
    erase(api, scene)

    path = reverse(f"admin:qrcodes_code_{dialog}", args=[scene])
    page = admin_client.post(path, {"about": "", "page": "pages/a/a"}, follow=True)

    assert "It is gone since you opened the page" in page.text
    assert selectors.get_code(scene).erased_at
