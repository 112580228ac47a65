import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import NoneType
from typing import Any

from django.db import Error
from django.db.backends.mysql import base

from apps.core.mysql.watchdog import CANNOT_CONNECT, watchdog_of
from apps.core.threads import SERVING_SECONDS, serving

# A client that is cut off sends no close, so only the server can end its transaction.
IDLE_SECONDS = 10
# Longer, so that a healthy worker outwaits that. Bounded, or each waiting transaction of the lost
# client would get the lock in turn and idle on it. All are gone after the sum of the two.
LOCK_SECONDS = 15
# Well below any max_allowed_packet.
STATEMENT_CHARACTERS = 256 * 1024
# No server restarts so quickly.
FRESH_SECONDS = 0.1
# Between texts that are quoted together. Quoting leaves it as it is.
_APART = "\x1f"


class DatabaseWrapper(base.DatabaseWrapper):
    _release: Callable[[], object]
    # Inserts that are yet to be sent, within `pipelining`.
    _held: list[str] | None = None
    _used_at = 0.0

    def get_new_connection(self, conn_params: Any) -> Any:
        watchdog = watchdog_of(self.alias)
        if watchdog.is_down:
            raise self.Database.OperationalError(CANNOT_CONNECT, f"{watchdog.name} is down")
        connection = super().get_new_connection(conn_params)
        self._release = watchdog.guard(connection)
        return connection

    def _set_autocommit(self, autocommit: bool) -> None:
        """The statement that starts or ends a transaction also sets or lifts its limits.

        That costs no round trip, and a connection between transactions may rest as long as ever.
        """
        limits = {
            "wait_timeout": IDLE_SECONDS,
            "net_write_timeout": IDLE_SECONDS,
            "innodb_lock_wait_timeout": SERVING_SECONDS if serving.is_set() else LOCK_SECONDS,
        }
        values = (f"{name} = {'DEFAULT' if autocommit else n}" for name, n in limits.items())
        try:
            with self.wrap_database_errors:
                self.connection.query(f"SET autocommit = {int(autocommit)}, {', '.join(values)}")
        except Error:
            # Or the next `atomic` takes it for a transaction, which this thread can never leave.
            self.close()
            raise

    def close_if_health_check_failed(self) -> None:
        """Django pings once in each request. A connection that was just in use needs no ping."""
        used_at, self._used_at = self._used_at, time.monotonic()
        self.health_check_done |= self._used_at - used_at < FRESH_SECONDS
        super().close_if_health_check_failed()

    def insert_many(self, head: str, rows: Iterable[Iterable[Any]], tail: str) -> None:
        """What `executemany` does, in a tenth of the time. The driver still does the quoting."""
        self.ensure_connection()
        columns = map(self._literals, zip(*rows, strict=True))
        values = list(map(",".join, zip(*columns, strict=True)))
        size = max(1, STATEMENT_CHARACTERS // max(map(len, values)))
        for start in range(0, len(values), size):
            statement = f"{head} ({'),('.join(values[start : start + size])}){tail}"
            if self._held is None:
                self._send(statement)
                continue
            if sum(map(len, self._held)) + len(statement) > STATEMENT_CHARACTERS:
                self._send_held()
            self._held.append(statement)

    @contextmanager
    def pipelining(self) -> Iterator[None]:
        """Inserts in a row share a round trip. Any other statement sends them first."""
        self._held = []
        try:
            yield
            self._send_held()
        finally:
            self._held = None

    def create_cursor(self, name: Any = None) -> Any:
        self._send_held()
        return super().create_cursor(name)

    def _send_held(self) -> None:
        if held := self._held:
            self._held = []
            self._send(";".join(held))

    def _send(self, statements: str) -> None:
        with self.wrap_database_errors, self.cursor() as cursor:
            cursor.execute(statements)
            while cursor.nextset():  # raises if the next one failed, and none runs after that
                pass

    def _literals(self, column: Sequence[Any]) -> Iterable[str]:
        """A column of one type takes a few calls, however long it is."""
        kinds = set(map(type, column))
        if kinds == {NoneType}:
            return ["NULL"] * len(column)
        if kinds <= {int, bool}:
            return map("%d".__mod__, column)
        if all(issubclass(kind, str) for kind in kinds):
            quoted: str = self.connection.string_literal(_APART.join(column).encode()).decode()
            if quoted.count(_APART) == len(column) - 1:  # no text has one of its own
                return quoted.replace(_APART, f"'{_APART}'").split(_APART)
        return map(self._literal, column)

    def _literal(self, value: Any) -> str:
        if isinstance(value, bytes):
            return f"x'{value.hex()}'"
        return "NULL" if value is None else str(self.connection.literal(value).decode())

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._release()
