"""The team's notes. They stay until somebody forgets them."""

from collections.abc import Collection

from sqlmodel import Session, col, delete, func, select

from schemas.base import utcnow
from schemas.memory import MAX_NOTES, Note
from schemas.trigger import Trigger
from store.db import dump, hold, insert_new
from store.tables import MemoryRow


def notes(session: Session, scopes: Collection[str] | None = None) -> list[Note]:
    """Oldest first. By default those of every scope."""
    query = select(MemoryRow.body).order_by(col(MemoryRow.number))
    if scopes is not None:
        query = query.where(col(MemoryRow.scope).in_(scopes))
    return [Note.model_validate_json(body) for body in session.exec(query)]


def remember(session: Session, scope: str, text: str, asked: Trigger) -> Note | None:
    """None: the scope is full. The same words make no second note."""
    hold(session, "memory")
    kept = notes(session, [scope])
    if same := next((note for note in kept if note.text == text), None):
        return same
    if len(kept) >= MAX_NOTES:
        return None
    number = (session.exec(select(func.max(MemoryRow.number))).one() or 0) + 1
    note = Note(
        number=number, scope=scope, text=text, sender=asked.sender, sender_name=asked.actor.name, at=utcnow()
    )
    insert_new(session, MemoryRow, number=number, scope=scope, body=dump(note))
    return note


def forget(session: Session, number: int) -> None:
    session.exec(delete(MemoryRow).where(col(MemoryRow.number) == number))
