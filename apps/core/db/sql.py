"""The few statements that the ORM cannot write, or writes too slowly for a hot path."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, TypeVar

from django.db import IntegrityError, models
from django.db.models import QuerySet

from apps.core import clock
from apps.core.tables import LostRace, Table

T = TypeVar("T")

# Below SQLite's limit on variables in one statement.
CHUNK = 900
_MERGES = {
    "mysql": {
        "add": "{0} + VALUES({0})",
        "min": "LEAST({0}, VALUES({0}))",
        "max": "GREATEST({0}, VALUES({0}))",
        "last": "VALUES({0})",
    },
    "sqlite": {
        "add": "{0} + excluded.{0}",
        "min": "MIN({0}, excluded.{0})",
        "max": "MAX({0}, excluded.{0})",
        "last": "excluded.{0}",
    },
}


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterable[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def marks(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))


def select(table: Table, query: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with table.connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return list(cursor.fetchall())


def select_in(table: Table, query: str, values: Iterable[Any]) -> list[tuple[Any, ...]]:
    """The rows of a query that ends in `IN`, for any number of values."""
    return [
        row for chunk in chunks(values) for row in select(table, f"{query} ({marks(chunk)})", chunk)
    ]


def to_column(moment: datetime | None) -> str | None:
    """Both databases hold UTC, without a zone."""
    return str(moment.astimezone(UTC)).removesuffix("+00:00") if moment else None


def from_column(moment: datetime) -> datetime:
    """Both drivers give a column's time without its zone."""
    return moment.replace(tzinfo=UTC)


def execute(table: Table, statement: str, parameters: Sequence[Any] = ()) -> int:
    """Returns how many rows matched."""
    with table.connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return int(cursor.rowcount)


def insert(table: Table, model: type[models.Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows of database-ready values. A clash on a unique index is a lost race."""
    try:
        _insert(table, model, rows)
    except IntegrityError as error:
        raise LostRace from error


@contextmanager
def together(table: Table) -> Iterator[None]:
    """Send its inserts in few round trips. One that fails may therefore raise only at the end."""
    try:
        with getattr(table.connection, "pipelining", nullcontext)():
            yield
    except IntegrityError as error:
        raise LostRace from error


def accumulate(
    table: Table,
    model: type[models.Model],
    rows: Sequence[Mapping[str, Any]],
    merges: Mapping[str, str],
) -> None:
    """Insert rows or, where the key exists, merge columns by "add", "min", "max" or "last"."""
    vendor = table.connection.vendor
    quote = table.connection.ops.quote_name
    updates = ", ".join(
        f"{quote(column)} = {_MERGES[vendor][merge].format(quote(column))}"
        for column, merge in merges.items()
    )
    clause = "ON DUPLICATE KEY UPDATE" if vendor == "mysql" else "ON CONFLICT DO UPDATE SET"
    _insert(table, model, rows, f" {clause} {updates}")


def _insert(
    table: Table, model: type[models.Model], rows: Sequence[Mapping[str, Any]], suffix: str = ""
) -> None:
    if not rows:
        return
    connection: Any = table.connection
    names, values = list(rows[0]), [row.values() for row in rows]
    head = f"INSERT INTO {model._meta.db_table} (`{'`, `'.join(names)}`) VALUES"
    if connection.vendor == "mysql":
        connection.insert_many(head, values, suffix)
        return
    with connection.cursor() as cursor:
        cursor.executemany(f"{head} ({marks(names)}){suffix}", list(map(tuple, values)))


def skip_ids(table: Table, model: type[models.Model], *, through: int) -> None:
    """Make new rows' automatic ids greater than `through`. Call outside any transaction."""
    name = model._meta.db_table
    if table.connection.vendor == "mysql":
        execute(table, f"ALTER TABLE {name} AUTO_INCREMENT = %s", [through + 1])
        return
    with table.atomic():
        execute(table, "DELETE FROM sqlite_sequence WHERE name = %s", [name])
        execute(table, "INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, through])


def walk(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    """The rows' primary keys, rising, a chunk at a time. No query is left open between chunks."""
    keys = rows.order_by("pk").values_list("pk", flat=True)
    chunk = list(keys[:CHUNK])
    while chunk:
        yield chunk
        chunk = list(keys.filter(pk__gt=chunk[-1])[:CHUNK])


def windows(rows: QuerySet[Any], field: str) -> Iterator[QuerySet[Any]]:
    """The rows in parts of about a chunk, along an indexed field that need not be unique."""
    rest = rows.order_by(field)
    while ends := list(rest.values_list(field, flat=True)[CHUNK : CHUNK + 1]):
        yield rest.filter(**{f"{field}__lte": ends[0]})
        rest = rows.order_by(field).filter(**{f"{field}__gt": ends[0]})
    yield rest


def delete_oldest(table: Table, log: QuerySet[Any], *, days: int) -> None:
    """Of rows that are added in the order of their `at`, which so needs no index. 0 keeps all."""
    cutoff = clock.now() - timedelta(days=days)
    oldest = log.order_by("pk").values_list("pk", "at")
    while days and (keys := [pk for pk, at in oldest[:CHUNK] if at < cutoff]):
        with table.atomic():
            log.filter(pk__in=keys).delete()


def delete_gradually(table: Table, rows: QuerySet[Any]) -> None:
    """Delete in short transactions, so that binds never wait long behind housekeeping."""
    # Not by `walk`, whose order would keep the query off the index that finds these rows.
    while keys := list(rows.values_list("pk", flat=True)[:CHUNK]):
        with table.atomic():
            rows.filter(pk__in=keys).delete()
