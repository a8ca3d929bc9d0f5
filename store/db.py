"""The connection to the store. Its queries are plain functions of a Session, in the modules beside this."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection, Executable, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, SQLModel

from schemas.deployment import Deployment

P = ParamSpec("P")
T = TypeVar("T")

READERS = 4
SERVER_WRITERS = 4
SQLITE_BUSY_SECONDS = 5


class StoreUnavailable(Exception):
    """The store is locked or cannot be reached. Nothing was changed, or a repeat is harmless."""


class Store:
    def __init__(self, url: str) -> None:
        is_sqlite = make_url(url).get_backend_name() == "sqlite"
        # Parameters hold people's text, which must not reach logs or histories through an error.
        self.engine = create_engine(
            url, hide_parameters=True, pool_size=READERS + SERVER_WRITERS, pool_pre_ping=not is_sqlite
        )
        if is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        self.writing = self.engine.execution_options(writes=True)
        # Apart, so that writers who wait for a lock hold up no reader. SQLite takes one writer at a time.
        self._readers = ThreadPoolExecutor(READERS, "store-read")
        self._writers = ThreadPoolExecutor(1 if is_sqlite else SERVER_WRITERS, "store-write")

    @classmethod
    def of(cls, deployment: Deployment) -> "Store":
        if url := deployment.settings.store.url:
            return cls(url.get_secret_value())
        deployment.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        return cls(f"sqlite:///{deployment.state_dir / 'threadwork.db'}")

    async def read(self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        call = partial(self.read_now, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._readers, call)

    async def write(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query` in one transaction."""
        call = partial(self.write_now, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._writers, call)

    def read_now(self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _transact(self.engine, lambda session: query(session, *args, **kwargs))

    def write_now(self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return _transact(self.writing, lambda session: query(session, *args, **kwargs))

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._writers.shutdown(cancel_futures=True)
        self.engine.dispose()


def _transact(engine: Any, work: Callable[[Session], T]) -> T:
    try:
        with Session(engine, expire_on_commit=False) as session, session.begin():
            return work(session)
    except (exc.OperationalError, exc.InterfaceError) as error:
        raise StoreUnavailable(f"The store is not available: {error.orig}") from None


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # transactions are begun below
    connection.execute(f"PRAGMA busy_timeout={SQLITE_BUSY_SECONDS * 1000}")
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=NORMAL")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads first and locks later fails at once instead of waiting its turn.
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
    )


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
