"""Why a write failed, as a Phrase beside the English of its `error`."""

from sqlmodel import Session, col, update

from schemas.phrase import Phrase
from store.db import dump
from store.tables import WriteRow


def note(session: Session, write_id: str, cause: Phrase | None) -> None:
    session.exec(
        update(WriteRow).where(col(WriteRow.id) == write_id).values(cause=dump(cause) if cause else None)
    )


def of(row: WriteRow) -> Phrase | None:
    return Phrase.model_validate_json(row.cause) if row.cause else None
