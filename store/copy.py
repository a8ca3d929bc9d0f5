"""Copies every row from one store to another, of either kind, and checks the copy."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Row, Table, func, select
from sqlmodel import Session

from store import tables
from store.db import is_sqlite

BATCH_ROWS = 1_000
BATCH_BYTES = 8 * 2**20
FETCH_ROWS = 16  # each may be a whole file

TABLES: Sequence[Table] = tables.TriggerRow.metadata.sorted_tables


class CopyRefused(Exception):
    pass


def is_empty(session: Session) -> bool:
    return not any(session.connection().execute(select(table).limit(1)).first() for table in TABLES)


def bar_writes(session: Session) -> None:
    """Until this write ends. On SQLite any write does so."""
    connection = session.connection()
    if not is_sqlite(session):
        names = ", ".join(map(connection.dialect.identifier_preparer.format_table, TABLES))
        connection.exec_driver_sql(f"LOCK TABLE {names} IN SHARE MODE")


def copy_rows(target: Session, source: Session) -> dict[str, int]:
    """How many each table has. Both stores are migrated. If it raises, the target's transaction undoes it all."""
    bar_writes(target)
    if not is_empty(target):
        raise CopyRefused("The store to copy into has rows already; give an empty database.")
    return {table.name: _copy_table(table, source, target) for table in TABLES}


def _copy_table(table: Table, source: Session, target: Session) -> int:
    count = written = 0
    for batch in _batches(_rows(source, table)):
        target.connection().execute(table.insert(), [row._asdict() for row in batch])
        count, written = count + len(batch), written + sum(map(_fingerprint, batch))
    if written != sum(map(_fingerprint, _rows(target, table))):
        raise CopyRefused(f"The table {table.name} reads back differently, so nothing was copied.")
    if (serial := table.autoincrement_column) is not None and not is_sqlite(target):
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        target.connection().execute(select(func.setval(sequence, func.max(serial))))
    return count


def _rows(session: Session, table: Table) -> Iterable[Row[Any]]:
    return session.connection().execute(select(table).execution_options(yield_per=FETCH_ROWS))


def _batches(rows: Iterable[Row[Any]]) -> Iterator[list[Row[Any]]]:
    batch: list[Row[Any]] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(batch) == BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _fingerprint(row: Row[Any]) -> int:
    """They are summed, since the two kinds of database sort text differently."""
    return int.from_bytes(hashlib.sha256(ascii([*map(_comparable, row)]).encode()).digest())


def _comparable(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    # PostgreSQL's text cannot hold a NUL.
    return value.replace("\0", "\N{REPLACEMENT CHARACTER}") if isinstance(value, str) else value
