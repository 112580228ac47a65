"""What binds and new links share: many requests in one transaction, each whole or not at all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

from django.utils import translation

from apps.core.db.receipts import IdempotencyKey, Receipts
from apps.core.problems import Problem
from apps.core.tables import Table


class Request(Protocol):
    idempotency_key: IdempotencyKey | None
    # Of its refusal, which another caller's thread may word.
    language: str | None


Q = TypeVar("Q", bound=Request)
R = TypeVar("R")


class Group(ABC, Generic[Q, R]):
    """Made and written inside the transaction. It stages each request, then saves them all."""

    # Where `stage` notes its work. It only adds keys, so a refused request's are the last ones.
    staged: Sequence[dict[Any, Any]]

    def __init__(self, requests: Sequence[Q], *, receipts_in: Table) -> None:
        self.requests = requests
        self.receipts = Receipts(receipts_in, [request.idempotency_key for request in requests])

    @abstractmethod
    def stage(self, request: Q) -> list[R]:
        """A result for each of its items. Raises a Problem to refuse them all."""

    @abstractmethod
    def save(self) -> None:
        """Write all that is staged."""

    @abstractmethod
    def receipt_for(self, result: R) -> Sequence[Any]:
        """What `replay` needs, as JSON. It is stored, so the next release must read it too."""

    @abstractmethod
    def replay(self, request: Q, receipts: list[Any]) -> list[R]:
        """The results of a request that was sent before."""

    def write(self) -> list[list[R] | Problem]:
        outcomes: list[list[R] | Problem] = []
        for language, requests in groupby(self.requests, attrgetter("language")):
            with translation.override(language):
                outcomes += map(self._attempt, requests)
        self.save()
        self.receipts.save()
        return outcomes

    def _attempt(self, request: Q) -> list[R] | Problem:
        key, sizes = request.idempotency_key, [len(each) for each in self.staged]
        try:
            if key and (receipts := self.receipts.outcome(key)):
                return self.replay(request, receipts)
            results = self.stage(request)
        except Problem as problem:
            for each, size in zip(self.staged, sizes, strict=True):
                while len(each) > size:
                    each.popitem()
            return problem
        if key:
            self.receipts.add(key, [self.receipt_for(result) for result in results])
        return results


def unwrap(outcome: R | Problem) -> R:
    if isinstance(outcome, Problem):
        raise outcome
    return outcome
