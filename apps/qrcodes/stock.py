"""Taking codes from stock, and knowing how many there are without counting."""

import logging
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple, Self

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from apps.core import jsontext
from apps.core.db import sql
from apps.core.problems import Unavailable
from apps.core.tables import LostRace, Table
from apps.core.threads import reconnecting
from apps.qrcodes.models import Code, Generation, Pool, State, Tally
from apps.qrcodes.problems import OutOfStock

logger = logging.getLogger(__name__)

SHARDS = 16
IN_STOCK = (State.PENDING, State.UNBOUND)


class UnboundCode(NamedTuple):
    id: int
    scene: str


class Stock(NamedTuple):
    """A pool's codes of one generation and source, which can stand in for each other."""

    table: Table
    pool_id: int
    generation_id: int
    source: str

    @classmethod
    def of(cls, pool: Pool, generation: Generation | None = None) -> Self:
        generation_id = generation.pk if generation else pool.generation_id
        return cls.at(pool.table_number, pool.pk, generation_id)

    @classmethod
    def at(cls, table_number: int, pool_id: int, generation_id: int) -> Self:
        return cls(Table(table_number), pool_id, generation_id, _source(settings.WECHAT_API_BASE))

    @classmethod
    def of_code(cls, table: Table, code: Code) -> Self:
        return cls(table, code.pool_id, code.generation_id, code.source)

    @property
    def columns(self) -> dict[str, int | str]:
        return {"pool_id": self.pool_id, "generation_id": self.generation_id, "source": self.source}

    def codes(self, state: str) -> QuerySet[Code]:
        codes = Code.objects.using(self.table.alias)
        return codes.filter(generation_id=self.generation_id, source=self.source, state=state)

    def counts(self) -> Counter[str]:
        rows = Tally.objects.using(self.table.alias).filter(**self.columns)
        return Counter(dict(rows.values_list("state").annotate(Sum("count"))))

    def pick(self, count: int) -> list[UnboundCode]:
        """Lock up to `count` unbound codes. Fewer means that there are no more."""
        if not count:
            return []
        codes = self._unbound(count, after=_cursors.get(self, 0), lock="FOR UPDATE SKIP LOCKED")
        if len(codes) < count:
            # Look from the start, and wait for rows that others have locked and may not use.
            codes = self._unbound(count, after=0, lock="FOR UPDATE")
        return codes

    def take(self, ids: list[int], state: str) -> None:
        """Move picked codes out of stock."""
        with self.taking(ids, state):
            pass

    @contextmanager
    def taking(self, ids: list[int], state: str) -> Iterator[None]:
        """The same around other writes. The guard holds even if picking were wrong."""
        for chunk in sql.chunks(ids):
            marks = sql.marks(chunk)
            statement = f"UPDATE qrcodes_code SET state = %s WHERE id IN ({marks}) AND state = %s"
            if sql.execute(self.table, statement, [state, *chunk, State.UNBOUND]) != len(chunk):
                raise LostRace
            _cursors[self] = chunk[-1]
        yield
        self.tally({State.UNBOUND: -len(ids), state: len(ids)})

    def tally(self, changes: Mapping[str, int]) -> None:
        """Call in every transaction that makes a code or changes its state."""
        shard = random.randrange(SHARDS)
        rows = [
            {**self.columns, "state": state, "shard": shard, "count": count}
            for state, count in sorted(changes.items())
            if count
        ]
        sql.accumulate(self.table, Tally, rows, {"count": "add"})

    def _unbound(self, count: int, *, after: int, lock: str) -> list[UnboundCode]:
        # SQLite has one writer at a time, and needs neither the lock nor the hint.
        is_mysql = self.table.connection.vendor == "mysql"
        query = f"""
            SELECT id, scene FROM qrcodes_code {"FORCE INDEX (code_stock)" if is_mysql else ""}
            WHERE generation_id = %s AND source = %s AND state = %s AND id > %s
            ORDER BY id LIMIT %s {lock if is_mysql else ""}
        """
        parameters = [self.generation_id, self.source, State.UNBOUND, after, count]
        return [UnboundCode(*row) for row in sql.select(self.table, query, parameters)]


# Where this process last took from. Starting there skips the index entries of codes just bound.
_cursors: dict[Stock, int] = {}


def count_stocks(stocks: Iterable[Stock]) -> dict[Stock, Counter[str]]:
    """Pending and unbound codes, in one query a table. A table that is down is left out."""
    by_table: defaultdict[Table, dict[Stock, Counter[str]]] = defaultdict(dict)
    for stock in stocks:
        by_table[stock.table][stock] = Counter()
    found: dict[Stock, Counter[str]] = {}
    for table, counts in by_table.items():
        try:
            with reconnecting():
                sums = _sum_tallies(table, {stock.pool_id for stock in counts}, state__in=IN_STOCK)
        except (DatabaseError, Unavailable) as error:
            logger.warning("The stock in table %d cannot be counted: %s", table.number, error)
            continue
        for stock, state, count in sums:
            if stock in counts:
                counts[stock][state] = count
        found |= counts
    return found


def count_pool(pool: Pool) -> dict[str, int]:
    """Codes by state. Stock counts only where a bind could take it."""
    return count_pools(pool.table, [pool])[pool.pk]


def count_pools(table: Table, pools: Iterable[Pool]) -> dict[int, dict[str, int]]:
    """The same for any number of one table's pools, in one query."""
    stocks = {pool.pk: Stock.of(pool) for pool in pools}
    counts = {pool_id: dict.fromkeys(State.values, 0) for pool_id in stocks}
    for stock, state, count in _sum_tallies(table, stocks):
        if state not in IN_STOCK or stock == stocks[stock.pool_id]:
            counts[stock.pool_id][state] += count
    return counts


def _sum_tallies(
    table: Table, pool_ids: Iterable[int], **only: object
) -> list[tuple[Stock, str, int]]:
    rows = Tally.objects.using(table.alias).filter(pool_id__in=list(pool_ids), **only)
    sums = rows.values_list("pool_id", "generation_id", "source", "state").annotate(Sum("count"))
    return [(Stock(table, *key), state, count) for *key, state, count in sums]


def out_of_stock(pool: Pool, *, short_by: int = 1) -> OutOfStock:
    if paused := pool.hindrance:
        detail = _("Pool %(name)s has too few codes, and its refill is paused. %(remedy)s") % {
            "name": repr(pool.name),
            "remedy": paused.remedy,
        }
        return OutOfStock(detail, retry_after=30)
    seconds = math.ceil(short_by * 60 / pool.app.calls_per_minute)
    detail = _("Pool %(name)s is short of %(short_by)s code(s). Its target is %(target)s.") % {
        "name": repr(pool.name),
        "short_by": short_by,
        "target": pool.target,
    }
    return OutOfStock(detail, retry_after=seconds)


def count_idle(pool: Pool) -> dict[Stock, int]:
    """Fetched codes that no bind takes and no switch warms: of other generations or sources."""
    used = {Stock.of(pool), Stock.of(pool, pool.switch.generation if pool.switch else None)}
    rows = Tally.objects.using(pool.table.alias).filter(pool_id=pool.pk, state=State.UNBOUND)
    sums = rows.values_list("generation_id", "source").annotate(Sum("count"))
    counts = {Stock(pool.table, pool.pk, number, source): n for number, source, n in sums}
    return {stock: count for stock, count in counts.items() if count and stock not in used}


@lru_cache
def _source(api_base: str) -> str:
    # Without the scheme: Cloud Run reaches the same WeChat over plain HTTP.
    return jsontext.digest(api_base.partition("://")[2])[:8]
