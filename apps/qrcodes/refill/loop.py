"""Refills one mini program: this thread takes leases and saves outcomes while many others call."""

import logging
import math
import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from typing import Self

from django.conf import settings
from django.db import Error as DatabaseError

from apps.core.tables import Table
from apps.core.threads import ContextThreads, alone, reconnecting, stopping
from apps.qrcodes.refill import leases
from apps.qrcodes.refill.fetching import Fetch, settle
from apps.qrcodes.refill.needs import Demand, Need
from apps.qrcodes.refill.waking import wake_refill
from apps.wechat import pacer

logger = logging.getLogger(__name__)

# A turn ends so that other mini programs get a turn at the worker's few task threads.
TURN_SECONDS = 60.0
ROUND_SECONDS = 0.1
# How long a stopping worker waits for its calls, before it leaves their codes to another.
GRACE_SECONDS = 2.0

# Leases are taken one after another in each table. Loops queue here, before their slots age.
_starting: defaultdict[Table, threading.Lock] = defaultdict(threading.Lock)


def refill(app_id: int) -> None:
    """Fetch until each pool has its target. Safe to run in any number of workers at once."""
    with RefillLoop(app_id) as loop:
        with alone(("refill", app_id)) as is_alone:
            is_unfinished = is_alone and loop.work()
        if is_unfinished and not stopping.is_set():
            # The next turn starts while this one's last calls come back.
            wake_refill(app_id, at_once=True)


class RefillLoop:
    def __init__(self, app_id: int) -> None:
        self._demand = Demand(app_id)
        self._threads = ContextThreads(settings.REFILL_THREADS, f"fetch-{app_id}")
        self._calls: dict[Future[None], Fetch] = {}
        self._turn = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        leaves_at = math.inf
        try:
            while self._calls and time.monotonic() < leaves_at:
                if stopping.is_set():
                    leaves_at = min(leaves_at, time.monotonic() + GRACE_SECONDS)
                    self._call_off()
                time.sleep(ROUND_SECONDS)
                self._collect()
            for fetch in self._calls.values():
                leases.give_back(fetch.lease.stock, [(fetch.lease, 0)])
        finally:
            self._threads.shutdown(wait=False)

    def work(self) -> bool:
        """Returns whether there is more to do."""
        ends_at = time.monotonic() + TURN_SECONDS
        while time.monotonic() < ends_at and not stopping.is_set():
            next_round = time.monotonic() + ROUND_SECONDS
            self._collect()
            if not self._dispatch() and not self._calls:
                return False
            time.sleep(max(0.0, next_round - time.monotonic()))
        return True

    def _dispatch(self) -> bool:
        """Start calls for each pool in turn while there are slots. Returns whether any is short."""
        needs = self._demand.needs()
        is_any_short = False
        for _ in needs:
            need = needs[self._turn % len(needs)]
            idle = settings.REFILL_THREADS - len(self._calls)
            count = self._demand.wanted(need, limit=max(idle, 1))
            is_any_short |= count > 0
            if count and not (idle and self._start(need, count)) and not _can_wait(need):
                break  # it keeps its turn
            self._turn += 1
        return is_any_short

    def _start(self, need: Need, count: int) -> bool:
        paused, app, table = need.pauses, need.pool.app, need.pool.table
        with _starting[table]:
            slots = pacer.claim(app, 1 if paused else count, need.priority, table)
            if not slots or not all(each.claim_trial() for each in paused):
                return False
            taken = leases.take(need.stock, len(slots), target=need.target)
            if taken and slots[0].is_closing:
                # Else a worker that is always this slow would never make a call.
                slots = pacer.claim(app, len(taken), need.priority, table) or slots
            for lease, slot in zip(taken, slots, strict=False):
                fetch = Fetch(need, lease, slot, on_trial=paused)
                self._calls[self._threads.submit(fetch.run)] = fetch
        return True

    def _collect(self) -> None:
        ended: defaultdict[Table, dict[Future[None], Fetch]] = defaultdict(dict)
        for call in [call for call in self._calls if call.done()]:
            fetch = self._calls.pop(call)
            ended[fetch.lease.stock.table][call] = fetch
        for fetches in ended.values():
            try:
                with reconnecting():
                    if settle(list(fetches.values())):
                        self._call_off()
            except DatabaseError as error:
                kept = {call: fetch for call, fetch in fetches.items() if fetch.is_worth_keeping}
                self._calls |= kept
                if lost := len(fetches) - len(kept):
                    logger.warning("%d calls to WeChat were not recorded: %s", lost, error)

    def _call_off(self) -> None:
        for fetch in self._calls.values():
            fetch.is_called_off = True


def _can_wait(need: Need) -> bool:
    return need.priority is pacer.Priority.BULK
