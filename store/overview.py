"""How things stand: what needs a person, what runs, the Sources' health, and what `observe` held back."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, get_args

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from schemas.base import utcnow
from schemas.binding import Binding
from schemas.decision import Decision, DispositionKind
from schemas.ids import SourceId
from schemas.report import Usage
from schemas.story import WriteRecord
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import assignments, leases, ledger, tickets, triggers, usage
from store.browse import ASKING, TICKET_FILTERS
from store.story import write_record
from store.tables import BindingRow, DecisionRow, DispositionRow, LeaseRow, TicketRow, TriggerRow

MAX_LISTED = 20
MAX_ENDED = 5
MAX_BINDINGS = 200
MAX_OBSERVED = 1_000
MAX_EXAMPLES = 5
PLOTTED_DAYS = 14
FAILED_WITHIN = timedelta(hours=24)
OBSERVED_WITHIN = timedelta(days=7)


class Health(NamedTuple):
    source: SourceId
    lease: LeaseRow | None
    last: TriggerRow | None  # the last that it received

    @property
    def state(self) -> str:
        if self.lease is None:
            return "not_started"
        return "up" if self.lease.up and self.lease.expires_at > utcnow() else "down"


class Overview(NamedTuple):
    """Each list has one more than MAX_LISTED if there are more."""

    asking: list[Ticket]
    stuck: list[Ticket]
    failed: list[Ticket]
    undelivered: list[WriteRecord]
    running: list[Ticket]
    ended: list[Ticket]  # the last MAX_ENDED that did not fail
    queued: set[str]
    sources: list[Health]
    activity: dict[date, dict[str, int]]  # Dispositions by UTC day and kind, oldest first
    spend: dict[date, Usage]


class Observed(NamedTuple):
    total: int
    examples: list[tuple[Decision, Trigger]]


def overview(session: Session, sources: Iterable[SourceId]) -> Overview:
    phase, recent = col(TicketRow.phase), col(TicketRow.changed_at) > utcnow() - FAILED_WITHIN
    days = _days()
    return Overview(
        asking=_tickets(session, ASKING),
        stuck=_tickets(session, phase.in_(("blocked", "interrupted")) & ~col(TicketRow.attention)),
        failed=_tickets(session, TICKET_FILTERS["failed"] & recent),
        undelivered=[write_record(row) for row in ledger.undelivered(session, MAX_LISTED + 1)],
        running=_tickets(session, phase.in_(("starting", "working", "finishing"))),
        ended=_tickets(session, (phase == "ended") & col(TicketRow.failed).is_not(True), MAX_ENDED),
        queued=assignments.queued(session),
        sources=[Health(source, leases.get(session, source), _last(session, source)) for source in sources],
        activity={start.date(): _activity(session, start, end) for start, end in days},
        spend={start.date(): usage.between(session, start, end) for start, end in days},
    )


def bound(session: Session) -> list[tuple[Binding, Ticket | None]]:
    """The soonest to expire first; one more than MAX_BINDINGS if there are more."""
    query = select(BindingRow.body).order_by(col(BindingRow.expires_at).nulls_last()).limit(MAX_BINDINGS + 1)
    found = map(Binding.model_validate_json, session.exec(query).all())
    return [(binding, tickets.get(session, binding.ticket_id)) for binding in found]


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


def _tickets(session: Session, wanted: ColumnElement[bool], limit: int = MAX_LISTED + 1) -> list[Ticket]:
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
