"""The workers' disks that are short of room, for `doctor` and `/readyz` on other machines."""

from datetime import datetime, timedelta

from sqlmodel import Session

from schemas.base import Value
from store import positions
from store.db import dump, store_time
from store.disk import Disk

LASTS = timedelta(minutes=10)  # an older note is of a worker that has ended

_OWNER = "disks"  # in the table of notes


class _Note(Value):
    disk: Disk
    at: datetime


def note_disk(session: Session, host: str, disk: Disk) -> None:
    note = None if disk.room == "ok" else dump(_Note(disk=disk, at=store_time(session)))
    positions.set_note(session, _OWNER, host, note)


def short_disks(session: Session) -> dict[str, Disk]:
    """By host."""
    notes = {host: _Note.model_validate_json(it) for host, it in positions.notes(session, _OWNER, "").items()}
    return {host: note.disk for host, note in notes.items() if store_time(session) - note.at < LASTS}
