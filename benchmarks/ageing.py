"""Periodic jobs with nothing due, and first pages, over 1,000,000 codes against 100,000."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Figure, Lab, Rounds

KINDS = {"job": "periodic jobs with nothing due", "dashboard": "dashboards", "list": "first pages"}
UNITS = ("ms", "rows read")
TIMES = 2


def run(lab: Lab) -> Iterator[Figure]:
    sites = {"small": lab.site(codes=lab.size(100_000)), "large": lab.large_site}
    for site in sites.values():
        site.call("benchmarks.harness.years:add_years")
    measure = "benchmarks.harness.years:measure_everything"
    turns = lab.take_turns(**{name: partial(s.call, measure, s.key) for name, s in sites.items()})
    few, many = (f"{len(site.scenes):,}" for site in sites.values())
    for kind, words in KINDS.items():
        for n, unit in enumerate(UNITS):
            small, large = (
                {name: Rounds(turn[kind][name][n] for turn in rounds) for name in rounds[0][kind]}
                for rounds in (turns["small"], turns["large"])
            )
            # The best round of each: other load only adds time.
            growth = {name: min(large[name].values) / min(small[name].values) for name in small}
            worst = max(growth, key=growth.__getitem__)
            over = sum(each > TIMES for each in growth.values())
            yield Figure(
                f"Worst of {len(growth)} {words}, {many} codes: `{worst}`",
                f"{large[worst]:,.1f} {unit}",
                f"{growth[worst]:.2f}× that of {few}" + (f"; {over} miss" if over else ""),
                f"≤ {TIMES}×",
                not over,
            )
