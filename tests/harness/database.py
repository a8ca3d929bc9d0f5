"""Ways to hinder a stack's store and to look into it, on either database."""

import asyncio
from contextlib import asynccontextmanager, contextmanager

from sqlalchemy import NullPool, create_engine, select

from store.db import is_sqlite
from store.tables import TriggerRow
from tests.harness.waiting import PATIENCE_SECONDS

TABLES = TriggerRow.metadata.sorted_tables


def _connect(s):
    """Without the product's own limits on waiting."""
    options = {"timeout": PATIENCE_SECONDS, "check_same_thread": False} if s.store.read_now(is_sqlite) else {}
    engine = create_engine(
        s.store.engine.url, poolclass=NullPool, isolation_level="AUTOCOMMIT", connect_args=options
    )
    return engine.connect()


@asynccontextmanager
async def write_locked(s):
    """Reads go on."""
    with _connect(s) as database:
        if database.dialect.name == "sqlite":
            await asyncio.to_thread(database.exec_driver_sql, "BEGIN IMMEDIATE")
        else:
            names = ", ".join(table.name for table in TABLES)
            await asyncio.to_thread(database.exec_driver_sql, f"BEGIN; LOCK {names} IN EXCLUSIVE MODE")
        yield


@contextmanager
def refusing(s, change, table, condition):
    """The store fails every INSERT or UPDATE of a row that meets the condition, and takes all others."""
    start = (
        f'CREATE TRIGGER refuse BEFORE {change} ON "{table.__tablename__}" FOR EACH ROW WHEN ({condition})'
    )
    with _connect(s) as database:
        if database.dialect.name == "sqlite":
            make = f"{start} BEGIN SELECT RAISE(ABORT, 'refused by the test'); END"
            drop = "DROP TRIGGER refuse"
        else:
            make = (
                "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS"
                f" $$BEGIN RAISE 'refused by the test'; END$$; {start} EXECUTE FUNCTION refuse()"
            )
            drop = "DROP FUNCTION refuse CASCADE"
        database.exec_driver_sql(make)
        try:
            yield
        finally:
            database.exec_driver_sql(drop)


def rows_of(session):
    """Every row of every table, in the order of its key."""
    return {
        table.name: sorted(
            map(dict, session.connection().execute(select(table)).mappings()),
            key=lambda row: [row[column.name] for column in table.primary_key],
        )
        for table in TABLES
    }


def stored_bytes(s):
    """SQLite's files too, which keep what was overwritten."""
    rows = [row for table in s.store.read_now(rows_of).values() for row in table]
    values = [it if isinstance(it, bytes) else str(it).encode() for row in rows for it in row.values()]
    return values + [path.read_bytes() for path in s.state_dir.glob("threadwork.db*")]
