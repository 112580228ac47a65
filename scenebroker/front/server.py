"""granian, as scenebroker runs it."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import django
from django.core.management import CommandError
from django.db import connections
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from scenebroker.processes import calm_the_collector, end_with_parent

MAX_CONNECTIONS = 8192
DRAIN_SECONDS = 15
# For a request's line and headers. The time also ends a connection that is idle.
HEAD_SECONDS = 10
HEAD_BYTES = 32 * 1024


def serve(make_app: Callable[[], Any], *, host: str, port: int, workers: int) -> None:
    """Run until stopped. Each worker process calls `make_app`."""
    check_port(host, port)
    connections.close_all()  # or the workers would inherit them
    server = Granian(
        "scenebroker",
        address=socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][4][0],  # type: ignore[arg-type]
        port=port,
        interface=Interfaces.RSGI,
        workers=workers,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(HEAD_SECONDS * 1000, max_buffer_size=HEAD_BYTES),
        websockets=False,
        backlog=MAX_CONNECTIONS,
        backpressure=MAX_CONNECTIONS,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=DRAIN_SECONDS,
        log_level=LogLevels.warning,
        log_dictconfig={"loggers": {"_granian": {"propagate": True}}},  # in our format
    )
    server.serve(target_loader=partial(_load, make_app), wrap_loader=False)


def check_port(host: str, port: int) -> None:
    """granian would share a port that another granian has, and answer half of its requests."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port} ({error}). Try --port.") from None


def make_front() -> Any:
    django.setup()  # a worker that is spawned, as on macOS, starts from nothing
    from scenebroker.front.app import Front

    return Front()


def _load(make_app: Callable[[], Any]) -> Any:
    end_with_parent()
    _let_threads_finish()
    app = make_app()
    calm_the_collector()
    return app


def _let_threads_finish() -> None:
    """granian's thread and the event loop wake each other for each request, and Linux would switch
    at once. Under this policy each first ends what it has, and a busy core serves a third more.
    """
    with suppress(AttributeError, OSError):  # another system, or a sandbox that forbids it
        if os.sched_getscheduler(0) == os.SCHED_OTHER:  # an operator's choice stands
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
