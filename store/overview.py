"""How things stand: what needs a person, what runs, the Sources' health, and what `observe` held back."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Generic, NamedTuple, TypeVar, get_args

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from schemas.base import utcnow
from schemas.decision import Decision, DispositionKind
from schemas.ids import SourceId
from schemas.report import Usage
from schemas.story import WriteRecord
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import assignments, dismissals, leases, triggers, usage
from store.browse import TICKET_FILTERS, Cursor, Page, page
from store.story import write_record
from store.tables import DecisionRow, DispositionRow, LeaseRow, TicketRow, TriggerRow, WriteRow

MAX_LISTED = 5
MAX_ASKING = 20
MAX_OBSERVED = 1_000
MAX_EXAMPLES = 5
PLOTTED_DAYS = 14
OBSERVED_WITHIN = timedelta(days=7)

T = TypeVar("T")

_UNDELIVERED = (col(WriteRow.status) == "undelivered") & dismissals.stands(WriteRow.id, WriteRow.finished_at)


class Health(NamedTuple):
    source: SourceId
    lease: LeaseRow | None
    last: TriggerRow | None  # the last that it received

    @property
    def state(self) -> str:
        if self.lease is None:
            return "not_started"
        return "up" if self.lease.up and self.lease.expires_at > utcnow() else "down"


class Some(NamedTuple, Generic[T]):
    """The latest MAX_LISTED."""

    rows: list[T]
    total: int


class Overview(NamedTuple):
    asking: Some[Ticket]
    stuck: Some[Ticket]
    failed: Some[Ticket]
    undelivered: Some[WriteRecord]
    running: Some[Ticket]
    ended: list[Ticket]  # the last that did not fail
    queued: set[str]
    sources: list[Health]
    activity: dict[date, dict[str, int]]  # Dispositions by UTC day and kind, oldest first
    spend: dict[date, Usage]


class Observed(NamedTuple):
    total: int
    examples: list[tuple[Decision, Trigger]]


def overview(session: Session, sources: Iterable[SourceId]) -> Overview:
    days = _days()
    ended = (col(TicketRow.phase) == "ended") & col(TicketRow.failed).is_not(True)
    lost = select(WriteRow).where(_UNDELIVERED).order_by(col(WriteRow.created_at).desc()).limit(MAX_LISTED)
    return Overview(
        asking=_some(session, TICKET_FILTERS["attention"], MAX_ASKING),
        stuck=_some(session, TICKET_FILTERS["stuck"]),
        failed=_some(session, TICKET_FILTERS["undismissed"]),
        undelivered=Some(
            [write_record(row) for row in session.exec(lost)],
            session.exec(select(func.count()).select_from(WriteRow).where(_UNDELIVERED)).one(),
        ),
        running=_some(session, TICKET_FILTERS["running"]),
        ended=_tickets(session, ended, MAX_LISTED),
        queued=assignments.queued(session),
        sources=health(session, sources),
        activity={start.date(): _activity(session, start, end) for start, end in days},
        spend={start.date(): usage.between(session, start, end) for start, end in days},
    )


def health(session: Session, sources: Iterable[SourceId]) -> list[Health]:
    return [Health(source, leases.get(session, source), _last(session, source)) for source in sources]


def failures_up_to(session: Session, at: datetime) -> dict[str, datetime]:
    query = select(TicketRow.id, TicketRow.changed_at).where(TICKET_FILTERS["undismissed"])
    return dict(session.exec(query.where(TicketRow.changed_at <= at)).all())


def undelivered_page(session: Session, start: Cursor | None) -> Page[WriteRecord]:
    """The dismissed ones too."""

    def load(ids: Sequence[str]) -> dict[str, WriteRecord]:
        rows = session.exec(select(WriteRow).where(col(WriteRow.id).in_(ids)))
        return {row.id: write_record(row) for row in rows}

    return page(
        session, WriteRow.created_at, WriteRow.id, [col(WriteRow.status) == "undelivered"], start, load
    )


def observed(session: Session) -> dict[str, Observed]:
    """What would have been accepted lately, by rule."""
    query = select(DecisionRow.body).where(
        col(DecisionRow.would_accept) == True,  # noqa: E712
        DecisionRow.at > utcnow() - OBSERVED_WITHIN,
    )
    by_rule: dict[str, list[Decision]] = {}
    for body in session.exec(query.order_by(col(DecisionRow.at).desc()).limit(MAX_OBSERVED)).all():
        decision = Decision.model_validate_json(body)
        for rule in decision.matched_rules:
            by_rule.setdefault(rule, []).append(decision)
    return {rule: Observed(len(found), _examples(session, found)) for rule, found in by_rule.items()}


def _examples(session: Session, decisions: Sequence[Decision]) -> list[tuple[Decision, Trigger]]:
    latest = decisions[:MAX_EXAMPLES]
    return [(item, trigger) for item in latest if (trigger := triggers.get(session, item.trigger_id))]


def _some(session: Session, wanted: ColumnElement[bool], limit: int = MAX_LISTED) -> Some[Ticket]:
    total = session.exec(select(func.count()).select_from(TicketRow).where(wanted)).one()
    return Some(_tickets(session, wanted, limit) if total else [], total)


def _tickets(session: Session, wanted: ColumnElement[bool], limit: int) -> list[Ticket]:
    query = select(TicketRow.body).where(wanted).order_by(col(TicketRow.changed_at).desc())
    return [Ticket.model_validate_json(body) for body in session.exec(query.limit(limit))]


def _last(session: Session, source: SourceId) -> TriggerRow | None:
    query = select(TriggerRow).where(TriggerRow.source == source)
    return session.exec(query.order_by(col(TriggerRow.received_at).desc()).limit(1)).first()


def _days() -> list[tuple[datetime, datetime]]:
    """Asked a day at a time, an index alone answers, and nothing is sorted."""
    now, day = utcnow(), timedelta(days=1)
    today = datetime.combine(now.date(), time(), now.tzinfo)
    return [(today - ago * day, today - ago * day + day) for ago in reversed(range(PLOTTED_DAYS))]


def _activity(session: Session, start: datetime, end: datetime) -> dict[str, int]:
    kind = col(DispositionRow.kind)
    query = select(kind, func.count()).where(
        kind.in_(get_args(DispositionKind)), DispositionRow.at >= start, DispositionRow.at < end
    )
    return dict(session.exec(query.group_by(kind)).all())
