"""Pages of Tickets and Triggers, newest first. A page costs the same however much is stored."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import JSON, ColumnElement, cast, func, type_coerce
from sqlmodel import Session, col, select

from schemas.decision import Disposition
from schemas.ticket import OPEN_PHASES, Ticket
from schemas.trigger import Trigger
from store import triggers
from store.db import is_sqlite
from store.tables import DispositionRow, TicketRow, TriggerRow

PAGE_ROWS = 50
MAX_SEARCHED_ROWS = 5_000  # for one page; the next goes on from there

_OPEN = col(TicketRow.phase).in_(OPEN_PHASES)
# A Ticket keeps its Attention during the turn that reads the answer.
ASKING = _OPEN & col(TicketRow.attention)
TICKET_FILTERS: dict[str, ColumnElement[bool]] = {
    "open": _OPEN,
    "attention": ASKING,
    "failed": col(TicketRow.failed) == True,  # noqa: E712 (a comparison, so that the index serves it)
    **{
        phase: col(TicketRow.phase) == phase
        for phase in ("working", "waiting", "blocked", "interrupted", "ended", "stopped")
    },
}


class Cursor(NamedTuple):
    """A page begins after this. With no id, everything of that moment has been looked at."""

    at: datetime
    id: str = ""


class Judged(NamedTuple):
    trigger: Trigger
    deleted: bool
    received_at: datetime
    dispositions: list[Disposition]


def ticket_page(
    session: Session, after: Cursor | None, text: str = "", show: str = "", agent: str = ""
) -> tuple[list[Ticket], Cursor | None]:
    wanted = [TICKET_FILTERS[show]] if show else []
    searched = [col(TicketRow.agent) == agent] if agent else []
    if text:
        searched.append(
            col(TicketRow.label).icontains(text, autoescape=True)
            | col(TicketRow.id).startswith(text, autoescape=True)
            | col(TicketRow.sender).icontains(text, autoescape=True)
            | _field(session, TicketRow, "mandate", "sender", "name").icontains(text, autoescape=True)
            | col(TicketRow.place).icontains(text, autoescape=True)
        )
    rows, more = _page(session, TicketRow, "created_at", after, wanted, searched)
    return [Ticket.model_validate_json(row.body) for row in rows], more


def trigger_page(
    session: Session, after: Cursor | None, text: str = "", kind: str = "", source: str = ""
) -> tuple[list[Judged], Cursor | None]:
    wanted = [col(TriggerRow.source) == source] if source else []
    searched: list[ColumnElement[bool]] = []
    if text:
        searched.append(
            _field(session, TriggerRow, "text").icontains(text, autoescape=True)
            | _field(session, TriggerRow, "actor", "name").icontains(text, autoescape=True)
            | col(TriggerRow.sender).icontains(text, autoescape=True)
        )
    if kind:
        judged = select(DispositionRow.kind).where(DispositionRow.trigger_id == TriggerRow.id)
        searched.append(judged.where(DispositionRow.kind == kind).exists())
    rows, more = _page(session, TriggerRow, "received_at", after, wanted, searched)
    return with_dispositions(session, rows), more


def with_dispositions(session: Session, rows: Sequence[TriggerRow]) -> list[Judged]:
    found = defaultdict(list)
    for item in triggers.dispositions_of(session, [row.id for row in rows]):
        found[item.trigger_id].append(item)
    return [
        Judged(Trigger.model_validate_json(row.body), row.deleted, row.received_at, found[row.id])
        for row in rows
    ]


def _field(session: Session, table: Any, *path: str) -> ColumnElement[str]:
    # PostgreSQL reads no field of a document that has a NUL anywhere.
    readable = func.replace(table.body, r"\u0000", r"\ufffd")
    body = type_coerce(table.body, JSON) if is_sqlite(session) else cast(readable, JSON)
    found: ColumnElement[str] = body[path].as_string()
    return found


def _page(
    session: Session,
    table: Any,
    order: str,
    after: Cursor | None,
    indexed: list[ColumnElement[bool]],
    searched: list[ColumnElement[bool]],
) -> tuple[Sequence[Any], Cursor | None]:
    """No index serves the `searched` conditions, so they are tried on a bounded stretch of rows."""
    at, floor = getattr(table, order), None
    if after:
        indexed = [*indexed, at <= after.at, (at < after.at) | (table.id < after.id)]
    if searched:
        stretch = select(at).where(*indexed).order_by(at.desc())
        floor = session.exec(stretch.offset(MAX_SEARCHED_ROWS).limit(1)).first()
    query = select(table).where(*indexed, *searched, *([at >= floor] if floor else []))
    rows = session.exec(query.order_by(at.desc(), table.id.desc()).limit(PAGE_ROWS + 1)).all()
    if len(rows) > PAGE_ROWS:
        last = rows[PAGE_ROWS - 1]
        return rows[:PAGE_ROWS], Cursor(getattr(last, order), last.id)
    return rows, Cursor(floor) if floor else None
