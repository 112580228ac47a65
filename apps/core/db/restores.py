"""A restore may undo a longer expiry or a changed setting. Purges rest while people redo them."""

from apps.core import clock
from apps.core.db import counters
from apps.core.tables import Table

REST_DAYS = 7
_COUNTER = "restored_at"


def note(table: Table) -> None:
    counters.raise_to(table, _COUNTER, int(table.clock()))


def is_recent(table: Table) -> bool:
    return clock.time() < counters.value_of(table, _COUNTER) + REST_DAYS * 86_400
