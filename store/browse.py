"""Pages of Tickets and Triggers, newest first, with their totals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, and_, func, tuple_
from sqlmodel import Session, col, select

from schemas.decision import Disposition, Fate, fate_of
from schemas.ticket import OPEN_PHASES, Ticket
from schemas.trigger import Trigger
from store import dismissals, search, triggers
from store.tables import DispositionRow, SearchRow, TicketRow, TriggerRow

PAGE_ROWS = 50

T = TypeVar("T")
_Conditions = list[ColumnElement[bool]]

_PHASE = col(TicketRow.phase)
_OPEN = _PHASE.in_(OPEN_PHASES)
_FAILED = col(TicketRow.failed) == True  # noqa: E712 (a comparison, so that the index serves it)
_STANDS = dismissals.stands(TicketRow.id, TicketRow.changed_at)
TICKET_FILTERS: dict[str, ColumnElement[bool]] = {
    "open": _OPEN,
    "running": _PHASE.in_(("starting", "working", "finishing")),
    "attention": _OPEN & col(TicketRow.attention),
    "stuck": _PHASE.in_(("blocked", "interrupted")) & ~col(TicketRow.attention) & _STANDS,
    "undismissed": _FAILED & _STANDS,
    "failed": _FAILED,
    **{
        phase: col(TicketRow.phase) == phase
        for phase in ("working", "waiting", "blocked", "interrupted", "ended", "stopped")
    },
}


class Cursor(NamedTuple):
    """A page begins beside this row."""

    at: datetime
    id: str = ""
    newer: bool = False


class Page(NamedTuple, Generic[T]):
    rows: list[T]
    total: int
    newer: Cursor | None
    older: Cursor | None


class Judged(NamedTuple):
    trigger: Trigger
    deleted: bool
    received_at: datetime
    dispositions: list[Disposition]

    @property
    def fate(self) -> Fate:
        return fate_of(self.dispositions)


def ticket_page(
    session: Session, start: Cursor | None, text: str = "", show: str = "", agent: str = ""
) -> Page[Ticket]:
    def load(ids: Sequence[str]) -> dict[str, Ticket]:
        bodies = session.exec(select(TicketRow.body).where(col(TicketRow.id).in_(ids)))
        return {ticket.id: ticket for ticket in map(Ticket.model_validate_json, bodies)}

    wanted = [TICKET_FILTERS[show]] if show else []
    wanted += [col(TicketRow.agent) == agent] if agent else []
    if not text:
        return page(session, TicketRow.created_at, TicketRow.id, wanted, start, load)
    # Put this way round, SQLite still walks the entries in order, and does not look each one up.
    joined = [col(SearchRow.subject).not_in(select(TicketRow.id).where(~and_(*wanted)))] if wanted else []
    return _searched(session, text, [col(SearchRow.kind) == "ticket", *joined], start, load)


def trigger_page(
    session: Session, start: Cursor | None, text: str = "", kind: str = "", source: str = "", fate: str = ""
) -> Page[Judged]:
    def load(ids: Sequence[str]) -> dict[str, Judged]:
        rows = session.exec(select(TriggerRow).where(col(TriggerRow.id).in_(ids))).all()
        return {item.trigger.id: item for item in with_dispositions(session, rows)}

    if not (text or kind or fate):
        wanted = [col(TriggerRow.source) == source] if source else []
        return page(session, TriggerRow.received_at, TriggerRow.id, wanted, start, load)
    asked = ((SearchRow.kind, "trigger"), (SearchRow.source, source), (SearchRow.fate, fate))
    wanted = [col(column) == value for column, value in asked if value]
    if kind:
        wanted += [
            col(SearchRow.subject).in_(select(DispositionRow.trigger_id).where(DispositionRow.kind == kind))
        ]
    return _searched(session, text, wanted, start, load)


def with_dispositions(session: Session, rows: Sequence[TriggerRow]) -> list[Judged]:
    found = defaultdict(list)
    for item in triggers.dispositions_of(session, [row.id for row in rows]):
        found[item.trigger_id].append(item)
    return [
        Judged(Trigger.model_validate_json(row.body), row.deleted, row.received_at, found[row.id])
        for row in rows
    ]


def _searched(
    session: Session,
    text: str,
    wanted: _Conditions,
    start: Cursor | None,
    load: Callable[[Sequence[str]], dict[str, T]],
) -> Page[T]:
    for words in ([it] for it in search.readings(session, text)) if text else [[]]:
        if (found := page(session, SearchRow.at, SearchRow.subject, wanted + words, start, load)).total:
            break
    return found


def page(
    session: Session,
    at: Any,
    key: Any,
    wanted: _Conditions,
    start: Cursor | None,
    load: Callable[[Sequence[str]], dict[str, T]],
) -> Page[T]:
    """In the order of two columns. `load` gives the items for some values of `key`."""
    total = session.exec(select(func.count()).select_from(at.class_).where(*wanted)).one()
    query, newer = select(at, key).where(*wanted), start is not None and start.newer
    if start:
        place, there = tuple_(at, key), (start.at, start.id)
        query = (
            query.where(at >= start.at, place > there)
            if newer
            else query.where(at <= start.at, place < there)
        )
    query = query.order_by(at, key) if newer else query.order_by(at.desc(), key.desc())
    found = session.exec(query.limit(PAGE_ROWS + 1)).all() if total else []
    more, rows = len(found) > PAGE_ROWS, found[:PAGE_ROWS][:: -1 if newer else 1]
    if start and total and not (more if newer else rows):
        return page(session, at, key, wanted, None, load)  # the newest page is always a full one
    items = load([row[1] for row in rows])
    return Page(
        [items[row[1]] for row in rows if row[1] in items],
        total,
        Cursor(rows[0][0], rows[0][1], newer=True) if start and rows else None,
        Cursor(rows[-1][0], rows[-1][1]) if more else None,
    )


def page_of(items: Iterable[T], key: Callable[[T], tuple[datetime, str]], start: Cursor | None) -> Page[T]:
    """For a list that is short enough to read whole."""
    ordered, first = sorted(items, key=key, reverse=True), 0
    if start and start.newer:
        first = max(sum(key(it) > start[:2] for it in ordered) - PAGE_ROWS, 0)
    elif start:
        first = next((index for index, it in enumerate(ordered) if key(it) < start[:2]), 0)
    rows = ordered[first : first + PAGE_ROWS]
    return Page(
        rows,
        len(ordered),
        Cursor(*key(rows[0]), newer=True) if first else None,
        Cursor(*key(rows[-1])) if first + PAGE_ROWS < len(ordered) else None,
    )
