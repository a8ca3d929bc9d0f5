"""Requests that Temporal has, and that have yet to reach a worker's queue of turns.

Each has a Thread of its own, and Temporal runs workflows in no order. Only the gateway sees the order in which
they were sent, so it leaves a note of each. A note is a hint: losing one costs only its place.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from sqlmodel import Session, col, delete, select

from schemas.base import utcnow
from schemas.ticket import OPEN_PHASES
from schemas.trigger import Trigger
from store.db import insert_new
from store.tables import AssignmentRow, DispositionRow, NoteRow, TicketRow

LASTS = timedelta(minutes=10)

_OWNER = "on the way/"  # and the sender, in the table of notes


def _stamp(at: datetime) -> str:
    """Sorts as text."""
    return at.astimezone(UTC).isoformat(timespec="microseconds")


def is_request(trigger: Trigger) -> bool:
    asks = trigger.command is None or trigger.command.name == "spawn"
    return asks and trigger.kind == "message" and trigger.addressed and not trigger.skipped


def note(session: Session, requests: Iterable[Trigger]) -> None:
    for it in requests:
        value = f"{_stamp(utcnow())} {_stamp(it.at)}"
        insert_new(session, NoteRow, source=_OWNER + it.sender, key=it.id, value=value)


def of_sender(session: Session, sender: str) -> dict[str, datetime]:
    """When each was written, by its id."""
    its_ticket = DispositionRow.ticket_id
    queued = select(AssignmentRow.id).where(AssignmentRow.ticket_id == its_ticket)
    over = select(TicketRow.id).where(TicketRow.id == its_ticket, col(TicketRow.phase).not_in(OPEN_PHASES))
    no_turn = col(its_ticket).is_(None) | (col(DispositionRow.kind) == "filtered") | over.exists()
    arrived = select(DispositionRow.id).where(
        DispositionRow.trigger_id == NoteRow.key, no_turn | queued.exists()
    )
    query = select(NoteRow.key, NoteRow.value).where(
        NoteRow.source == _OWNER + sender, NoteRow.value > _stamp(utcnow() - LASTS), ~arrived.exists()
    )
    return {key: datetime.fromisoformat(value.split()[1]) for key, value in session.exec(query)}


def forget(session: Session, sender: str, trigger_ids: Iterable[str]) -> None:
    wanted = (col(NoteRow.source) == _OWNER + sender) & col(NoteRow.key).in_(list(trigger_ids))
    session.exec(delete(NoteRow).where(wanted))


def prune(session: Session) -> None:
    old = col(NoteRow.source).startswith(_OWNER) & (col(NoteRow.value) < _stamp(utcnow() - LASTS))
    session.exec(delete(NoteRow).where(old))
