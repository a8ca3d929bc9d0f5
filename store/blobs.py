"""Long texts and files, which histories only name."""

import hashlib

from sqlmodel import Session

from schemas.base import utcnow
from store.db import insert_new
from store.tables import BlobRow


def put(session: Session, content: bytes, ticket_id: str) -> str:
    """It is kept for as long as that Ticket's record."""
    key = hashlib.sha256(ticket_id.encode() + content).hexdigest()[:32]
    insert_new(session, BlobRow, id=key, ticket_id=ticket_id, created_at=utcnow(), content=content)
    return key


def get(session: Session, key: str) -> bytes:
    return session.get_one(BlobRow, key).content


def whole_text(session: Session, text: str, body: str | None) -> str:
    return get(session, body).decode() if body else text
