"""Binding content to codes from stock. Each service owns its transaction: call it outside any."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from apps.access.tags import NO_LIMITS, Limits
from apps.core import clock, jsontext
from apps.core.db import sql
from apps.core.db.group import Group, unwrap
from apps.core.db.group_commit import GroupCommit
from apps.core.db.receipts import IdempotencyKey
from apps.core.problems import Invalid, Problem
from apps.core.tables import retried
from apps.qrcodes.codes import writing
from apps.qrcodes.codes.content import Content, Record
from apps.qrcodes.codes.writing import ExistingCode, NewBinding
from apps.qrcodes.models import Pool, State
from apps.qrcodes.pools.targets import making_room
from apps.qrcodes.problems import ExternalIdTaken, PoolRetired
from apps.qrcodes.refill.live import with_live_stock
from apps.qrcodes.refill.waking import wake_refill
from apps.qrcodes.stock import Stock, out_of_stock


class Bound(NamedTuple):
    record: Record
    is_new: bool


@dataclass(slots=True)
class BindRequest:
    pool: Pool
    contents: Sequence[Content]
    actor: str
    # The API key's id. Two callers never share a code by chance: either may rebind or void it.
    caller: int | None = None
    idempotency_key: IdempotencyKey | None = None
    is_batch: bool = False
    limits: Limits = NO_LIMITS
    language: str | None = field(default_factory=get_language)
    stock: Stock = field(init=False)
    handles: list[str | None] = field(init=False)

    def __post_init__(self) -> None:
        if self.limits:
            stamp = partial(self.limits.stamp, self.pool.app_id)
            self.contents = [
                replace(content, tags=stamp(content.tags, self.name_of(index, "tags")))
                for index, content in enumerate(self.contents)
            ]
        self.stock = Stock.of(self.pool)
        self.handles = [self._handle(content) for content in self.contents]

    def _handle(self, content: Content) -> str | None:
        """What a later bind finds the code by: its external id, or else its content."""
        if content.external_id:
            return content.external_handle(self.pool.pk)
        if content.reuse and content.max_redemptions is None and not content.ttl_seconds:
            made_as = (self.stock.generation_id, self.stock.source)
            meaning = content.digest + content.name
            return jsontext.digest("reuse", self.caller, *made_as, meaning)
        return None

    def name_of(self, index: int, name: str) -> str:
        return f"codes[{index}].{name}" if self.is_batch else name


def bind_code(
    *,
    pool: Pool,
    content: Content,
    actor: str,
    caller: int | None = None,
    idempotency_key: IdempotencyKey | None = None,
    limits: Limits = NO_LIMITS,
) -> Bound:
    return bind(BindRequest(pool, [content], actor, caller, idempotency_key, limits=limits))[0]


def bind_codes(
    *,
    pool: Pool,
    contents: Sequence[Content],
    actor: str,
    caller: int | None = None,
    idempotency_key: IdempotencyKey | None = None,
    limits: Limits = NO_LIMITS,
) -> list[Bound]:
    """All or nothing, in order, from stock alone."""
    request = BindRequest(
        pool, contents, actor, caller, idempotency_key, is_batch=True, limits=limits
    )
    with making_room(pool, len(contents)):
        return unwrap(bind_group([request])[0])


def bind(request: BindRequest) -> list[Bound]:
    """Threads that bind at once share a commit. If the pool is empty, it waits for WeChat."""
    return with_live_stock(request.pool, lambda: _group_commit(request.stock)(request))


@cache
def _group_commit(stock: Stock) -> GroupCommit[BindRequest, list[Bound]]:
    return GroupCommit(bind_group, gathers=True)


@retried
def bind_group(requests: Sequence[BindRequest]) -> list[list[Bound] | Problem]:
    """One transaction for requests that take from the same stock."""
    table = requests[0].stock.table
    with table.atomic(), sql.together(table):
        table.on_commit(lambda: wake_refill(requests[0].pool.app_id))
        return _Binds(requests).write()


class _Binds(Group[BindRequest, Bound]):
    def __init__(self, requests: Sequence[BindRequest]) -> None:
        self.pool, self.stock, self.now = requests[0].pool, requests[0].stock, clock.now()
        table = self.stock.table
        super().__init__(requests, receipts_in=table)
        handles = [handle for request in requests for handle in request.handles]
        named = set(filter(None, handles))
        self.existing = writing.find_by_handle(table, named)
        wanted = handles.count(None) + len(named) - len(self.existing)
        self.unbound = self.stock.pick(wanted)
        if len(self.unbound) < wanted:
            # A twin of one of these requests may have just taken the last code.
            self.receipts.read()
            self.existing = writing.find_by_handle(table, named)
        self.suspended = {code.scene for code in self.existing.values() if code.is_suspended}
        self.new: dict[str, NewBinding] = {}  # by scene
        self.staged = [self.existing, self.new]

    def stage(self, request: BindRequest) -> list[Bound]:
        if request.pool.is_retired:
            raise PoolRetired
        results: list[Bound] = []
        for index, asked in enumerate(request.contents):
            handle = request.handles[index]
            if asked.is_expired:
                raise Invalid.about(
                    request.name_of(index, "expires_at"), _("Must be in the future.")
                )
            if handle and (code := self.existing.get(handle)):
                content = asked.bound(code.bound_at)
                is_same = content.repeats(code.digest, code.name) and not content.is_expired
                if code.source != self.stock.source or not is_same:
                    name = request.name_of(index, "external_id")
                    if request.limits:
                        raise taken_unnamed(name)
                    raise _taken(name, code.scene, results)
                held = content if content.name == code.name else replace(content, name=code.name)
                record = self._record(request, held, code.scene, code.bound_at)
                results.append(Bound(record, is_new=False))
                continue
            if len(self.new) == len(self.unbound):
                raise out_of_stock(request.pool, short_by=len(request.contents) - index)
            code_id, scene = self.unbound[len(self.new)]
            content = asked.bound(self.now)
            self.new[scene] = NewBinding(code_id, scene, content, handle, request.actor)
            if handle:
                code = ExistingCode(
                    scene, content.digest, content.name, self.stock.source, self.now
                )
                self.existing[handle] = code
            results.append(Bound(self._record(request, content, scene, self.now), is_new=True))
        return results

    def save(self) -> None:
        new = list(self.new.values())
        # The update first, so that all inserts share a round trip. Tallies last, as everywhere.
        with self.stock.taking([each.code_id for each in new], State.BOUND):
            writing.add_bindings(self.pool, new, at=self.now)

    def receipt_for(self, result: Bound) -> Sequence[Any]:
        record, is_new = result
        return record.scene, record.bound_at and record.bound_at.isoformat(), is_new

    def replay(self, request: BindRequest, receipts: list[Any]) -> list[Bound]:
        return [
            Bound(self._record(request, content, scene, datetime.fromisoformat(at)), is_new)
            for content, (scene, at, is_new) in zip(request.contents, receipts, strict=True)
        ]

    def _record(self, request: BindRequest, content: Content, scene: str, at: datetime) -> Record:
        is_suspended = scene in self.suspended
        return Record(scene, State.BOUND, request.pool, content.bound(at), at, None, is_suspended)


def taken_unnamed(name: str) -> ExternalIdTaken:
    """For a caller that is limited to a tag, which the code may lack."""
    return ExternalIdTaken.about(name, _("Another code in this pool has this external id."))


def _taken(name: str, scene: str, earlier_items: Sequence[Bound]) -> ExternalIdTaken:
    if any(is_new and record.scene == scene for record, is_new in earlier_items):
        # That scene stays in stock, and so a secret.
        return ExternalIdTaken.about(name, _("An earlier item has it too."))
    detail = _("It names the code %s, which has other content or has expired.") % scene
    return ExternalIdTaken.about(name, detail, scene=scene)
