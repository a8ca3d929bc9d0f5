"""The bound Threads, and when each will be unbound."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlmodel import Session, col, select

from schemas.binding import Binding
from schemas.ticket import Ticket
from store import tickets
from store.browse import Cursor, Page, page_of
from store.tables import BindingRow, TriggerRow


class Bound(NamedTuple):
    binding: Binding
    ticket: Ticket | None
    ends_at: datetime | None
    idle: bool  # it is the idle time that ends it, so activity puts the end off


def listed(session: Session, start: Cursor | None) -> Page[Bound]:
    bindings = map(Binding.model_validate_json, session.exec(select(BindingRow.body)))
    found = page_of(bindings, lambda it: (it.bound_at, it.id), start)
    rows = [of(session, binding, tickets.get(session, binding.ticket_id)) for binding in found.rows]
    return Page(rows, found.total, found.newer, found.older)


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
