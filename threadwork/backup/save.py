"""`threadwork backup`: one archive of a server, which may be running."""

import os
import sqlite3
import tarfile
import tempfile
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from sqlmodel import Session

from activities.dead_workers import FOLDER as RUNNING
from schemas.base import utcnow
from schemas.deployment import Deployment
from store import copy
from store.db import DEFAULT_FILE, Store, StoreUnavailable, sqlite_file_of
from store.migrate import migrate
from threadwork.backup.archive import Packer
from threadwork.backup.layout import DAMAGE, FORMAT, MANIFEST, Manifest, read_manifest
from threadwork.dev.preflight import LOCK_FILE
from threadwork.dev.temporal_server import DATABASE_FILE, LOG_FILE
from threadwork.errors import UserError
from threadwork.storage import open_patient_store

_LEFT_OUT = (DEFAULT_FILE, DATABASE_FILE, LOG_FILE, LOCK_FILE, "prepared")  # the last is a cache


def back_up(deployment: Deployment, file: Path) -> list[str]:
    """The files that could not be read. The archive gets its name last, so that none is ever half there."""
    _check(deployment, file)
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}.") as folder:
            scratch = Path(folder)
            at = _copy_databases(deployment, scratch)
            unreadable = _pack(deployment, scratch, at, scratch / "archive")
            (scratch / "archive").replace(file)
    except (OSError, sqlite3.Error, StoreUnavailable) as error:
        cause = deployment.mask(getattr(error, "strerror", None) or str(error))
        raise UserError(f"No backup was made ({cause}); check {file.parent} and its room.") from None
    return unreadable


def _check(deployment: Deployment, file: Path) -> None:
    if not os.path.exists(deployment.state_dir / DATABASE_FILE):
        raise UserError(
            f"{deployment.state_dir} has no {DATABASE_FILE} that this user can read; run this as the user of "
            "`threadwork serve`, with its THREADWORK_STATE_DIR. A Temporal of your own has its own backup."
        )
    if file.resolve().is_relative_to(deployment.state_dir.resolve()):
        raise UserError(f"{file} is in the state directory, and would be lost with it; choose another place.")
    if file.exists() and not _is_backup(file):
        raise UserError(f"{file} exists and is not a backup, so it stays; choose another name.")


def _is_backup(file: Path) -> bool:
    if file.is_file():
        with suppress(OSError, *DAMAGE), tarfile.open(file, "r:gz") as tar:
            return bool(read_manifest(tar))
    return False


def _copy_databases(deployment: Deployment, scratch: Path) -> datetime:
    """Both as of one moment: the store takes no write for as long as it takes to begin reading them."""
    with ExitStack() as opened:
        store = opened.enter_context(closing(open_patient_store(deployment)))
        temporal = opened.enter_context(closing(sqlite3.connect(deployment.state_dir / DATABASE_FILE)))
        rows = opened.enter_context(Session(store.reading))

        def begin_reading(session: Session) -> datetime:
            copy.bar_writes(session)
            copy.is_empty(rows)  # a snapshot begins with its first read
            temporal.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            return utcnow()

        at = store.write_now(begin_reading)
        _copy_file(temporal, scratch / DATABASE_FILE)
        if isinstance(file := rows.connection().connection.driver_connection, sqlite3.Connection):
            _copy_file(file, scratch / DEFAULT_FILE)
        else:
            with closing(Store(f"sqlite:///{scratch / DEFAULT_FILE}")) as kept:
                migrate(kept)
                kept.write_now(copy.copy_rows, rows)
    return at


def _copy_file(source: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as target:
        source.backup(target)


def _pack(deployment: Deployment, scratch: Path, at: datetime, archive: Path) -> list[str]:
    temporal, own_store = deployment.settings.temporal, sqlite_file_of(deployment)
    manifest = Manifest(
        format=FORMAT,
        release=version("threadwork"),
        at=at,
        state_dir=deployment.state_dir.resolve(),
        namespace=temporal.namespace,
        task_queue=temporal.task_queue,
    )
    left_out = (*_LEFT_OUT, *([own_store.name] if own_store else []))
    paths = [it for it in deployment.state_dir.iterdir() if it.name not in _with_journals(left_out)]
    # Checkouts borrow their objects from the mirrors, which must therefore be no older.
    paths.sort(key=lambda path: (path.name != RUNNING, path.name != "tickets"))
    archive.touch(0o600)
    with archive.open("wb") as file:
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tar:
            packer = Packer(tar)
            packer.add_bytes(MANIFEST, manifest.model_dump_json().encode())
            for path in (scratch / DEFAULT_FILE, scratch / DATABASE_FILE, *paths):
                packer.add(path)
        file.flush()
        os.fsync(file.fileno())
    return packer.unreadable


def _with_journals(names: tuple[str, ...]) -> set[str]:
    return {name + ending for name in names for ending in ("", "-wal", "-shm", "-journal")}
