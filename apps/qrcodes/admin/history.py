from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib import admin
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from unfold.decorators import display
from unfold.paginator import InfinitePaginator

from apps.access.admin import ServiceAdmin, history
from apps.access.tags import NO_LIMITS, Limits
from apps.access.templatetags.actors import who
from apps.qrcodes.codes import selectors
from apps.qrcodes.codes.content import Record
from apps.qrcodes.models import (
    Action,
    Binding,
    CodeEvent,
    ControlEvent,
    EntryRule,
    EnvVersion,
    Generation,
    PageAlias,
    Pool,
    Schedule,
    SuspendedTag,
)

_SNAPSHOTS = (Action.BIND, Action.REBIND)
_CODE_LABELS = history.labels_of(Binding) | {"track": _("track scans")}
_LABELS = {
    **history.labels_of(EntryRule, Pool, Generation, PageAlias, Schedule, SuspendedTag),
    "threshold": _("flip by itself at this stock"),
    "reason": _("reason"),
}


@admin.register(ControlEvent)
class ControlEventAdmin(ServiceAdmin):
    menu_icon = "history"
    forbidden = ["add", "change", "delete"]
    list_display = ["at", "action", "app", "pool_name", "by", "changes"]
    list_display_links = None
    list_filter = ["app", "action"]
    list_select_related = ["app", "pool"]
    ordering = ["-pk"]
    sortable_by = ()
    paginator = InfinitePaginator

    def get_urls(self) -> list[URLPattern]:
        return [self.list_route()]

    @display(description=_("pool"))
    def pool_name(self, event: ControlEvent) -> str:
        return event.pool.name if event.pool else ""

    @display(description=_("who"))
    def by(self, event: ControlEvent) -> str:
        return who(event.actor)

    @display(description=_("details"))
    def changes(self, event: ControlEvent) -> str:
        return describe(event.details)


def describe(details: Mapping[str, Any]) -> str:
    if version := details.get("env_version"):
        details = {**details, "env_version": _named(version)}
    return history.describe(details, _LABELS)


def _named(version: Any) -> Any:
    if isinstance(version, dict):  # a change
        return {end: _named(each) for end, each in version.items()}
    return str(dict(EnvVersion.choices).get(version, version))


def describe_events(
    record: Record, events: Sequence[CodeEvent], *, sees_private: bool, limits: Limits = NO_LIMITS
) -> list[tuple[CodeEvent, str]]:
    """A bind or rebind stores all that the code held, so each is compared with the one before.

    `events` follow one another, newest first.
    """
    if not events:
        return []
    earlier = selectors.history_of(record, limits).filter(pk__lt=events[-1].pk)
    last = earlier.filter(action__in=_SNAPSHOTS).last()
    held, described = last.details if last else {}, []
    for event in reversed(events):
        is_snapshot = event.action in _SNAPSHOTS and not record.erased_at
        before, after = dict(held) if is_snapshot else {}, dict(event.details)
        if not sees_private and repr(after.pop("private", {})) != repr(before.pop("private", {})):
            after["private"] = _("(hidden)")
        changes = history.compare(before, after, _CODE_LABELS)
        described.append((event, changes or (str(_("No change.")) if is_snapshot else "")))
        held = event.details if is_snapshot else held
    return described[::-1]
