"""The chores that keep failing, for `doctor`. Each process writes only its own."""

from sqlmodel import Session

from schemas.chore import ChoreTrouble
from store import positions
from store.db import dump

_OWNER = "chores"  # in the table of notes, where a Source's id has a colon


def _key(process: str, chore: str) -> str:
    return f"{process}/{chore}"


def note(session: Session, trouble: ChoreTrouble) -> None:
    positions.set_note(session, _OWNER, _key(trouble.process, trouble.chore), dump(trouble))


def is_noted(session: Session, process: str, chore: str) -> bool:
    return positions.note(session, _OWNER, _key(process, chore)) is not None


def clear(session: Session, process: str, chore: str) -> None:
    positions.set_note(session, _OWNER, _key(process, chore), None)


def troubles(session: Session) -> list[ChoreTrouble]:
    return [ChoreTrouble.model_validate_json(body) for body in positions.notes(session, _OWNER, "").values()]
