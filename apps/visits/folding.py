"""Adds the journal's batches into counts, each exactly once."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from itertools import chain
from typing import TypeVar

from django.db import models
from django.db.models.functions import Coalesce, Length

from apps.core import clock
from apps.core.db import counters, sql
from apps.core.tables import LostRace, Table, retried
from apps.visits import visitors
from apps.visits.journal import Note, read_counts, read_visitors
from apps.visits.models import ALL_TIME, Batch, Count, DayTotal
from apps.visits.periods import hour_of, local, midnight
from apps.visits.ranking import ranked

# A fold costs by its different subjects, however often each was visited. So more than about two
# thousand notes wait for the next ones, which mostly repeat them.
LARGE_CHARACTERS = 200_000
PATIENCE_SECONDS = 7
# One transaction takes batches until it holds this many notes: binds may be waiting behind it.
NOTES_AT_ONCE = 15_000
VISITORS_AT_ONCE = 200_000
BATCHES_AT_ONCE = 200
REMEMBERED_SECONDS = 24 * 3600
# Rows of one subject's facets.
MAX_VALUES = 500
# Well under the limit, so that a newcomer has time to show that it is frequent.
KEPT_VALUES = 250
# The other facets have a few values, all of our own.
_IS_MADE_UP = re.compile(r":(?:rule:|referrer:(?!direct$))").search

K = TypeVar("K")

# `[count, first, last]`, by hour and note; and by subject, hour and label.
Notes = dict[tuple[int, Note], list[int]]
Totals = dict[tuple[str, int, str], list[int]]
# Visitors' hashes, by day and subject.
Seen = defaultdict[int, defaultdict[str, list[str]]]

# Each gives the subjects that were erased, and whose last visits may still arrive.
just_erased: set[Callable[[Table], Iterable[str]]] = set()


def lock(table: Table) -> None:
    """Until the transaction ends, nothing else changes the totals."""
    counters.lock(table, "folding")


def is_due(table: Table) -> bool:
    size = Length(Coalesce("visitors", "counts"))
    if not (oldest := list(_waiting(table).values_list("at", size)[:10])):
        return False
    is_small = sum(n for _, n in oldest) < LARGE_CHARACTERS
    return is_small or bool(oldest[0][0] + PATIENCE_SECONDS < clock.time())


def fold(table: Table) -> None:
    started = clock.time()
    while _waiting(table).filter(at__lt=started).exists():
        _fold_some(table)


def prune(table: Table) -> None:
    batches = Batch.objects.using(table.alias)
    old = batches.filter(is_folded__in=[True], at__lt=clock.time() - REMEMBERED_SECONDS)
    sql.delete_gradually(table, old)


def add_counts(table: Table, totals: Totals) -> None:
    """Add `[count, first, last]` to each `(subject, hour, label)`."""
    rows = [
        {"subject": subject, "hour": hour, "label": label, "count": n, "first": first, "last": last}
        for (subject, hour, label), (n, first, last) in sorted(totals.items())
    ]
    sql.accumulate(table, Count, rows, {"count": "add", "first": "min", "last": "max"})


def _waiting(table: Table) -> models.QuerySet[Batch]:
    # `__in`, because Django writes `is_folded=False` as a test that no index serves.
    return Batch.objects.using(table.alias).filter(is_folded__in=[False]).order_by("at")


@retried
def _fold_some(table: Table) -> None:
    notes: Notes = {}
    seen: Seen = defaultdict(lambda: defaultdict(list))
    taken, people, erased = [], 0, _erased_in(table)
    for batch_id in _waiting(table).values_list("pk", flat=True)[:BATCHES_AT_ONCE]:
        for batch in _waiting(table).filter(pk=batch_id):  # unless another worker was faster
            _merge(notes, batch, erased)
            people += _gather(seen, batch, erased)
            taken.append(batch_id)
        if len(notes) > NOTES_AT_ONCE or people > VISITORS_AT_ONCE:
            break
    totals, days = _totals_of(notes), _day_totals_of(notes)
    made_up = set(filter(_IS_MADE_UP, {label for _, _, label in totals}))
    growing = {subject for subject, _, label in totals if label in made_up}
    with table.atomic():
        lock(table)
        if (since := _erased_in(table) - erased) and _names_any(notes, seen, since):
            raise LostRace
        _claim(table, taken)
        add_counts(table, totals)
        _trim_facets(table, growing)
        sql.accumulate(table, DayTotal, days, {"count": "add"})
        for day, hashes in seen.items():
            visitors.add(table, day, hashes)


def _erased_in(table: Table) -> set[str]:
    return {subject for source in just_erased for subject in source(table)}


def _names_any(notes: Notes, seen: Seen, subjects: set[str]) -> bool:
    visited = (counted[0] for _, (counted, *_) in notes)
    return not subjects.isdisjoint(chain(visited, *seen.values()))


def _claim(table: Table, ids: list[str]) -> None:
    batches = _waiting(table).filter(pk__in=ids)
    if batches.update(is_folded=True, counts="", visitors=None) < len(ids):
        raise LostRace


def _merge(notes: Notes, batch: Batch, erased: set[str]) -> None:
    at, hour = batch.at, hour_of(batch.at)
    for note, count in read_counts(batch.counts):
        if erased and note[0][0] in erased:  # it counts for its pool alone
            note = (note[0][1:2], note[1], tuple(v for v in note[2] if not v.startswith("rule:")))
        total = notes.setdefault((hour, note), [0, at, at])
        total[0] += count
        total[2] = at


def _gather(seen: Seen, batch: Batch, erased: set[str]) -> int:
    """Returns how many visitors the batch names."""
    entries, hashes = read_visitors(batch.visitors or "[]"), seen[midnight(local(batch.at).date())]
    for counted, visitor in entries:
        for subject in counted[1:2] if counted[0] in erased else counted:
            hashes[subject].append(visitor)
    return len(entries)


def _totals_of(notes: Notes) -> Totals:
    # By subject first: a pool or a tag is in most notes, and is then spread over its labels once.
    alike: dict[tuple[str, int, str, tuple[str, ...]], list[int]] = {}
    for (hour, (counted, series, values)), total in notes.items():
        for subject in counted:
            _add(alike, (subject, hour, series, values), total)
    totals: Totals = {}
    for (subject, hour, series, values), total in alike.items():
        _add(totals, (subject, hour, series), total)
        for label in _labels_of(series, values):
            _add(totals, (subject, ALL_TIME, label), total)
    return totals


def _add(totals: dict[K, list[int]], key: K, more: list[int]) -> None:
    if total := totals.get(key):
        more = [total[0] + more[0], min(total[1], more[1]), max(total[2], more[2])]
    totals[key] = more


@lru_cache(maxsize=1024)
def _labels_of(series: str, values: tuple[str, ...]) -> list[str]:
    return [series, *(f"{series}:{value}" for value in values)]


def _day_totals_of(notes: Notes) -> list[dict[str, object]]:
    days = {hour: midnight(local(hour).date()) for hour in {hour for hour, _ in notes}}
    totals: Counter[tuple[int, str, str, str]] = Counter()
    for (hour, (counted, series, _)), (count, *_) in notes.items():
        for subject, group in ranked(counted):
            totals[days[hour], group, series, subject] += count
    return [
        {"day": day, "group": group, "series": series, "subject": subject, "count": count}
        for (day, group, series, subject), count in sorted(totals.items())
    ]


def _trim_facets(table: Table, subjects: Collection[str]) -> None:
    """Adds a crowded facet's rarest values to its `other`: anyone can make up referrers."""
    counts = Count.objects.using(table.alias).filter(hour=ALL_TIME)
    sizes = counts.values_list("subject").annotate(n=models.Count("*")).filter(n__gt=MAX_VALUES)
    for subject, _ in [
        row for some in sql.chunks(subjects) for row in sizes.filter(subject__in=some)
    ]:
        facets = defaultdict(list)
        for row in counts.filter(subject=subject).order_by("-count", "first"):
            facets[":".join(row.label.split(":")[:2])].append(row)
        for facet, rows in facets.items():
            if rare := rows[KEPT_VALUES:]:
                for labels in sql.chunks(row.label for row in rare):
                    counts.filter(subject=subject, label__in=labels).delete()
                first, last = min(row.first for row in rare), max(row.last for row in rare)
                total = [sum(row.count for row in rare), first, last]
                add_counts(table, {(subject, ALL_TIME, f"{facet}:other"): total})
