"""Brings the search index up to date, apart from the writes that people wait for.

A new row has no `is_indexed` mark, whichever release wrote it, so an upgraded store is indexed in the same way.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Any

from sqlalchemy import insert
from sqlmodel import Session, col, delete, select, update

from schemas.decision import Disposition, fate_of
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import titles, triggers
from store.db import hold
from store.tables import DispositionRow, SearchRow, TicketRow, TriggerRow, WriteRow
from store.words import words_of

BATCH = 100
MAX_ENTRY_CHARS = 200_000  # of different words; PostgreSQL takes a megabyte
MAX_TEXTS = 500  # of each kind in one Ticket, newest first

_TABLES: tuple[Any, ...] = (DispositionRow, TriggerRow, WriteRow, TicketRow)


def is_behind(session: Session) -> bool:
    return any(session.exec(_new(table, table.id).limit(1)).first() for table in _TABLES)


def catch_up(session: Session) -> bool:
    """One batch. True if there may be more."""
    hold(session, "prune")  # so that no entry is made for a row that is being removed
    judged = _take(session, DispositionRow, DispositionRow.trigger_id, DispositionRow.ticket_id)
    written, started = _take(session, WriteRow, WriteRow.ticket_id), _take(session, TicketRow)
    trigger_ids = {row.trigger_id for row in judged}
    trigger_ids |= set(session.exec(_new(TriggerRow, TriggerRow.id).limit(BATCH)))
    ticket_ids = {row.ticket_id for row in (*judged, *written) if row.ticket_id} | {row.id for row in started}
    # This locks them, so a deletion comes wholly before their text is read, or after their entry is made.
    _mark(session, TriggerRow, trigger_ids)
    _mark(session, TicketRow, ticket_ids)
    entries = [*_of_triggers(session, trigger_ids), *_of_tickets(session, ticket_ids)]
    session.exec(delete(SearchRow).where(col(SearchRow.subject).in_(trigger_ids | ticket_ids)))
    if entries:
        session.connection().execute(insert(SearchRow), entries)
    return max(map(len, (judged, written, started, trigger_ids))) >= BATCH


def _new(table: Any, *columns: Any) -> Any:
    return select(*columns).where(table.is_indexed.is_(None))


def _take(session: Session, table: Any, *columns: Any) -> Sequence[Any]:
    rows = session.connection().execute(_new(table, table.id, *columns).limit(BATCH)).all()
    _mark(session, table, [row.id for row in rows])
    return rows


def _mark(session: Session, table: Any, ids: Collection[str]) -> None:
    session.connection().execute(update(table).where(table.id.in_(ids)).values(is_indexed=True))


def _of_triggers(session: Session, ids: Collection[str]) -> Iterator[dict[str, object]]:
    judged: dict[str, list[Disposition]] = defaultdict(list)
    for item in triggers.dispositions_of(session, list(ids)):
        judged[item.trigger_id].append(item)
    for row in session.exec(select(TriggerRow).where(col(TriggerRow.id).in_(ids))).all():
        trigger = Trigger.model_validate_json(row.body)
        yield {
            "kind": "trigger",
            "subject": row.id,
            "at": row.received_at,
            "source": row.source,
            "fate": fate_of(judged[row.id]),
            "words": _entry([*_about(trigger), trigger.text]),
        }


def _of_tickets(session: Session, ids: Collection[str]) -> Iterator[dict[str, object]]:
    bodies = session.exec(select(TicketRow.body).where(col(TicketRow.id).in_(ids))).all()
    found = [Ticket.model_validate_json(body) for body in bodies]
    named = titles.of_threads(session, [ticket.request.home for ticket in found])
    for ticket in found:
        title = named.get(ticket.request.home)
        about = [
            ticket.id,
            ticket.label,
            ticket.agent.id,
            (title and title.name) or "",
            *_about(ticket.request),
        ]
        yield {
            "kind": "ticket",
            "subject": ticket.id,
            "at": ticket.created_at,
            "source": ticket.request.source,
            "fate": None,
            "words": _entry([*about, *_conversation(session, ticket.id)]),
        }


def _about(trigger: Trigger) -> list[str]:
    return [trigger.actor.name, trigger.actor.id, *trigger.places, *(it.name for it in trigger.attachments)]


def _conversation(session: Session, ticket_id: str) -> Iterator[str]:
    heard = select(TriggerRow.body).join(DispositionRow, col(DispositionRow.trigger_id) == TriggerRow.id)
    heard = heard.where(DispositionRow.ticket_id == ticket_id).order_by(col(DispositionRow.at).desc())
    yield from (Trigger.model_validate_json(body).text for body in session.exec(heard.limit(MAX_TEXTS)))
    said = select(WriteRow.text).where(WriteRow.ticket_id == ticket_id, WriteRow.kind == "reply")
    yield from session.exec(said.order_by(col(WriteRow.created_at).desc()).limit(MAX_TEXTS))


def _entry(texts: Iterable[str]) -> str:
    words = list(dict.fromkeys(words_of("\n".join(texts))))
    sizes = takewhile(MAX_ENTRY_CHARS.__ge__, accumulate(len(word) + 1 for word in words))
    return " ".join(word for word, _ in zip(words, sizes, strict=False))
