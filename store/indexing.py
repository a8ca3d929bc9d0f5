"""Brings the search index up to date, apart from the writes that people wait for.

A new row has no `is_indexed` mark, whichever release wrote it, so an upgraded store is indexed in the same way.
Texts are cut into words during a read. The write that follows is short, and checks that they still hold.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import insert
from sqlmodel import Session, col, delete, func, select, update

from schemas.decision import Disposition, fate_of
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import titles, triggers
from store.db import Store, hold
from store.tables import DispositionRow, SearchRow, TicketRow, TriggerRow, WriteRow
from store.words import words_of

BATCH = 100
MAX_TEXTS = 500  # of each kind in one Ticket, newest first
MAX_READ_CHARS = 2_000_000  # for one entry
MAX_ENTRY_CHARS = 200_000  # of different words; PostgreSQL takes a megabyte
MAX_PARAMETERS = 10_000  # of one statement


class Batch(NamedTuple):
    new: dict[Any, list[str]]  # by table, the ids of the rows that it takes in
    entries: list[dict[str, Any]]
    quoted: set[str]  # the Triggers whose text is in them


async def catch_up(store: Store) -> bool:
    """One batch. True if there may be more."""
    batch = await store.read(read_batch)
    if not any(batch.new.values()):
        return False
    return not await store.write(save_batch, batch) or max(map(len, batch.new.values())) == BATCH


def read_batch(session: Session) -> Batch:
    def new(table: Any, *columns: Any) -> list[Any]:
        query = select(table.id, *columns).where(table.is_indexed.is_(None))
        return list(session.connection().execute(query.limit(BATCH)))

    rows = {
        DispositionRow: new(DispositionRow, DispositionRow.trigger_id, DispositionRow.ticket_id),
        WriteRow: new(WriteRow, WriteRow.ticket_id),
        TriggerRow: new(TriggerRow),
        TicketRow: new(TicketRow),
    }
    batch = Batch({table: [row.id for row in found] for table, found in rows.items()}, [], set())
    if trigger_ids := {*batch.new[TriggerRow], *(row.trigger_id for row in rows[DispositionRow])}:
        batch.entries.extend(_of_triggers(session, trigger_ids, batch.quoted))
    reached = (row.ticket_id for row in (*rows[DispositionRow], *rows[WriteRow]) if row.ticket_id)
    if ticket_ids := {*batch.new[TicketRow], *reached}:
        batch.entries.extend(_of_tickets(session, ticket_ids, batch.quoted))
    return batch


def save_batch(session: Session, batch: Batch) -> bool:
    """False, with nothing indexed, if a deletion, a pruning or another gateway has come between."""
    hold(session, "prune")
    subjects = [entry["subject"] for entry in batch.entries]
    # With these locked, a deletion is either seen below or removes the entries afterwards.
    there = [
        session.exec(select(table.id).where(col(table.id).in_(subjects)).with_for_update()).all()
        for table in (TriggerRow, TicketRow)
    ]
    taken = any(
        session.exec(select(table.id).where(table.id.in_(ids), table.is_indexed)).first()
        for table, ids in batch.new.items()
    )
    quoted = sorted(batch.quoted)
    chunks = (quoted[at : at + MAX_PARAMETERS] for at in range(0, len(quoted), MAX_PARAMETERS))
    if taken or sum(map(len, there)) < len(subjects) or any(triggers.deleted(session, it) for it in chunks):
        return False
    for table, ids in batch.new.items():
        session.connection().execute(update(table).where(table.id.in_(ids)).values(is_indexed=True))
    session.exec(delete(SearchRow).where(col(SearchRow.subject).in_(subjects)))
    if batch.entries:
        session.connection().execute(insert(SearchRow), batch.entries)
    return True


def _of_triggers(session: Session, ids: Collection[str], quoted: set[str]) -> Iterator[dict[str, Any]]:
    judged: dict[str, list[Disposition]] = defaultdict(list)
    for item in triggers.dispositions_of(session, list(ids)):
        judged[item.trigger_id].append(item)
    for row in session.exec(select(TriggerRow).where(col(TriggerRow.id).in_(ids))).all():
        trigger = Trigger.model_validate_json(row.body)
        quoted.update(() if row.deleted else (row.id,))
        yield {
            "kind": "trigger",
            "subject": row.id,
            "at": row.received_at,
            "source": row.source,
            "fate": fate_of(judged[row.id]),
            "words": _entry([_about(trigger), trigger.text]),
        }


def _of_tickets(session: Session, ids: Collection[str], quoted: set[str]) -> Iterator[dict[str, Any]]:
    bodies = session.exec(select(TicketRow.body).where(col(TicketRow.id).in_(ids))).all()
    found = [Ticket.model_validate_json(body) for body in bodies]
    named = titles.of_tickets(session, found)
    for ticket in found:
        heard = select(TriggerRow.id, TriggerRow.body).where(
            DispositionRow.ticket_id == ticket.id,
            DispositionRow.trigger_id == TriggerRow.id,
            ~col(TriggerRow.deleted),
        )
        messages = dict(session.exec(heard.order_by(col(DispositionRow.at).desc()).limit(MAX_TEXTS)).all())
        quoted.update(messages)
        said = select(func.substr(WriteRow.text, 1, MAX_READ_CHARS))
        said = said.where(WriteRow.ticket_id == ticket.id, WriteRow.kind == "reply")
        name = named[ticket.id].name if ticket.id in named else None
        texts = [
            f"{ticket.id} {ticket.label} {ticket.agent.id} {name or ''} {_about(ticket.request)}",
            *(Trigger.model_validate_json(body).text for body in messages.values()),
            *session.exec(said.order_by(col(WriteRow.created_at).desc()).limit(MAX_TEXTS)),
        ]
        yield {
            "kind": "ticket",
            "subject": ticket.id,
            "at": ticket.created_at,
            "source": ticket.request.source,
            "fate": None,
            "words": _entry(texts),
        }


def _about(trigger: Trigger) -> str:
    files = (file.name for file in trigger.attachments)
    return " ".join((trigger.actor.name, trigger.actor.id, *trigger.places, *files))


def _entry(texts: Iterable[str]) -> str:
    words = dict.fromkeys(words_of("\n".join(texts)[:MAX_READ_CHARS]))
    return " ".join(words)[:MAX_ENTRY_CHARS].rstrip()
