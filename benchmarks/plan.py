"""The planned load, or the share of it that holds: reads and writes at once, at fixed rates.

Reads are half scans and half redirects, and writes half binds and half new links.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier
from typing import Any

from benchmarks.harness import Figure, Lab, Rounds, Run, Runs, Site, figures, sample
from benchmarks.harness.load import PATIENCE_SECONDS
from benchmarks.writes import CLIENTS, WARM_UP, WORKERS

READS, WRITES = 11_600, 1_160  # a second
P99_MS = 60
# The shares that are tried: from 3% to the whole plan, each 12% above the last.
SHARES = [2 ** (n / 6) for n in range(-30, 1)]
FIRST_SHARE = 0.125
SECONDS = 10  # of one step, which so has a fold of its counts in it
MAX_STEPS = 4  # a search uses less stock than so many steps at the whole plan
# There are enough clients to keep the rate while replies take so long.
READ_SECONDS, WRITE_SECONDS = 0.05, 0.25
SLOWEST = 0.95  # of the offered rate


def run(lab: Lab) -> Iterator[Figure]:
    def prepare(site: Site) -> None:
        site.seed(stock=WARM_UP + round(lab.rounds * MAX_STEPS * SECONDS * WRITES / 2))
        web = site.web(WORKERS)
        scenes, links = sample.warm_scenes(site), sample.warm_links(site)
        sample.bind(site, web, WARM_UP, clients=CLIENTS).expect(201)
        sample.make_links(site, web, WARM_UP, clients=CLIENTS).expect(201)
        # Each key reaches each process, or at least Redis.
        sample.scan_and_count(site, scenes * 3)
        sample.visit_and_count(site, links * 3)

    lab.for_both(prepare)
    searches = {site: _Search(site) for site in lab.versions.values()}
    found = lab.take_turns(**lab.each_version(lambda site: searches[site].highest_share()))
    tree, release = Rounds(found["tree"]), Rounds(found["release"])
    times = f"{tree / release:.2f×} " if all(release.values) else ""
    yield Figure(
        f"Share of {READS:,} reads and {WRITES:,} writes a second that holds",
        f"{tree:.0%}",
        f"{times}*release*, {release:.0%}",
        "≥ 2×, or 100%",
        tree.median > 0 and tree.median >= min(1, 2 * release.median),
    )
    first = {name: searches[site].first_step for name, site in lab.versions.items()}
    yield figures.cpu(first, f"… CPU for each request, at {FIRST_SHARE:.0%}")


class _Search:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._start, self._stride = SHARES.index(FIRST_SHARE), 4
        self.first_step = Runs()

    def highest_share(self) -> float:
        """Later rounds begin at the last one's result, and so mostly take two steps."""
        best = last_true(self._holds, len(SHARES), self._start, self._stride)
        self._start, self._stride = max(best, 0), 1
        return SHARES[best] if best >= 0 else 0

    def _holds(self, index: int) -> bool:
        site = self._site
        read_rate, write_rate = SHARES[index] * READS / 2, SHARES[index] * WRITES / 2
        reading: dict[str, Any] = {
            "rate": read_rate,
            "clients": math.ceil(read_rate * READ_SECONDS),
        }
        writing: dict[str, Any] = {
            "rate": write_rate,
            "clients": math.ceil(write_rate * WRITE_SECONDS),
        }
        meeting = {"meet": partial(Barrier(4).wait, SECONDS + PATIENCE_SECONDS)}
        reading, writing = reading | meeting, writing | meeting
        count = round(write_rate * SECONDS)
        counts = [sample.counted(site), sample.counted(site, sample.LINK_STATS)]
        before = site.cpu_seconds()
        with ThreadPoolExecutor(4) as threads:
            started = [
                threads.submit(sample.scan, site.server, site.scenes, seconds=SECONDS, **reading),
                threads.submit(sample.visit, site.server, site.links, seconds=SECONDS, **reading),
                threads.submit(sample.bind, site, site.server, count, **writing),
                threads.submit(sample.make_links, site, site.server, count, **writing),
            ]
        scans, visits, *writes = runs = [each.result() for each in started]
        sample.wait_until_counted(site, counts[0] + scans.count)
        sample.wait_until_counted(site, counts[1] + visits.count, sample.LINK_STATS)
        if not self.first_step:
            replies = sum((each.replies for each in runs), start=Counter())
            self.first_step.append(Run(replies, SECONDS, 0, 0, site.cpu_seconds() - before))

        refused = sum(each.expect(201, 429, 503).count - each.statuses[201] for each in writes)
        p99_ms = max(each.p99_ms for each in writes)
        kept = min(scans.rate, visits.rate) / read_rate, min(w.rate for w in writes) / write_rate
        print(
            f"{site.folder.name} at {SHARES[index]:.0%}: writes' p99 {p99_ms:,.0f} ms, "
            f"{refused} refused, {min(kept):.0%} of the rate kept",
            file=sys.stderr,
        )
        return not refused and p99_ms < P99_MS and min(kept) >= SLOWEST


def last_true(holds: Callable[[int], bool], size: int, start: int, stride: int) -> int:
    """The last index that holds, or -1: doubling strides away from `start`, then halving."""
    low, high, index = -1, size, start
    while high - low > 1:
        if holds(index):
            low = index
        else:
            high = index
        if high == size:
            index = min(low + stride, size - 1)
        elif low == -1:
            index = max(high - stride, 0)
        else:
            index = (low + high) // 2
        stride *= 2
    return low
