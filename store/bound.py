"""The bound Threads, and when each will be unbound."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlmodel import Session, col, func, select

from schemas.binding import Binding
from schemas.ticket import Ticket
from store import tickets
from store.tables import BindingRow, TriggerRow

MAX_LISTED = 200


class Bound(NamedTuple):
    binding: Binding
    ticket: Ticket | None
    ends_at: datetime | None
    idle: bool  # it is the idle time that ends it, so activity puts the end off


def listed(session: Session) -> tuple[list[Bound], int]:
    """The soonest to end first, and how many there are in all."""
    query = select(BindingRow.body).order_by(col(BindingRow.expires_at).nulls_last()).limit(MAX_LISTED)
    bindings = map(Binding.model_validate_json, session.exec(query).all())
    found = [of(session, binding, tickets.get(session, binding.ticket_id)) for binding in bindings]
    found.sort(key=lambda it: (it.ends_at is None, it.ends_at))
    return found, session.exec(select(func.count()).select_from(BindingRow)).one()


def of(session: Session, binding: Binding, ticket: Ticket | None) -> Bound:
    """A Thread does not save each sign of activity, so this goes by the record of the same events."""
    if not binding.idle_hours or (ticket and ticket.phase in ("starting", "working")):
        return Bound(binding, ticket, binding.expires_at, False)
    written = select(TriggerRow.received_at).where(TriggerRow.thread == binding.thread)
    last = session.exec(written.order_by(col(TriggerRow.at).desc()).limit(1)).first()
    active_at = max(filter(None, (binding.bound_at, last, ticket.changed_at if ticket else None)))
    idle_at = active_at + timedelta(hours=binding.idle_hours)
    ends_at = min(idle_at, binding.expires_at or idle_at)
    return Bound(binding, ticket, ends_at, ends_at == idle_at)
