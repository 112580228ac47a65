"""Running scenebroker's parts as child processes."""

import gc
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

logger = logging.getLogger(__name__)

# Holds the supervisor's process id, for its children.
SUPERVISED = "SCENEBROKER_SUPERVISED"
POLL_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 8.0
STOP_SECONDS = 30.0
OPEN_FILES = 8192


class _Child:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._backoff = 0.0
        self._restart_at: float | None = None
        self._start()

    def keep_running(self) -> None:
        """One that keeps ending soon after its start is started less and less often."""
        if (status := self.process.poll()) is None:
            return
        now = time.monotonic()
        if self._restart_at is None:
            is_flapping = now - self._started_at < MAX_BACKOFF_SECONDS
            doubled = min(max(2 * self._backoff, 0.5), MAX_BACKOFF_SECONDS)
            self._backoff = doubled if is_flapping else 0
            self._restart_at = now + self._backoff
            logger.warning("%s ended with status %d; starting it again", self._command[0], status)
        elif now >= self._restart_at:
            self._start()

    def _start(self) -> None:
        environment = os.environ | {SUPERVISED: str(os.getpid())}
        arguments = [sys.executable, sys.argv[0], *self._command]
        self.process = subprocess.Popen(arguments, env=environment)
        self._started_at = time.monotonic()
        self._restart_at = None


def supervise(commands: Sequence[Sequence[str]]) -> None:
    """Keep each scenebroker command running, until SIGTERM or SIGINT."""
    signals: list[int] = []  # not an Event, whose lock the interrupted code may be holding
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    children = [_Child(command) for command in commands]
    try:
        while not signals:
            for child in children:
                child.keep_running()
            time.sleep(POLL_SECONDS)
    finally:
        _stop([child.process for child in children])


def end_with_parent(parent: int | None = None) -> None:
    """Stop when the parent dies, so that after a `kill -9` no orphan holds the port.

    Give its id where it may have died already, while this process was starting.
    """
    parent = parent or os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


def allow_many_connections() -> None:
    """The usual soft limit of 1,024 open files is less than one slow spell puts in flight."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _stop(children: Sequence[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def calm_the_collector() -> None:
    """Call once all is loaded. That lives for ever, and need not be walked again and again."""
    gc.freeze()
    gc.set_threshold(20_000)  # above a batch of rows or a second's visits, which die young
