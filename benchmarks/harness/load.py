"""Load from wrk. Every request is answered before a run ends, and every reply is kept."""

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness.report import Rounds

SCRIPT = Path(__file__).with_suffix(".lua")
PATIENCE_SECONDS = 300  # the burst's baseline alone needs about two minutes


class Reply(NamedTuple):
    status: int
    location: str
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Run:
    replies: Counter[Reply]
    seconds: float
    p50_ms: float
    p99_ms: float
    cpu_seconds: Counter[str] = field(default_factory=Counter)  # of each kind of server

    @property
    def count(self) -> int:
        return self.replies.total()

    @property
    def rate(self) -> float:
        return self.count / self.seconds

    @property
    def statuses(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for reply, count in self.replies.items():
            counts[reply.status] += count
        return counts

    def expect(self, *statuses: int) -> "Run":
        wrong = [reply for reply in self.replies if reply.status not in statuses]
        check(not wrong, f"{wrong[:1]}, among {dict(self.statuses)}")
        return self


class Runs(list[Run]):
    """The rounds of one contender."""

    @property
    def rate(self) -> Rounds:
        return Rounds(run.rate for run in self)

    @property
    def p99_ms(self) -> Rounds:
        return Rounds(run.p99_ms for run in self)

    def cpu_ms(self, *servers: str) -> Rounds:
        """For each request."""
        return Rounds(1000 * sum(run.cpu_seconds[s] for s in servers) / run.count for run in self)

    def __str__(self) -> str:
        return f"{self.rate:,.0f} a second, p99 {self.p99_ms:,.0f} ms"


def check(is_right: object, what: str) -> None:
    """A figure for wrong replies is worth nothing, so this ends the run."""
    if not is_right:
        raise AssertionError(f"Wrong result: {what}")


def request(path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> bytes:
    """A GET, or with `body` a POST of JSON."""
    fields = {"Host": "127.0.0.1", **(headers or {})}
    content = "" if body is None else json.dumps(body)
    if content:
        fields |= {"Content-Type": "application/json", "Content-Length": str(len(content))}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\n{head}\r\n{content}".encode()


def load(
    url: str,
    requests: Iterable[bytes],
    *,
    clients: int = 32,
    seconds: float = 0,
    rate: float = 0,
    meet: Callable[[], object] = lambda: None,
) -> Run:
    """Send each request once or, given `seconds`, go round them. `rate` caps them a second.

    Loads that run at once `meet` before and after, so that none is timed while another is prepared.
    """
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "requests"), Path(folder, "replies")
        asked.write_bytes(b"\0".join(requests))
        patience = f"{seconds + PATIENCE_SECONDS:.0f}s"
        options = ["-t1", f"-c{clients}", f"-d{patience}", "--timeout=30s", f"-s{SCRIPT}"]
        command = ["wrk", *options, url, "--", str(asked), str(answered), str(seconds), str(rate)]
        meet()
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        meet()
        check(answered.exists(), f"some requests had no reply\n{printed}")
        elapsed, *fields = answered.read_bytes().split(b"\0")
    replies = {
        Reply(int(status), location.decode(), body): int(count)
        for count, status, location, body in zip(*[iter(fields)] * 4, strict=True)
    }
    p50, p99 = map(float, printed.splitlines()[-1].split())
    return Run(Counter(replies), float(elapsed), p50, p99)
