"""Stores that each release wrote open in this one, and a store from a later release does not."""

import asyncio
import json
import shutil
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from schemas.binding import Binding
from schemas.checkpoint import Checkpoint
from schemas.decision import Decision, Disposition
from schemas.memory import Note
from schemas.policy import Policy
from schemas.proposal import AgentProposal, ChatJob
from schemas.pull_request import PullRecord
from schemas.thread import ThreadMemory
from schemas.ticket import Ticket
from schemas.transcript import Step
from schemas.trigger import Trigger
from schemas.write import Write
from store import story
from store.db import Store
from store.migrate import MIGRATIONS, StoreTooNew, current_revision, known_revisions, migrate
from store.tables import TriggerRow
from tests.harness.database import TABLES, rows_of
from tests.upgrades.save_store import CLOSED, STORES

BODIES = {
    "bindings": Binding,
    "checkpoints": Checkpoint,
    "decisions": Decision,
    "dispositions": Disposition,
    "jobs": ChatJob,
    "memories": Note,
    "policies": Policy,
    "proposals": AgentProposal,
    "pull_requests": PullRecord,
    "threads": ThreadMemory,
    "tickets": Ticket,
    "transcripts": Step,
    "triggers": Trigger,
    "writes": Write,
}
STALE = "Add a migration. If this format is not released yet, change it and run `make saved-store`."

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{last}"

def upgrade():
    with op.batch_alter_table("tickets") as table:
        table.add_column(sa.Column("priority", sa.Integer(), nullable=False, server_default="0"))
        table.alter_column("label", nullable=True)
    {more}
"""


def load(url, database, revision):
    """Gives the store, which is not migrated."""
    store, script = Store(url), (STORES / f"{revision}.{database}.sql").read_text(encoding="utf-8")
    with closing(store.engine.raw_connection()) as raw:
        driver = raw.driver_connection
        (driver.executescript if database == "sqlite" else driver.execute)(script)
        raw.commit()
    store.engine.dispose()  # only a new connection sees the virtual table that a dump has written in
    return closing(store)


def is_declared(name, *_):
    """The full-text index is each database's own, so only the migration knows it."""
    return not (name or "").startswith("search_words")


def differences(session):
    context = MigrationContext.configure(session.connection(), opts={"include_name": is_declared})
    found = compare_metadata(context, TriggerRow.metadata)
    inspector = inspect(session.connection())  # Alembic does not compare primary keys
    return found + [
        table.name
        for table in TABLES
        if not found
        and inspector.get_pk_constraint(table.name)["constrained_columns"] != table.primary_key.columns.keys()
    ]


def counts(session):
    connection = session.connection()
    names = set(filter(is_declared, inspect(connection).get_table_names())) - {"alembic_version"}
    return {name: connection.execute(text(f"SELECT count(*) FROM {name}")).scalar() for name in names}


def lost(saved, read, path=""):
    """Models ignore unknown keys, so a renamed field would vanish without an error."""
    if isinstance(saved, list):
        saved, read = dict(enumerate(saved)), dict(enumerate(read or []))
    if isinstance(saved, dict):
        return [it for key in saved for it in lost(saved[key], (read or {}).get(key), f"{path}.{key}")]
    return [] if saved == read else [path]


def test_the_migrations_make_the_tables(empty):
    with closing(Store(empty)) as store:
        migrate(store)
        assert store.read_now(differences) == []


@pytest.mark.parametrize("revision", known_revisions())
def test_a_saved_store_opens_whole(empty, database, revision):
    with load(empty, database, revision) as store:
        before = store.read_now(counts)
        migrate(store)
        assert store.read_now(differences) == [], STALE
        assert all(before.values()) and before.items() <= store.read_now(counts).items()

        rows = store.read_now(rows_of)
        assert BODIES.keys() == {table.name for table in TABLES if "body" in table.columns}
        for name, model in BODIES.items():
            for row in rows[name]:
                read = model.model_validate_json(row["body"]).model_dump(mode="json")
                assert lost(json.loads(row["body"]), read, name) == [], STALE
        told = store.read_now(story.explain, CLOSED["id"])
        assert told.tickets[0].state == "ended" and told.writes[-1].text.endswith("399\n400")


def test_a_later_migration_keeps_every_row_or_changes_nothing(empty, database, tmp_path, monkeypatch):
    last, later = known_revisions()[-1], shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    step = later / "versions" / "9999_next.py"
    with load(empty, database, last) as store:
        before = store.read_now(rows_of)
        with monkeypatch.context() as release:
            release.setattr("store.migrate.MIGRATIONS", later)
            step.write_text(NEXT_MIGRATION.format(last=last, more="raise OSError('cut off')"))
            with pytest.raises(OSError, match="cut off"):
                migrate(store)
            assert (store.read_now(current_revision), store.read_now(differences)) == (last, [])

            step.write_text(NEXT_MIGRATION.format(last=last, more=""))
            migrate(store)
            assert store.read_now(rows_of) == before and len(store.read_now(differences)) == 2
        with pytest.raises(StoreTooNew, match="format 9999"):
            migrate(store)


@pytest.mark.full
@pytest.mark.parametrize("revision", known_revisions())
async def test_a_saved_ticket_revives_and_its_request_is_still_known(empty, database, revision, stack):
    with load(empty, database, revision):
        s = await stack({"store": {"url": empty}, "cleanup": {"recordDays": 0}}, postgres=False)
    before = [ticket.id for ticket in s.tickets()]
    await s.post(**CLOSED)
    reply = await s.ask("echo revived", thread=CLOSED["thread"])
    assert (reply.text, reply.ticket_id) == ("revived", before[0])
    assert [ticket.id for ticket in s.tickets()] == before and s.ticket(before[0]).assignments == 2


@pytest.mark.full
async def test_every_program_refuses_a_store_from_a_newer_release(empty, database, stack):
    s = await stack({"store": {"url": empty}}, start=(), postgres=False)
    s.store.write_now(
        lambda it: it.connection().execute(text("UPDATE alembic_version SET version_num = '9999'"))
    )
    commands = [["worker"], ["gateway"], ["tickets"], ["usage"], ["policy", "show"], ["doctor"]]
    for done in await asyncio.gather(*(s.cli(*it) for it in commands[: None if database == "sqlite" else 3])):
        said = done.stdout + done.stderr
        assert done.returncode == 1 and "Traceback" not in said, said
        assert "newer Threadwork (format 9999" in said and "Upgrade Threadwork" in said
    assert not any(s.store.read_now(counts).values())
