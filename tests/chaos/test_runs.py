from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from benchmarks.chaos import checks, faults, running
from benchmarks.chaos.bugs import BUGS
from benchmarks.chaos.history import Kind
from benchmarks.chaos.report import report

SEED = 1


@pytest.fixture
def folder():
    """On a disk. In /dev/shm MariaDB maps its log, and a kill loses not even a lazy commit."""
    with TemporaryDirectory(prefix="scenebroker-", dir="/var/tmp") as name:
        yield Path(name)


@pytest.mark.production
@pytest.mark.extended
def test_a_short_run_keeps_every_promise(folder):
    history = running.run(folder, seed=SEED)
    print(report(history))
    assert checks.violations(history) == {}
    # A run in which nothing was done, or nothing went wrong, would pass too.
    assert sum(map(len, history.rounds)) == len(faults.CRASHES)
    done = Counter(each.kind for each in history.attempts if each.is_acknowledged)
    assert all(done[kind] for kind in (Kind.BIND, Kind.REBIND, Kind.REDEEM, Kind.SHORTEN))
    assert done[Kind.SCAN] > 100
    assert any(each.has_failed for each in history.attempts)


def test_each_check_has_a_planted_bug():
    assert {bug.caught_by for bug in BUGS.values()} == {check.__name__ for check in checks.CHECKS}


@pytest.mark.slow
@pytest.mark.production
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(folder, bug):
    history = running.run(folder, seed=SEED, planted=[bug], rounds=running.rounds_to_show([bug]))
    assert BUGS[bug].caught_by in checks.violations(history)


@pytest.mark.slow
@pytest.mark.production
def test_the_same_rounds_pass_without_a_bug(folder):
    history = running.run(folder, seed=SEED, rounds=running.rounds_to_show(BUGS))
    assert checks.violations(history) == {}
