"""What the record calls a person or a Ticket."""

from sqlmodel import Session, col, select

from schemas.conversation import Places
from schemas.ids import ThreadKey
from schemas.trigger import Trigger
from store import triggers
from store.tables import TicketRow, TriggerRow


def of_sender(session: Session, sender: str) -> str | None:
    """As of their last Trigger."""
    query = select(TriggerRow.body).where(TriggerRow.sender == sender)
    body = session.exec(query.order_by(col(TriggerRow.received_at).desc()).limit(1)).first()
    return Trigger.model_validate_json(body).actor.name if body else None


def of_ticket(session: Session, ticket_id: str) -> str | None:
    return session.exec(select(TicketRow.label).where(TicketRow.id == ticket_id)).first()


def places_of(session: Session, thread: ThreadKey) -> Places:
    """Where a Thread is, as its own Source last said."""
    latest = reversed(triggers.latest_in(session, thread, 5))
    return next((it.places for it in latest if thread.startswith(f"{it.source}:")), ())
