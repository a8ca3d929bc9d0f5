"""The connection to the store. Its queries are plain functions of a Session, in the modules beside this.

A read sees one moment. A write is one transaction: on SQLite they take turns, and on PostgreSQL they overlap.
So a write that decides by what it has read first takes `locked` on that row, or `hold` where there may be none.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from pydantic import BaseModel
from sqlalchemy import URL, Engine, Executable, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, SQLModel

from schemas.base import utcnow
from schemas.deployment import Deployment
from store.sqlite import engine_for as sqlite_engine

P = ParamSpec("P")
T = TypeVar("T")
Row = TypeVar("Row", bound=SQLModel)

DEFAULT_FILE = "threadwork.db"
READERS = 4
SERVER_WRITERS = 4
MAX_DEADLOCKS = 3

# PostgreSQL's SQLSTATEs.
_DEADLOCK = "40P01"
_NOT_ALLOWED = ("25006", "42501")  # it is a standby, as after a failover; a grant is missing


class StoreUnavailable(Exception):
    """The store is locked or cannot be reached. Nothing was changed, or a repeat is harmless."""


class BadStoreUrl(Exception):
    """Its message never quotes the URL."""


class Store:
    def __init__(self, url: str, *, statement_seconds: float | None = None) -> None:
        self.url = _parsed(url)
        # Parameters hold people's text, which must not reach logs or histories through an error.
        options: dict[str, Any] = {"hide_parameters": True, "pool_size": READERS + SERVER_WRITERS}
        if self.url.get_backend_name() == "sqlite":
            self.engine = self.reading = sqlite_engine(self.url, **options)
            self.writing, writers = self.engine.execution_options(writes=True), 1
        else:
            self.engine = _postgres_engine(self.url, statement_seconds, **options)
            self.reading = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self.writing = self.engine.execution_options(isolation_level="READ COMMITTED")
            writers = SERVER_WRITERS
        # Apart, so that writers who wait for a lock hold up no reader.
        self._readers = ThreadPoolExecutor(READERS, "store-read")
        self._writers = ThreadPoolExecutor(writers, "store-write")
        self._given_up: list[Future[Any]] = []

    @classmethod
    def of(cls, deployment: Deployment, statement_seconds: float | None = None) -> "Store":
        if url := deployment.settings.store.url:
            store = cls(url.get_secret_value(), statement_seconds=statement_seconds)
            deployment.mask.keep(store.url.password or "")
            return store
        deployment.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        return cls(f"sqlite:///{deployment.state_dir / DEFAULT_FILE}")

    async def read(self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        call = partial(self.read_now, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._readers, call)

    async def write(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query` in one transaction. Once begun it outlives a cancellation, so later writes wait for it."""
        self._given_up = [earlier for earlier in self._given_up if not earlier.done()]
        call = partial(self.write_now, query, *args, **kwargs)
        writing = self._writers.submit(_after, tuple(self._given_up), call)
        try:
            return await asyncio.wrap_future(writing)
        except asyncio.CancelledError:
            if not writing.cancel():
                self._given_up.append(writing)
            raise

    def read_now(self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _transact(self.reading, lambda session: query(session, *args, **kwargs))

    def write_now(self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _transact(self.writing, lambda session: query(session, *args, **kwargs))

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._writers.shutdown(cancel_futures=True)
        self.engine.dispose()


def sqlite_file_of(deployment: Deployment) -> Path | None:
    """None for a store that is no file."""
    if not (secret := deployment.settings.store.url):
        return deployment.state_dir / DEFAULT_FILE
    with suppress(BadStoreUrl):
        if (url := _parsed(secret.get_secret_value())).get_backend_name() == "sqlite" and url.database:
            return Path(url.database)
    return None


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() == "sqlite":
        return url
    # What follows an @ in a password would be taken for the host, which errors name.
    if url and url.get_backend_name() in ("postgresql", "postgres") and text.split(":", 2)[-1].count("@") < 2:
        return url
    raise BadStoreUrl(
        "store.url is not a SQLite or PostgreSQL URL; give one such as sqlite:////path/file.db or "
        "postgresql://user:password@host/database, with an @ in the password written as %40."
    )


def _postgres_engine(url: URL, statement_seconds: float | None, **options: Any) -> Engine:
    try:
        from store.postgres import engine_for
    except ImportError:
        raise BadStoreUrl(
            "store.url names PostgreSQL, whose driver is not installed; install Threadwork with its "
            "`postgres` extra, as in: pip install '.[postgres]'"
        ) from None
    return engine_for(url, statement_seconds, **options)


def _after(earlier: tuple[Future[Any], ...], call: Callable[[], T]) -> T:
    wait(earlier)
    return call()


def _transact(engine: Engine, work: Callable[[Session], T], deadlocks: int = 0) -> T:
    try:
        with Session(engine, expire_on_commit=False) as session, session.begin():
            return work(session)
    except exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None)
        if state == _DEADLOCK and deadlocks < MAX_DEADLOCKS:  # this side was undone to let the other through
            return _transact(engine, work, deadlocks + 1)
        passing = isinstance(error, exc.OperationalError | exc.InterfaceError)
        if passing or error.connection_invalidated or state in _NOT_ALLOWED:
            reason = str(error.orig).partition("\n")[0]  # further lines can quote a row
            raise StoreUnavailable(f"The store is not available: {reason}") from None
        raise


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def hold(session: Session, *name: str) -> None:
    """Wait for any other write that holds this name, and hold it until this one ends."""
    if not is_sqlite(session):
        key = func.hashtextextended("/".join(("threadwork", *name)), 0)
        session.connection().execute(select(func.pg_advisory_xact_lock(key)))


def locked(session: Session, table: type[Row], key: str) -> Row:
    """A row as it is now, which no other write changes until this one ends."""
    return session.get_one(table, key, with_for_update=True, populate_existing=True)


def store_time(session: Session) -> datetime:
    """The one clock that every machine shares."""
    if is_sqlite(session):
        return utcnow()
    now: datetime = session.connection().execute(select(func.clock_timestamp())).scalar_one()
    return now.astimezone(UTC)


@cache
def _insert_or_skip(dialect: str, table: type[SQLModel]) -> Executable:
    insert = sqlite.insert if dialect == "sqlite" else postgresql.insert
    return insert(table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)


def insert_new(session: Session, table: type[SQLModel], **values: object) -> bool:
    """Insert a row unless its key exists. True if it is new."""
    connection = session.connection()
    return bool(connection.execute(_insert_or_skip(connection.dialect.name, table), values).rowcount)


def dump(model: BaseModel) -> str:
    return model.model_dump_json(exclude_none=True)
