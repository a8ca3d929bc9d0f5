"""Brings a store's tables up to this release."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import inspect, text
from sqlmodel import Session

from store.db import Store, hold

MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_SECONDS = 3600  # for one step on a large table, and for waiting on a process that is migrating


class StoreTooNew(Exception):
    pass


def pending_migrations(revision: str | None) -> list[str]:
    """Their names, oldest first. A migration's name starts with its revision, so this needs no Alembic."""
    names = sorted(path.stem for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    return [name for name in names if name.split("_")[0] > (revision or "")]


def known_revisions() -> list[str]:
    return [name.split("_")[0] for name in pending_migrations(None)]


def current_revision(session: Session) -> str | None:
    connection = session.connection()
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def migrate(store: Store) -> None:
    revision, known = store.read_now(current_revision), known_revisions()
    if revision is not None and revision not in known:
        raise StoreTooNew(
            f"The store was written by a newer Threadwork (format {revision}; this one knows up to "
            f"{known[-1]}). Upgrade Threadwork, or restore a backup from before the upgrade."
        )
    if revision != known[-1]:
        url = store.url.render_as_string(hide_password=False)
        with closing(Store(url, statement_seconds=MIGRATION_SECONDS)) as patient:
            patient.write_now(_upgrade)


def _upgrade(session: Session) -> None:
    # Alembic is slow to import, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    hold(session, "migration")
    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
