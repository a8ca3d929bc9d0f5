"""Where a running process and the saved config differ. Each process writes only its own."""

from sqlmodel import Session

from schemas.config_state import ConfigState
from store import positions
from store.db import dump

_OWNER = "config"  # in the table of notes, where a Source's id has a colon


def get(session: Session, process: str) -> ConfigState | None:
    note = positions.note(session, _OWNER, process)
    return ConfigState.model_validate_json(note) if note else None


def save(session: Session, process: str, state: ConfigState | None) -> None:
    positions.set_note(session, _OWNER, process, dump(state) if state else None)


def of_all(session: Session) -> dict[str, ConfigState]:
    notes = positions.notes(session, _OWNER, "")
    return {process: ConfigState.model_validate_json(note) for process, note in sorted(notes.items())}
