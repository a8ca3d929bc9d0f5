"""The engine for PostgreSQL, on which nothing waits without a limit. Only this module needs the driver."""

from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.errors import _WaitTimeout
from sqlalchemy import URL, Engine, create_engine, event

CONNECT_SECONDS = 5
LOCK_SECONDS = 5
STATEMENT_SECONDS = 15
ANSWER_SECONDS = 20  # longer, so that a server which is only slow gives its own reason
ABANDONED_SECONDS = 10  # then the server takes back the locks of a process that froze or lost its network

_DEFAULTS = {
    "connect_timeout": str(CONNECT_SECONDS),
    "client_encoding": "utf8",
    "application_name": "threadwork",
}


class _Connection(psycopg.Connection[Any]):
    """A frozen server enforces no timeout, and its kernel still answers TCP's keepalives."""

    answer_seconds: float

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            return super().wait(gen, interval, timeout or self.answer_seconds)
        except _WaitTimeout:
            self.close()
            raise psycopg.OperationalError(f"no answer in {self.answer_seconds:g} s") from None


def engine_for(url: URL, statement_seconds: float | None = None, **options: Any) -> Engine:
    """`statement_seconds` replaces the limits on a statement, its locks and its answer."""
    url = url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query})
    engine = create_engine(url, pool_pre_ping=True, **options)
    limits = {
        "lock_timeout": statement_seconds or LOCK_SECONDS,
        "statement_timeout": statement_seconds or STATEMENT_SECONDS,
        "idle_in_transaction_session_timeout": statement_seconds or ABANDONED_SECONDS,
    }

    def connect(_dialect: object, _record: object, args: Any, kwargs: Any) -> _Connection:
        connection = _Connection.connect(*args, **kwargs)
        connection.answer_seconds = statement_seconds or ANSWER_SECONDS
        # Not among the options of the connection itself, which poolers refuse.
        for name, seconds in limits.items():
            connection.execute("SELECT set_config(%s, %s, false)", (name, f"{seconds}s"))
        connection.commit()
        return connection

    event.listen(engine, "do_connect", connect)
    event.listen(engine, "before_cursor_execute", _without_nul, retval=True)
    return engine


def _without_nul(
    _connection: object, _cursor: object, statement: str, parameters: Any, _context: object, _many: bool
) -> tuple[str, Any]:
    """PostgreSQL's text cannot hold a NUL, so a write that had one would fail however often it was tried."""
    return statement, _replaced(parameters)


def _replaced(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _replaced(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item) for item in value]
    return value.replace("\0", "\N{REPLACEMENT CHARACTER}") if isinstance(value, str) else value
