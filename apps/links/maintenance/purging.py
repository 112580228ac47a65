"""Links that have ended are purged after a grace period, and their slugs freed later still."""

from datetime import datetime, timedelta

from django.conf import settings

from apps.core import clock
from apps.core.cache import changes
from apps.core.db import restores, sql
from apps.core.tables import MAIN, Table, retried
from apps.links import subjects
from apps.links.models import Link, LinkEvent, Slug
from apps.visits.models import Count, Visitors

# Few, since each may have years of hourly counts and binds may be waiting.
AT_ONCE = 50


def purge(table: Table) -> int:
    """Returns how many links it removed."""
    now = clock.now()
    cutoff = now - timedelta(days=settings.LINK_GRACE_DAYS)
    due = Link.objects.using(table.alias).filter(grace_from__lte=cutoff)
    purged, is_resting = 0, restores.is_recent(table)
    while not is_resting and (ids := list(due.values_list("pk", flat=True)[:AT_ONCE])):
        purged += _purge_some(table, ids, cutoff)
    sql.delete_oldest(table, LinkEvent.objects.using(table.alias), days=settings.HISTORY_DAYS)
    if table == MAIN:
        freed = now - timedelta(days=settings.LINK_QUARANTINE_DAYS)
        sql.delete_gradually(MAIN, Slug.objects.filter(purged_at__lte=freed))
    return purged


@retried
def _purge_some(table: Table, ids: list[int], cutoff: datetime) -> int:
    rows = Link.objects.using(table.alias)
    with table.atomic():
        locked = rows.filter(pk__in=ids).order_by("pk").select_for_update()
        # An edit may have revived one since it was picked.
        links = [link for link in locked if link.grace_from and link.grace_from <= cutoff]
        if not links:
            return 0
        ids = [link.pk for link in links]
        counted = [subjects.of_link(link.number) for link in links]
        for model in (Count, Visitors):
            model.objects.using(table.alias).filter(subject__in=counted).delete()
        rows.filter(pk__in=ids).delete()
        if table == MAIN:
            Slug.objects.filter(link_id__in=ids).update(purged_at=clock.now())
        changes.publish(table, [subjects.of_address(link.address) for link in links])
    return len(links)
