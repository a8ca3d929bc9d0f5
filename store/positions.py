"""What a Source remembers: how far it has read each stream, and small notes. Never a secret."""

from sqlmodel import Session, col, delete, select, update

from schemas.ids import SourceId
from store.db import hold, insert_new
from store.tables import NoteRow, PositionRow


def read_all(session: Session, source: SourceId) -> dict[str, int]:
    rows = session.exec(select(PositionRow).where(PositionRow.source == source))
    return {row.stream: row.position for row in rows}


def advance(session: Session, source: SourceId, stream: str, position: int) -> None:
    """Positions only move forwards, so a gateway that lost its lease cannot cause a replay."""
    if not insert_new(session, PositionRow, source=source, stream=stream, position=position):
        this = (col(PositionRow.source) == source) & (col(PositionRow.stream) == stream)
        session.exec(
            update(PositionRow).where(this, col(PositionRow.position) < position).values(position=position)
        )


def forget(session: Session, source: SourceId, stream: str) -> None:
    """For a stream that no longer exists."""
    session.exec(
        delete(PositionRow).where(col(PositionRow.source) == source, col(PositionRow.stream) == stream)
    )


def note(session: Session, source: SourceId, key: str) -> str | None:
    row = session.get(NoteRow, (source, key))
    return row.value if row else None


def notes(session: Session, source: SourceId, prefix: str) -> dict[str, str]:
    query = select(NoteRow).where(
        NoteRow.source == source, col(NoteRow.key).startswith(prefix, autoescape=True)
    )
    return {row.key: row.value for row in session.exec(query)}


def set_note(session: Session, source: SourceId, key: str, value: str | None) -> None:
    hold(session, "note", source, key)
    session.exec(delete(NoteRow).where(col(NoteRow.source) == source, col(NoteRow.key) == key))
    if value is not None:
        insert_new(session, NoteRow, source=source, key=key, value=value)
