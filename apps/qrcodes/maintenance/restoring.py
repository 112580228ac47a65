"""After a restore or a clone, nothing that may have been handed out meanwhile is used again."""

from django.db.models import Max

from apps.core.db import counters, identity, restores, sql
from apps.core.tables import MAIN, Table
from apps.qrcodes.codes.editing import void_codes
from apps.qrcodes.models import Code, Generation, Pool, Tally
from apps.qrcodes.refill.leases import ID_COUNTER
from apps.qrcodes.stock import IN_STOCK

# More ids than one table hands out in a year; 62^7 leaves room for 3,500 such jumps.
ID_JUMP = 1_000_000_000


def after_restore(table: Table, *, actor: str) -> int:
    """Returns how many codes were voided."""
    _skip_ids_of_lost_pools()
    with table.atomic():
        first_new_id = counters.take(table, ID_COUNTER, ID_JUMP).stop
        identity.start_new_epoch(table)
        restores.note(table)
    codes = Code.objects.using(table.alias).filter(pk__lt=first_new_id)
    voided = 0
    # From the table itself: table 0 may be back at a time before some of its pools.
    for pool_id in set(Tally.objects.using(table.alias).values_list("pool_id", flat=True)):
        for state in IN_STOCK:
            for ids in sql.walk(codes.filter(pool_id=pool_id, state=state)):
                scenes = list(codes.filter(pk__in=ids).values_list("scene", flat=True))
                voided += void_codes(table=table, scenes=scenes, actor=actor, only=IN_STOCK)
    return voided


def _skip_ids_of_lost_pools() -> None:
    """A new pool with a lost one's id would own that pool's codes."""
    for model, column in ((Pool, "pool_id"), (Generation, "generation_id")):
        tallies = (Tally.objects.using(table.alias) for table in Table.all())
        last = max(rows.aggregate(last=Max(column, default=0))["last"] for rows in tallies)
        sql.skip_ids(MAIN, model, through=last)
