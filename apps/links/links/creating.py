"""Making links. Each service owns its transactions: call it outside any."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models.base import ModelState
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from apps.access.tags import NO_LIMITS, Limits
from apps.core import clock
from apps.core.db import sql
from apps.core.db.group import Group, unwrap
from apps.core.db.group_commit import GroupCommit
from apps.core.db.receipts import IdempotencyKey
from apps.core.problems import Problem
from apps.core.tables import MAIN, Table, retried
from apps.links import addresses, allocator, slugs, targets
from apps.links.allocator import FreeId, allocator_of
from apps.links.codes import link_tables
from apps.links.links import writing
from apps.links.links.content import Draft, Past
from apps.links.links.writing import LinkRef
from apps.links.miniprogram import url_links
from apps.links.models import Link
from apps.links.problems import SlugTaken


class Made(NamedTuple):
    link: Link
    is_new: bool


class Item(NamedTuple):
    draft: Draft
    handle: str | None
    table: Table

    @property
    def slug_address(self) -> str:
        return addresses.address_of(self.draft.domain, self.draft.slug)


@dataclass(slots=True)
class LinkRequest:
    app_id: int
    drafts: Sequence[Draft]
    actor: str
    idempotency_key: IdempotencyKey | None = None
    is_batch: bool = False
    is_import: bool = False
    limits: Limits = NO_LIMITS
    language: str | None = field(default_factory=get_language)
    items: list[Item] = field(init=False)

    def __post_init__(self) -> None:
        if self.limits:
            self.drafts = [self._stamped(*each) for each in enumerate(self.drafts)]
        tables = [table for table in link_tables() if not table.is_standby]
        working = [table for table in tables if not table.is_down] or tables
        if self.idempotency_key:
            # Only its receipt finds a link that has no handle, so the two must share a commit.
            working = [MAIN]
        self.items = []
        for draft in self.drafts:
            # One that may be reused waits for its own table, or its URL would get a second link.
            handle = draft.handle(self.app_id)
            table = tables[int(handle, 16) % len(tables)] if handle else random.choice(working)
            self.items.append(Item(draft, handle, MAIN if draft.slug else table))

    def _stamped(self, index: int, draft: Draft) -> Draft:
        name = f"links[{index}].tags" if self.is_batch else "tags"
        tags = self.limits.stamp(self.app_id, draft.content.tags, name)
        return replace(draft, content=replace(draft.content, tags=tags))

    @property
    def tables(self) -> frozenset[Table]:
        """Those that it writes to. Receipts are in table 0."""
        tables = frozenset(item.table for item in self.items)
        return tables | {MAIN} if self.idempotency_key else tables


def create_link(
    *,
    app_id: int,
    draft: Draft,
    actor: str,
    idempotency_key: IdempotencyKey | None = None,
    limits: Limits = NO_LIMITS,
) -> Made:
    return create(LinkRequest(app_id, [draft], actor, idempotency_key, limits=limits))[0]


def create_links(
    *,
    app_id: int,
    drafts: Sequence[Draft],
    actor: str,
    idempotency_key: IdempotencyKey | None = None,
    limits: Limits = NO_LIMITS,
) -> list[Made]:
    """All or nothing, in order."""
    request = LinkRequest(app_id, drafts, actor, idempotency_key, is_batch=True, limits=limits)
    made = unwrap(create_group([request])[0])
    _let_slugs_spread(drafts)
    return made


def create_each(*, app_id: int, drafts: Sequence[Draft], actor: str) -> list[Made | Problem]:
    """For imports: a draft that fails stops no other, and nothing waits for slugs to spread."""
    [together] = create_group([LinkRequest(app_id, drafts, actor, is_import=True)])
    if not isinstance(together, Problem):  # nearly always, and it takes less time
        return list(together)
    outcomes = create_group([LinkRequest(app_id, [each], actor, is_import=True) for each in drafts])
    return [outcome if isinstance(outcome, Problem) else outcome[0] for outcome in outcomes]


def create(request: LinkRequest) -> list[Made]:
    """Threads that make links at once share a commit."""
    made = _group_commit(request.tables)(request)
    _let_slugs_spread(request.drafts)
    return made


def _let_slugs_spread(drafts: Sequence[Draft]) -> None:
    # Also for a slug that was reused: the request that made it may still be waiting.
    if any(draft.slug for draft in drafts):
        time.sleep(slugs.SPREAD_SECONDS)


@cache
def _group_commit(tables: frozenset[Table]) -> GroupCommit[LinkRequest, list[Made]]:
    return GroupCommit(create_group, gathers=True)


@retried
def create_group(requests: Sequence[LinkRequest]) -> list[list[Made] | Problem]:
    """No table commits before all have taken their rows, and table 0, with the receipts, last."""
    items = [item for request in requests for item in request.items]
    for app_id in {each.app_id for each in requests if any(d.content.page for d in each.drafts)}:
        url_links.want(app_id)
    wanted = Counter(item.table for item in items if not item.draft.slug)
    free_ids = {table: iter(allocator_of(table).take(count)) for table, count in wanted.items()}
    with ExitStack() as transactions:
        for table in sorted({table for request in requests for table in request.tables}):
            transactions.enter_context(table.atomic())
        return _Links(requests, items, free_ids).write()


class _Links(Group[LinkRequest, Made]):
    def __init__(
        self,
        requests: Sequence[LinkRequest],
        items: Sequence[Item],
        free_ids: dict[Table, Iterator[FreeId]],
    ) -> None:
        wanted = [item.slug_address for item in items if item.draft.slug]
        self.free_ids = free_ids
        self.slug_ids = iter(allocator.ids_for_slugs(len(wanted)) if wanted else ())
        self.taken = slugs.taken(wanted, is_import=all(each.is_import for each in requests))
        super().__init__(requests, receipts_in=MAIN)
        self.existing = find_existing(items)
        self.now = clock.now()
        self.slugs: dict[str, Link] = {}  # by address
        self.new: dict[LinkRef, tuple[Link, Item]] = {}
        self.staged = [self.existing, self.slugs, self.new]

    def stage(self, request: LinkRequest) -> list[Made]:
        results = []
        for index, item in enumerate(request.items):
            draft, prefix = item.draft, f"links[{index}]." if request.is_batch else ""
            draft.content.check(prefix)
            if draft.past is None:
                draft.content.check_future(self.now, prefix)
            if item.handle and (ref := self.existing.get(item.handle)):
                results.append(Made(self._link(request, item, ref), is_new=False))
                continue
            if draft.slug and (item.slug_address in self.taken or item.slug_address in self.slugs):
                raise SlugTaken.about(f"{prefix}slug", _("This slug is taken."))
            ref = self._allocate(item)
            link = self._link(request, item, ref)
            self.new[ref] = link, item
            if draft.slug:
                self.slugs[item.slug_address] = link
            if item.handle:
                self.existing[item.handle] = ref
            results.append(Made(link, is_new=True))
        return results

    def save(self) -> None:
        slugs.claim(list(self.slugs.values()))
        for table in sorted({item.table for _link, item in self.new.values()}):
            new = [(k, item.draft.past) for k, item in self.new.values() if item.table == table]
            visited = [(link, past.visits) for link, past in new if past and past.visits]
            # One table after another: no server sees a deadlock that spans two.
            with sql.together(table):
                writing.add_links(table, [link for link, _past in new])
                writing.add_past_visits(table, visited)

    def receipt_for(self, result: Made) -> Sequence[Any]:
        link, is_new = result
        return link.table.number, link.id, link.code, link.created_at.isoformat(), is_new

    def replay(self, request: LinkRequest, receipts: list[Any]) -> list[Made]:
        return [
            Made(self._link(request, item, LinkRef(n, pk, code, datetime.fromisoformat(at))), new)
            for item, (n, pk, code, at, new) in zip(request.items, receipts, strict=True)
        ]

    def _allocate(self, item: Item) -> LinkRef:
        slug, past = item.draft.slug, item.draft.past or Past()
        free = FreeId(next(self.slug_ids), slug) if slug else next(self.free_ids[item.table])
        return LinkRef(item.table.number, free.id, free.code, past.created_at or self.now)

    def _link(self, request: LinkRequest, item: Item, ref: LinkRef) -> Link:
        content, past = item.draft.content, item.draft.past or Past()
        # As unpickling does it: a model's own `__init__` takes longer than all the rest.
        link = Link.__new__(Link)
        vars(link).update(
            vars(content),
            _state=ModelState(),
            id=ref.id,
            app_id=request.app_id,
            domain=item.draft.domain,
            code=ref.code,
            used=min(past.visits if past.used is None else past.used, content.max_visits or 0),
            is_deleted=False,
            handle=item.handle,
            url_digest=targets.digest_of(content.url),
            created_at=ref.created_at,
            created_by=request.actor,
        )
        link._state.db, link._state.adding = Table(ref.table_number).alias, False
        link.set_grace(self.now)
        return link


def find_existing(items: Sequence[Item]) -> dict[str, LinkRef]:
    """The links that these items would reuse, by handle."""
    existing: dict[str, LinkRef] = {}
    for table in {item.table for item in items}:
        handles = {item.handle for item in items if item.handle and item.table == table}
        existing |= writing.find_by_handle(table, handles)
    return existing
