"""Turns' transcripts. Entries are only added, or dropped from the middle, so a reader needs just a Position."""

import json
from collections.abc import Iterable, Iterator
from datetime import timedelta

from sqlalchemy import tuple_
from sqlmodel import Session, col, delete, func, insert, select

from schemas.base import utcnow
from schemas.transcriber import Unsaved
from schemas.transcript import Entry, Position, Step, TranscriptPage, TurnHeading, whole_steps
from store import assignments, tickets
from store.tables import AssignmentRow, TranscriptRow
from workflows.rules.commands import match_target

PAGE_ENTRIES = 500
LAST_WORDS = timedelta(seconds=2)  # a stop ends a turn first, and its last entries are saved after that

_TURN, _INDEX = col(TranscriptRow.turn), col(TranscriptRow.entry)


class NoSuchTicket(Exception):
    """Its message names the fix."""


def ticket_named(session: Session, target: str) -> str:
    """For an operator, who may read them all."""
    cards = match_target(target, tickets.cards_named(session, target), "")
    if not cards:
        raise NoSuchTicket(f"No Ticket matches {target!r}; `threadwork tickets` lists them.")
    if len(cards) > 1:
        raise NoSuchTicket(
            f"{target!r} fits several Tickets; give one of {', '.join(it.id for it in cards)}."
        )
    return cards[0].id


def save(session: Session, ticket_id: str, turn: int, batch: Unsaved) -> None:
    """Saving a batch again changes nothing."""
    rows = [
        {
            "ticket_id": ticket_id,
            "turn": turn,
            "entry": index,
            "body": step.model_dump_json(exclude_defaults=True),
        }
        for index, step in batch.steps
    ]
    own = delete(TranscriptRow).filter_by(ticket_id=ticket_id, turn=turn)
    if gone := batch.dropped:
        session.exec(own.where(_INDEX.between(gone[0], gone[-1])))
    if rows:
        session.exec(own.where(batch.steps[0][0] <= _INDEX))
        session.connection().execute(insert(TranscriptRow), rows)


def steps(session: Session, ticket_id: str, turn: int) -> list[Step]:
    """All of one turn's so far."""
    query = select(TranscriptRow).where(TranscriptRow.ticket_id == ticket_id, TranscriptRow.turn == turn)
    return whole_steps(_entries(session.exec(query.order_by(_INDEX)), Position(turn, 0)))


def last_turn(session: Session, ticket_id: str) -> TurnHeading | None:
    """The latest that has started."""
    started = (col(AssignmentRow.ticket_id) == ticket_id) & col(AssignmentRow.started_at).is_not(None)
    number = session.exec(select(func.max(AssignmentRow.number)).where(started)).one()
    return _headings(session, ticket_id, number, number)[0] if number else None


def for_input(session: Session, ticket_id: str, input_id: str, after: Position) -> tuple[Entry, ...]:
    """A page of the turn that has this Input, if it is the latest."""
    turns = [
        row for row in assignments.of_ticket(session, ticket_id, 1) if input_id in json.loads(row.inputs)
    ]
    return page(session, ticket_id, max(after, Position(turns[0].number))).entries if turns else ()


def page(session: Session, ticket_id: str, after: Position, limit: int = PAGE_ENTRIES) -> TranscriptPage:
    query = select(TranscriptRow).where(TranscriptRow.ticket_id == ticket_id, tuple_(_TURN, _INDEX) > after)
    rows = session.exec(query.order_by(_TURN, _INDEX).limit(limit)).all()
    entries, more = tuple(_entries(rows, after)), len(rows) == limit
    last = entries[-1].position if entries else after
    turns = _headings(session, ticket_id, after.turn, last.turn if more else None)
    ticket = tickets.get(session, ticket_id)
    live = any(map(_may_grow, turns)) or (ticket is not None and ticket.phase in ("starting", "working"))
    return TranscriptPage(
        ticket_id=ticket_id, turns=turns, entries=entries, next=str(last), more=more, live=live
    )


def _may_grow(turn: TurnHeading) -> bool:
    return turn.ended_at is None or (turn.ending == "cut_off" and utcnow() - turn.ended_at < LAST_WORDS)


def _entries(rows: Iterable[TranscriptRow], after: Position) -> Iterator[Entry]:
    """With a `gap` wherever some were dropped."""
    highest = 0
    for row in rows:
        step = Step.model_validate_json(row.body)
        if row.turn != after.turn:
            after, highest = Position(row.turn, 0), 0
        if row.entry > after.entry + 1:
            gap = Step(number=highest or step.number, at=step.at, kind="gap")
            yield Entry(turn=row.turn, index=row.entry - 1, step=gap)
        yield Entry(turn=row.turn, index=row.entry, step=step)
        after, highest = Position(row.turn, row.entry), max(highest, step.number)


def _headings(session: Session, ticket_id: str, first: int, last: int | None) -> tuple[TurnHeading, ...]:
    row, number = AssignmentRow, col(AssignmentRow.number)
    query = select(row).where(row.ticket_id == ticket_id, number >= first, col(row.started_at).is_not(None))
    rows = session.exec((query if last is None else query.where(number <= last)).order_by(number))
    return tuple(TurnHeading.model_validate({**dict(it), "turn": it.number}) for it in rows)
