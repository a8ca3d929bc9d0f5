"""The recorded Triggers over which a candidate Policy can be tried."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session, col, select

from schemas.decision import Decision, Disposition
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import tickets, triggers
from store.tables import DecisionRow, DispositionRow, TriggerRow

MAX_DECISIONS = 10


class Case(NamedTuple):
    trigger: Trigger
    disposition: Disposition  # the last with one of the wanted reasons
    earlier: list[Decision]  # in its Thread, oldest first
    tickets: dict[str, Ticket]  # those of the Disposition and of the earlier Decisions


def cases(session: Session, reasons: Collection[str], since: datetime, limit: int) -> list[Case]:
    """The latest Triggers that have a Disposition with one of these reasons, oldest first."""
    wanted = col(DispositionRow.reason).in_(reasons)
    judged = select(DispositionRow.id).where(DispositionRow.trigger_id == TriggerRow.id, wanted).exists()
    query = select(TriggerRow.body).where(
        TriggerRow.received_at >= since, col(TriggerRow.deleted).is_(False), judged
    )
    bodies = session.exec(query.order_by(col(TriggerRow.received_at).desc()).limit(limit)).all()
    return [_case(session, Trigger.model_validate_json(body), reasons) for body in reversed(bodies)]


def _case(session: Session, trigger: Trigger, reasons: Collection[str]) -> Case:
    last = [item for item in triggers.dispositions_of(session, [trigger.id]) if item.reason.key in reasons][
        -1
    ]
    query = select(DecisionRow.body).join(TriggerRow, col(TriggerRow.id) == DecisionRow.trigger_id)
    query = query.where(TriggerRow.thread == trigger.home, TriggerRow.at < trigger.at)
    bodies = session.exec(query.order_by(col(DecisionRow.at).desc()).limit(MAX_DECISIONS)).all()
    earlier = [Decision.model_validate_json(body) for body in reversed(bodies)]
    ids = [*(decision.ticket_id for decision in earlier), last.ticket_id]
    found = {name: ticket for name in ids if name and (ticket := tickets.get(session, name))}
    return Case(trigger, last, earlier, found)
