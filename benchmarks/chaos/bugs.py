"""Planted bugs, to show that each check can fail. The product knows nothing of them."""

import functools
import itertools
import os
import pkgutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.apps import AppConfig
from django.db import Error as DatabaseError

from tests.support.network import BOTH

Function = Callable[..., Any]

_turns = itertools.count()
_memory: list[Any] = []


@dataclass(frozen=True)
class Bug:
    caught_by: str
    # For each `module:name`, what runs in its place. It is given the original first.
    patches: dict[str, Function] = field(default_factory=dict)
    mariadb_options: tuple[str, ...] = ()
    # The round that shows it, as the arguments of each `Fault`. Without one, crashes do.
    shown_by: tuple[tuple[Any, ...], ...] = ()


def _now_and_then_the_last(real: Function, *args: Any, **kwargs: Any) -> Any:
    _memory.append(real(*args, **kwargs))
    return _memory[-2 if _memory[1:] and next(_turns) % 5 == 0 else -1]


def _unknown_when_down(real: Function, resolver: Any, table: Any, scenes: Any) -> Any:
    try:
        return real(resolver, table, scenes)
    except DatabaseError:
        return [resolver.unknown] * len(scenes)


def _never_reconnect(real: Function, *args: Any) -> Any:
    if _memory:
        raise DatabaseError("The connection is gone.")
    try:
        return real(*args)
    except DatabaseError as error:
        _memory.append(error)
        raise


def _own_slots(real: Function, app: Any, count: int, priority: Any, *_: Any) -> Any:
    """Paces this process alone, as Celery's rate limit would."""
    from apps.wechat.pacer import Slot

    now = time.monotonic()
    opens = max([now, *_memory[-1:]])
    if opens > now + priority.value:
        return []
    spacing = 60 / app.calls_per_minute
    _memory.append(opens + 2 * spacing)
    return [Slot(opens + n * spacing, opens + 1) for n in range(2)]


def _first_image(real: Function, scene: str, image: Any) -> None:
    _memory.append(image)
    real(scene, _memory[0])


def _server_error(real: Function, *args: Any, **kwargs: Any) -> Any:
    from apps.core.problems import ServerError

    try:
        return real(*args, **kwargs)
    except DatabaseError:
        raise ServerError from None


def _drops_one(real: Function, **kwargs: Any) -> Any:
    """A page of the feed, whose cursor has passed an event that it does not hold."""
    page = real(**kwargs)
    if page.events[1:]:
        del page.events[0], page.steps[0]
    return page


def _now_and_then_a_test(real: Function, webhook: Any, door: Any, event: Any, **kwargs: Any) -> Any:
    lost = {**event, "type": "webhook.test"} if next(_turns) % 20 == 0 else event
    return real(webhook, door, lost, **kwargs)


def _wary_cache(real: Function, feed: Any) -> None:
    """Stops trusting the cache while a poll hangs."""
    feed.trusted_until = min(feed.trusted_until, feed.polled_at + 2)
    real(feed)


def _no_distance(real: Function, watchdog: Any) -> None:
    real(watchdog)
    watchdog.trip_seconds = 0


def _blind_retry(real: Function, requests: Any) -> Any:
    """Takes a lost reply to COMMIT for a rollback."""
    try:
        return real(requests)
    except DatabaseError:
        requests[0].stock.table.connection.close()
        for request in requests:
            request.idempotency_key = None
        return real(requests)


def _own_clock_on_the_web(real: Function, *args: Any, **kwargs: Any) -> None:
    if "serve" not in sys.argv:
        real(*args, **kwargs)


def _skew_known_once(real: Function, reading: float, **_: Any) -> None:
    """Adds to the node's own clock what that was behind at the start."""
    _memory.append(behind := _memory[0] if _memory else reading - time.time())
    real(time.time() + behind, asked=time.monotonic(), answered=time.monotonic())


def _empty_when_full(real: Function, storage: Any, name: str, content: Any) -> Any:
    try:
        return real(storage, name, content)
    except OSError:
        Path(storage.path(name)).touch()
        return name


_HOLE = (("table 0 link", "hole", 7),)
_APART = (("clock", "forward", 4, "worker 2"),)
_WATCHDOG = "apps.core.mysql.watchdog:Watchdog"
_BINDS = "apps.qrcodes.codes.binding:_Binds"
_READ = "apps.qrcodes.scanning.resolver:Resolver.read"
BUGS = {
    "lazy-commits": Bug(
        "nothing_lost",
        mariadb_options=(
            "innodb_flush_log_at_trx_commit = 0",
            "innodb_flush_log_at_timeout = 60",
            "innodb_stats_auto_recalc = 0",  # saving statistics flushes the log too
        ),
    ),
    "shared-scene": Bug("nothing_twice", {f"{_BINDS}.stage": _now_and_then_the_last}),
    "no-receipts": Bug("nothing_twice", {"apps.core.db.receipts:Receipts.add": lambda *_: None}),
    "mixed-replies": Bug(
        "right_answers", {"apps.qrcodes.scanning.answers:location_reply": _now_and_then_the_last}
    ),
    "404-when-down": Bug("right_answers", {_READ: _unknown_when_down}),
    "silent-changes": Bug("fresh_answers", {"apps.core.cache.changes:publish": lambda *_: None}),
    "uncounted-visits": Bug(
        "caps_hold", {"apps.links.redirecting.resolver:use_visit": lambda *_: True}
    ),
    "pacer-per-worker": Bug("pace_holds", {"apps.wechat.pacer:claim": _own_slots}),
    "mixed-images": Bug("right_images", {"apps.qrcodes.images.storing:save_image": _first_image}),
    "500-when-down": Bug(
        "clean_failures", {"apps.qrcodes.codes.binding:bind_group": _server_error}
    ),
    "skipped-events": Bug("feed_tells_all", {"apps.events.feed:read": _drops_one}),
    "lost-deliveries": Bug(
        "webhook_tells_all", {"apps.webhooks.sending:send": _now_and_then_a_test}
    ),
    "no-reconnect": Bug("recovers", {_READ: _never_reconnect}),
    "no-watchdog": Bug(
        "holes_are_answered", {f"{_WATCHDOG}._conclude": lambda *_, **__: None}, shown_by=_HOLE
    ),
    "wary-cache": Bug(
        "warm_scans_keep_speed", {"apps.core.cache.changes:Feed._read": _wary_cache}, shown_by=_HOLE
    ),
    "hasty-slots": Bug(
        "refill_goes_on",
        {f"{_WATCHDOG}._ping": _no_distance},
        shown_by=tuple((f"table {n} link", "delay", 12, "", BOTH, 0.1) for n in (0, 1)),
    ),
    "blind-retry": Bug(
        "nothing_twice",
        {"apps.qrcodes.codes.binding:bind_group": _blind_retry},
        shown_by=(("table 1 link", "cut", 3, "web 1"),),
    ),
    "own-clock": Bug(
        "expiry_holds", {"apps.core.clock:correct": _own_clock_on_the_web}, shown_by=_APART
    ),
    "beats-clock": Bug(
        "recovers",
        {"apps.core.jobs.scheduling:Celery.now": lambda *_: datetime.now(UTC)},
        shown_by=_APART,
    ),
    "skew-known-once": Bug(
        "expiry_holds",
        {"apps.core.clock:correct": _skew_known_once},
        shown_by=(("clock", "forward", 8, "web 1"),),
    ),
    "empty-images": Bug(
        "right_images",
        {"apps.core.storage.folders:DurableFileStorage._save": _empty_when_full},
        shown_by=(("disk", "fill", 3),),
    ),
}


def settings_for(names: Sequence[str]) -> dict[str, str]:
    settings = "benchmarks.chaos.planted_settings"
    return {"SCENEBROKER_SETTINGS": settings, "CHAOS_BUGS": " ".join(names)} if names else {}


class Planting(AppConfig):
    name = "benchmarks.chaos"

    def ready(self) -> None:
        planted = [BUGS[name].patches.items() for name in os.environ["CHAOS_BUGS"].split()]
        for target, replacement in itertools.chain(*planted):
            path, _, name = target.replace(":", ".").rpartition(".")
            owner = pkgutil.resolve_name(path)
            setattr(owner, name, _around(getattr(owner, name), replacement))


def _around(real: Function, replacement: Function) -> Function:
    return functools.wraps(real)(lambda *args, **kwargs: replacement(real, *args, **kwargs))
