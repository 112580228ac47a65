"""One call for one image, and what follows from its outcome."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from apps.qrcodes.images.storing import save_image
from apps.qrcodes.refill import leases
from apps.qrcodes.refill.leases import Lease
from apps.qrcodes.refill.needs import Need
from apps.wechat import calls, errors
from apps.wechat.client import fetch_code_image
from apps.wechat.images import Image
from apps.wechat.pacer import Slot, SlotMissed
from apps.wechat.pauses import Pausable

logger = logging.getLogger(__name__)

# So many passing failures with no success between them are no longer passing.
FAILURES_TO_PAUSE = 20
MAX_BACK_OFF_SECONDS = 15
# After so many rounds in which every call missed its slot, refill has stalled.
LATE_ROUNDS_TO_PAUSE = 5

_failures_in_a_row: Counter[int] = Counter()
_late_rounds: Counter[int] = Counter()


@dataclass(slots=True)
class Fetch:
    need: Need
    lease: Lease
    slot: Slot
    # The paused pool or mini program for which this call is the trial.
    on_trial: Sequence[Pausable] = ()
    # At the end one of these is set, or neither if nothing was sent.
    image_format: str = ""
    error: errors.WeChatError | None = None
    is_called_off: bool = False
    is_late: bool = False

    @property
    def is_worth_keeping(self) -> bool:
        """Whether to settle it again, once a database is back: its image is stored and leased."""
        return bool(self.image_format) and time.monotonic() < self.slot.opens + leases.LEASE_SECONDS

    def run(self) -> None:
        """Never raises. Needs no transaction and, but for a new token, no database."""
        generation = self.need.generation
        try:
            self.slot.wait()
            if not self.is_called_off:
                request = generation.request_for(self.lease.scene)
                self._store(fetch_code_image(self.need.pool.app, request, self.slot))
        except SlotMissed:
            self.is_late = True
        except errors.RequestRefused as error:
            self.error = error.about(generation.page)
        except errors.WeChatError as error:
            self.error = error
        except Exception as error:
            logger.exception("Fetching a code for %s failed", self.need.pool)
            self.error = errors.Busy("internal", type(error).__name__)

    def _store(self, image: Image) -> None:
        try:
            save_image(self.lease.scene, image)
        except Exception as error:  # each storage has errors of its own, and some quote keys
            detail = getattr(error, "strerror", "") or type(error).__name__
            raise errors.Busy("storage", detail) from None
        self.image_format = image.format


def settle(fetches: Sequence[Fetch]) -> bool:
    """Record how these calls of one mini program ended. Returns whether anything was paused."""
    stored, failed = defaultdict(list), defaultdict(list)
    to_pause: dict[Pausable, errors.WeChatError] = {}
    on_trial = {paused for fetch in fetches for paused in fetch.on_trial}
    for fetch in fetches:
        at_fault = _judge(fetch)
        for paused in fetch.on_trial:
            _end_trial(paused, fetch, at_fault)
        fetch.on_trial = ()  # settled again, it must not end a later pause
        if at_fault and fetch.error:
            to_pause[at_fault] = fetch.error
        if fetch.image_format:
            stored[fetch.lease.stock].append((fetch.lease, fetch.image_format))
        else:
            failed[fetch.lease.stock].append((fetch.lease, 0.0 if at_fault else _back_off(fetch)))
    if _has_stalled(fetches):
        to_pause[fetches[0].need.pool.app] = errors.Busy("slow_database", "no call was on time")
    for at_fault, error in to_pause.items():
        if at_fault not in on_trial:  # that is paused still, or was resumed meanwhile
            at_fault.pause(error)
    for stock, images in stored.items():
        leases.finish(stock, images)
    for stock, delays in failed.items():
        leases.give_back(stock, delays)
    made = [fetch for fetch in fetches if fetch.image_format or fetch.error]
    calls.record(fetches[0].need.pool.app_id, [(each.need.pool.pk, each.error) for each in made])
    return bool(to_pause)


def _has_stalled(fetches: Sequence[Fetch]) -> bool:
    app_id = fetches[0].need.pool.app_id
    _late_rounds[app_id] = _late_rounds[app_id] + 1 if all(each.is_late for each in fetches) else 0
    return _late_rounds[app_id] >= LATE_ROUNDS_TO_PAUSE


def _judge(fetch: Fetch) -> Pausable | None:
    """What this outcome should pause, if anything."""
    pool, error = fetch.need.pool, fetch.error
    if fetch.image_format:
        _failures_in_a_row[pool.app_id] = 0
    if not error:
        return None
    if isinstance(error, errors.RequestRefused):
        return fetch.need.pausable
    if isinstance(error, errors.Busy) and pool.app not in fetch.on_trial:
        _failures_in_a_row[pool.app_id] += 1
        if _failures_in_a_row[pool.app_id] == 1:
            logger.warning("A code for %s will be fetched again: %s", pool, error)
        if _failures_in_a_row[pool.app_id] < FAILURES_TO_PAUSE:
            return None
    return pool.app


def _end_trial(paused: Pausable, fetch: Fetch, at_fault: Pausable | None) -> None:
    # If WeChat read the request and refused only that, the mini program itself is well.
    is_read = isinstance(fetch.error, errors.RequestRefused)
    if fetch.image_format or (is_read and paused != at_fault):
        paused.resume()
        logger.info("Refill for %s goes on", paused)
    elif not fetch.error:
        paused.give_back_trial()
    elif paused == at_fault:
        paused.prolong(fetch.error)


def _back_off(fetch: Fetch) -> float:
    if not fetch.error:
        return 0.0  # nothing was sent
    return min(0.25 * 2.0 ** min(fetch.lease.number, 10), MAX_BACK_OFF_SECONDS)
