"""Single binds and new links. Those that arrive together share one thread and one commit.

Each goes through its DRF view's own authentication, validation and service. What it is spared is
a thread of its own, Django's handler and DRF's response.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, Self
from wsgiref.types import WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import close_old_connections
from django.urls import ResolverMatch
from django.utils import translation

from apps.core.api.errors import as_problem
from apps.core.api.grouping import GroupedPost
from apps.core.http.languages import language_for
from apps.core.http.replies import Reply
from apps.core.telemetry import middleware as telemetry
from apps.core.telemetry.logs import request_id
from scenebroker.front.admission import Overloaded

PATHS = ("/v1/codes", "/v1/links")
MAX_GROUP = 64
# After a shared commit, the next waits so long at most for as many requests again.
GATHER_SECONDS = 0.01
# A group that takes longer, as on a table that hangs, holds up no later one.
SLOW_SECONDS = 0.1

_LANGUAGE = attrgetter("language")


class Post:
    """One request on its way through its view. Left without a reply, it is Django's to answer."""

    def __init__(self, match: ResolverMatch, environ: WSGIEnvironment) -> None:
        self.view: GroupedPost[Any, Any] = match.func.cls()  # type: ignore[attr-defined]
        self.id = telemetry.id_for(environ)
        self.language = language_for(environ.get("HTTP_ACCEPT_LANGUAGE"))
        self.prepared: Any = None
        self.reply: Reply | None = None
        self._match, self._environ, self._started = match, environ, time.perf_counter()

    def receive(self) -> None:
        self.view.args, self.view.kwargs = (), {}
        self.view.request = self.view.initialize_request(WSGIRequest(self._environ))
        # It holds the request and the view. Freeing those cycles would pause the whole process.
        self.view.request.parser_context = {}

    def authorize(self) -> None:
        self.view.initial(self.view.request)

    def validate(self) -> None:
        self.view.body  # noqa: B018

    def prepare(self) -> None:
        if not self.view.has_to_wait():
            self.prepared = self.view.prepare()

    def take(self, step: Callable[[Self], None]) -> None:
        request_id.set(self.id)
        try:
            step(self)
        except Exception as error:
            self.finish(error)

    def finish(self, outcome: Any) -> None:
        if isinstance(outcome, self.view.worth_waiting):
            return
        request_id.set(self.id)
        reply, route = self._reply_to(outcome), telemetry.route_of(self._match)
        telemetry.record("POST", route, reply.status, time.perf_counter() - self._started)
        self.reply = Reply(reply.status, [*reply.headers, ("x-request-id", self.id)], reply.body)

    def _reply_to(self, outcome: Any) -> Reply:
        if isinstance(outcome, Exception):
            with translation.override(self.language):
                return Reply.of_problem(as_problem(outcome))
        try:
            return self.view.respond(outcome)
        except Exception as error:  # the others in its commit must still learn their scenes
            return self._reply_to(error)


def start(posts: Sequence[Post]) -> list[list[Post]]:
    """Returns the groups that are still to be committed: each needs a thread, if they are many."""
    groups: defaultdict[Hashable, list[Post]] = defaultdict(list)
    with _request_cycle():
        for language, alike in groupby(sorted(posts, key=_LANGUAGE), _LANGUAGE):
            with translation.override(language):
                _prepare(list(alike))
        for post in posts:
            if post.prepared:
                groups[post.view.group_of(post.prepared)].append(post)
        if len(groups) == 1:
            _commit(groups.popitem()[1])
    return list(groups.values())


def _prepare(posts: Sequence[Post]) -> None:
    """Each step for all before the next: the CPU's caches then save a quarter of the time."""
    for step in (Post.receive, Post.authorize, Post.validate, Post.prepare):
        for post in posts:
            if not post.reply:
                post.take(step)


def commit(posts: Sequence[Post]) -> None:
    with _request_cycle():
        _commit(posts)


def _commit(posts: Sequence[Post]) -> None:
    request_id.set(posts[0].id)
    try:
        outcomes = posts[0].view.write([post.prepared for post in posts])
    except Exception as error:
        outcomes = [error] * len(posts)
    for post, outcome in zip(posts, outcomes, strict=True):
        post.finish(outcome)


@contextmanager
def _request_cycle() -> Iterator[None]:
    translation.deactivate()  # this thread may last have served an admin page in Chinese
    close_old_connections()
    token = request_id.set("")  # each step sets its own
    try:
        yield
    finally:
        request_id.reset(token)
        close_old_connections()


class Writes:
    """The POSTs to one route, on the event loop. `in_thread` may refuse with a Problem."""

    def __init__(
        self, match: ResolverMatch, in_thread: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> None:
        self._match, self._in_thread = match, in_thread
        self._waiting: list[Post] = []
        self._unanswered: dict[Post, asyncio.Future[Reply | None]] = {}
        self._expected = 0
        self._is_gathered = asyncio.Event()
        self._is_leading = False
        self._tasks: set[asyncio.Task[None]] = set()  # the loop itself holds them only weakly

    def answer(self, environ: WSGIEnvironment) -> Awaitable[Reply | None]:
        if len(self._unanswered) >= settings.WEB_QUEUE + settings.WEB_THREADS:
            raise Overloaded
        post = Post(self._match, environ)
        future = self._unanswered[post] = asyncio.get_running_loop().create_future()
        self._waiting.append(post)
        if not self._is_leading:
            self._is_leading = True
            self._spawn(self._lead())
        elif len(self._waiting) >= self._expected:
            self._is_gathered.set()
        return future

    async def _lead(self) -> None:
        """One group after another, for as long as requests keep coming."""
        while posts := self._waiting[:MAX_GROUP]:
            del self._waiting[:MAX_GROUP]
            await asyncio.wait([self._spawn(self._run(start, posts))], timeout=SLOW_SECONDS)
            self._expected = min(len(posts) + len(self._waiting), MAX_GROUP)
            if self._expected > max(len(self._waiting), 1):
                self._is_gathered.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(GATHER_SECONDS):
                        await self._is_gathered.wait()
        self._is_leading = False

    async def _run(self, step: Callable[[list[Post]], Any], posts: list[Post]) -> None:
        groups: list[list[Post]] = []
        failure = None
        try:
            groups = await self._in_thread(partial(step, posts)) or []
        except Exception as error:
            failure = Reply.of_problem(as_problem(error))
        for post in set(posts).difference(*groups):
            if not (future := self._unanswered.pop(post)).cancelled():
                future.set_result(post.reply or (failure and failure.translated(post.language)))
        await asyncio.gather(*(self._run(commit, group) for group in groups))

    def _spawn(self, work: Any) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
