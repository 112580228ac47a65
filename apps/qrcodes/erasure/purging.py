"""Erasing the codes that ended `purge_after_days` ago, and deleting old history."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from apps.core.db import restores, sql
from apps.core.tables import MAIN, Table, retried
from apps.qrcodes.ageing import fill_pools, overdue
from apps.qrcodes.codes.editing import lock_codes
from apps.qrcodes.erasure.erasing import erase_locked
from apps.qrcodes.models import Binding, CodeEvent, ControlEvent, Leftover, Pool
from apps.visits import folding

ACTOR = "purge"
# In one transaction. Binds may be waiting behind it.
AT_ONCE = 100


def purge(table: Table, *, is_called_off: Callable[[], bool] = lambda: False) -> int:
    """Returns how many it erased. Stock and blanks that were voided have no content, and stay."""
    if restores.is_recent(table):
        return 0
    pools = Pool.objects.filter(table_number=table.number, purge_after_days__isnull=False)
    days = {pk: count for pk, count in pools.values_list("pk", "purge_after_days") if count}
    fill_pools(table)
    voided = Leftover.objects.using(table.alias).filter(kind=Leftover.CONTENT)
    erased = 0
    for ended in (
        overdue(voided, "pool_id", "since", days, size=AT_ONCE),
        overdue(Binding.objects.using(table.alias), "in_pool", "expires_at", days, size=AT_ONCE),
    ):
        for rows in ended:
            # A mistaken setting that is taken back stops the work.
            if is_called_off() or not days.items() <= set(
                pools.values_list("pk", "purge_after_days")
            ):
                return erased
            erased += _erase(table, rows)
    return erased


def prune_history(table: Table) -> None:
    sql.delete_oldest(table, CodeEvent.objects.using(table.alias), days=settings.HISTORY_DAYS)
    if table == MAIN:
        sql.delete_oldest(MAIN, ControlEvent.objects.all(), days=settings.HISTORY_DAYS)


@retried
def _erase(table: Table, ended: QuerySet[Any]) -> int:
    with table.atomic():
        folding.lock(table)
        codes = lock_codes(table, list(ended.values_list("code__scene", flat=True)))
        # Asked again under the locks: a rebind may have given one a later expiry.
        still = set(ended.values_list("code_id", flat=True))
        erase_locked(table, [code for code in codes if code.pk in still], ACTOR)
    return len(still)
