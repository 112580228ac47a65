import pytest

from apps.core.tables import Table
from apps.links import tasks
from apps.links.maintenance import purging
from apps.links.models import LinkEvent, LinkTag
from apps.visits.models import Count
from scenebroker.backups.moving_on import move_on
from tests.links.support import count_links, days_later, fold_visits, in_days


@pytest.fixture
def purge_after(db, monkeypatch):
    monkeypatch.setattr(purging, "AT_ONCE", 2)

    def purge_after(days):
        with days_later(days):
            for table in Table.all():
                tasks.purge(table.number)

    return purge_after


def test_ended_links_are_purged_whole_after_the_grace_period(api, make, visit, purge_after):
    expired = [
        make(f"https://example.com/{n}", expires_at=in_days(1), tags=["t"]) for n in range(7)
    ]
    used_up, deleted, living = make(max_visits=1), make(slug="deleted"), make()
    ended = [*expired, used_up, deleted]
    api.delete("/v1/links/deleted")
    for link in ended:
        visit(link)
    fold_visits()

    purge_after(89)
    assert count_links() == 10
    purge_after(92)
    assert [visit(link).status_code for link in [*ended, living]] == [404] * 9 + [302]
    for table in Table.all():
        assert not LinkTag.objects.using(table.alias).exists()
        assert not LinkEvent.objects.using(table.alias).exists()
        assert not Count.objects.using(table.alias).filter(subject__startswith="link:").exists()
    assert api.post("/v1/links", {"url": living["url"], "slug": used_up["code"]}).status_code == 409


def test_a_restore_leaves_a_week_to_renew_a_link_again(make, purge_after, settings):
    settings.LINK_GRACE_DAYS = 1
    make(expires_at=in_days(1))
    move_on(actor="test")

    purge_after(6)
    assert count_links() == 1
    purge_after(8)
    assert count_links() == 0


def test_a_slug_is_freed_only_after_its_quarantine(api, make, visit, purge_after):
    again = {"url": "https://example.org/", "slug": "sale"}
    make(slug="sale", expires_at=in_days(1))
    visit("/sale")
    for days in (92, 92 + 364):
        purge_after(days)
        assert api.post("/v1/links", again).status_code == 409
    purge_after(92 + 366)
    assert api.post("/v1/links", again).status_code == 201
    assert visit("/sale")["Location"] == again["url"]


def test_a_kept_link_stays_a_tombstone_and_a_revived_one_stays(api, make, visit, purge_after):
    make(slug="printed", keep=True)
    api.delete("/v1/links/printed")
    make(slug="revived", expires_at=in_days(1))
    api.patch("/v1/links/revived", {"expires_at": None})
    purge_after(5000)
    assert [visit(path).status_code for path in ("/printed", "/revived")] == [410, 302]
