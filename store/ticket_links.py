"""Links to the read-only page of one Ticket. Only a digest of each is kept, so the store cannot give one away."""

import secrets
from datetime import timedelta

from sqlmodel import Session

from schemas.base import utcnow
from schemas.ids import ThreadKey, digest
from store.tables import TicketLinkRow


def issue(session: Session, ticket_id: str, thread: ThreadKey, lifetime: timedelta) -> str:
    """`thread` is where it will be posted."""
    key = secrets.token_urlsafe(18)
    session.add(
        TicketLinkRow(digest=_digest(key), ticket_id=ticket_id, thread=thread, expires_at=utcnow() + lifetime)
    )
    return key


def find(session: Session, key: str) -> TicketLinkRow | None:
    row = session.get(TicketLinkRow, _digest(key))
    return row if row and row.expires_at > utcnow() else None


def _digest(key: str) -> str:
    return digest(key, length=40)
