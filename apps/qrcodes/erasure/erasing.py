"""Voiding a code and deleting its content. Its row stays, so its scene is never used again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta

from django.db.models import Sum

from apps.core import clock
from apps.core.cache import changes
from apps.core.tables import Table, retried
from apps.qrcodes.codes import editing, writing
from apps.qrcodes.codes.content import Record
from apps.qrcodes.erasure import copies
from apps.qrcodes.models import (
    Action,
    Binding,
    Code,
    CodeEvent,
    CodeName,
    CodeTag,
    Leftover,
    OldPrint,
    PageTally,
    Pool,
    Redemption,
    State,
    UserScan,
)
from apps.qrcodes.scanning import subjects
from apps.qrcodes.stock import IN_STOCK
from apps.visits import folding, forgetting
from apps.visits.ranking import group_of_tag

# Every model with a code's key is here, or is dealt with below. A test checks that.
DELETED = (Binding, CodeName, CodeTag, Leftover, Redemption, UserScan)
# Between the void and the bind of one replacement, with room to spare.
_REPLACING = timedelta(minutes=5)


def erase_code(*, record: Record, actor: str) -> None:
    """With the lost prints that it replaced, which hold the same. Twice changes nothing."""
    table = record.pool.table
    scenes = _erase_with_forerunners(table, record.scene, actor)
    table.on_commit(lambda: copies.remove_recent(table, scenes))


def erase_locked(table: Table, codes: Sequence[Code], actor: str) -> None:
    """In a transaction that took the folding lock, and then those of the codes."""
    if not (codes := [code for code in codes if not code.erased_at]):
        return
    ids = [code.pk for code in codes]
    pools = Pool.objects.in_bulk({code.pool_id for code in codes})
    tags, pages = _ever_held(table, codes)
    for code in codes:
        if hasattr(code, "binding"):  # so that the void's event has nothing to take back
            code.binding.external_id, code.binding.tags = None, []
    editing.void_locked(table, [code for code in codes if code.state != State.VOID], actor, {})
    now = clock.now()
    for model in DELETED:
        model._default_manager.using(table.alias).filter(code_id__in=ids).only("pk").delete()
    history = CodeEvent.objects.using(table.alias).filter(code_id__in=ids)
    history.filter(action__in=[Action.BIND, Action.REBIND]).update(details={})
    for paper in OldPrint.objects.using(table.alias).filter(pk__in=ids):
        paper.scene = OldPrint.masked(paper.scene)
        paper.save(update_fields=["scene"])
    _forget_pages(table, pages)
    for pool in pools.values():
        _forget_counts(pool, {c.scene: tags[c.pk] for c in codes if c.pool_id == pool.pk})
    Code.objects.using(table.alias).filter(pk__in=ids).update(erased_at=now)
    events = [
        writing.Event(code.pk, Action.ERASE, actor, {}, told, code.scene, None)
        for code in codes
        for told in [None if code.state in IN_STOCK else pools.get(code.pool_id)]
    ]
    writing.add_events(table, events, at=now)
    writing.add_leftovers(table, Leftover.COPIES, codes)
    changes.publish(table, [*(code.scene for code in codes), changes.ERASURE])


@retried
def _erase_with_forerunners(table: Table, scene: str, actor: str) -> list[str]:
    with table.atomic():
        folding.lock(table)
        codes = editing.lock_codes(table, [scene])
        while earlier := _replaced_by(table, codes[-1]):
            codes += editing.lock_codes(table, earlier)
        erase_locked(table, codes, actor)
    return [code.scene for code in codes]


def _replaced_by(table: Table, code: Code) -> list[str]:
    """Among those that were voided as it was bound, since `replaced_by` has no index."""
    if not hasattr(code, "binding"):
        return []
    at = code.binding.bound_at
    voided = Leftover.objects.using(table.alias).filter(
        kind=Leftover.CONTENT, pool_id=code.pool_id, since__range=(at - _REPLACING, at + _REPLACING)
    )
    replaced = voided.filter(code__binding__replaced_by=code.scene)
    return list(replaced.values_list("code__scene", flat=True))


def _ever_held(
    table: Table, codes: Sequence[Code]
) -> tuple[defaultdict[int, set[str]], set[tuple[int, str]]]:
    """Each code's tags, and their pools' pages, as far back as history is kept."""
    pool_ids = {code.pk: code.pool_id for code in codes}
    history = CodeEvent.objects.using(table.alias).filter(code_id__in=pool_ids)
    held = [(code.pk, vars(code.binding)) for code in codes if hasattr(code, "binding")]
    held += history.values_list("code_id", "details")
    tags = defaultdict(set)
    for pk, values in held:
        tags[pk].update(values.get("tags", ()))
    return tags, {(pool_ids[pk], values["page"]) for pk, values in held if "page" in values}


def _forget_pages(table: Table, pages: Iterable[tuple[int, str]]) -> None:
    """The tallies of those that no bound code of the pool has."""
    for pool_id, page in sorted(pages):
        shards = PageTally.objects.using(table.alias).filter(pool_id=pool_id, page=page)
        if shards.aggregate(left=Sum("count"))["left"] == 0:
            counts = dict(shards.select_for_update().values_list("shard", "count"))
            if not sum(counts.values()):
                shards.filter(shard__in=counts).delete()


def _forget_counts(pool: Pool, tags: dict[str, set[str]]) -> None:
    """Of these scenes, and of the tags that only they had. The pool's totals stay."""
    table, whole = pool.table, subjects.of_pool(pool.pk)
    counted = {subjects.of_code(s): subjects.all_of(s, pool.pk, pool.app_id, tags[s]) for s in tags}
    for rule in forgetting.named_rules(table, counted):
        forgetting.unname(table, rule, counted[rule.subject][1:])
    forgetting.forget(table, counted, whole)
    unused = [subjects.of_tag(pool.app_id, t) for t in _unused(pool, set().union(*tags.values()))]
    forgetting.forget(table, unused, group_of_tag(subjects.of_tag(pool.app_id, "")))


def _unused(pool: Pool, tags: Collection[str]) -> list[str]:
    pool_ids = list(Pool.objects.filter(app_id=pool.app_id).values_list("pk", flat=True))
    tagged = CodeTag.objects.using(pool.table.alias).filter(pool_id__in=pool_ids)
    return [tag for tag in tags if not tagged.filter(tag=tag).exists()]
