"""Where a running process and the saved config differ. Each writes only its own, and renews it while it holds."""

from datetime import datetime, timedelta

from sqlmodel import Session

from schemas.base import Value
from schemas.config_state import ConfigState
from store import positions
from store.db import dump, store_time

LASTS_SECONDS = 60  # so that of a process which never comes back goes by itself

_OWNER = "config"  # in the table of notes, where a Source's id has a colon


class _Kept(Value):
    state: ConfigState
    until: datetime


def is_noted(session: Session, process: str) -> bool:
    return positions.note(session, _OWNER, process) is not None


def save(session: Session, process: str, state: ConfigState | None) -> None:
    until = store_time(session) + timedelta(seconds=LASTS_SECONDS)
    positions.set_note(session, _OWNER, process, dump(_Kept(state=state, until=until)) if state else None)


def of_all(session: Session) -> dict[str, ConfigState]:
    notes = sorted(positions.notes(session, _OWNER, "").items())
    kept = {process: _Kept.model_validate_json(note) for process, note in notes}
    return {process: it.state for process, it in kept.items() if it.until > store_time(session)}
