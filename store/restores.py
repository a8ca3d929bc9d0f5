"""What a store remembers of having been restored.

Between the backup and the restore lies a gap, in which the server that was backed up may have gone on working.
"""

from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, update

from schemas.base import Value, utcnow
from schemas.write import Write
from store import positions, triggers
from store.db import dump
from store.tables import AssignmentRow, NoteRow

SETTLES_WITHIN = timedelta(hours=1)  # by then, what was queued or due in the gap has been posted

_OWNER, _GAP = (
    "restore",
    "gap",
)  # in the table of notes, with a note for each Ticket that has been asked again


class Gap(Value):
    begins: datetime
    ends: datetime
    resumed_at: datetime | None = None  # when a worker first ran after it


def gap(session: Session) -> Gap | None:
    note = positions.note(session, _OWNER, _GAP)
    return Gap.model_validate_json(note) if note else None


def open_gap(session: Session, backed_up_at: datetime) -> None:
    earlier = gap(session)
    begins = earlier.begins if earlier and earlier.resumed_at is None else backed_up_at
    session.exec(delete(NoteRow).where(col(NoteRow.source) == _OWNER))
    positions.set_note(session, _OWNER, _GAP, dump(Gap(begins=begins, ends=utcnow())))
    # Left as cut off, such a turn would be resumed or reported. As one that never ran, it is held like any other.
    session.exec(update(AssignmentRow).where(col(AssignmentRow.state) == "running").values(state="pending"))


def resume(session: Session) -> None:
    if (found := gap(session)) and found.resumed_at is None:
        positions.set_note(session, _OWNER, _GAP, dump(found.model_copy(update={"resumed_at": utcnow()})))


def is_after(session: Session, found: Gap, trigger_id: str) -> bool:
    trigger = triggers.get(session, trigger_id)
    return trigger is not None and trigger.at >= found.ends


def was_asked_again(session: Session, ticket_id: str) -> bool:
    return positions.note(session, _OWNER, ticket_id) is not None


def note_asked_again(session: Session, ticket_id: str) -> None:
    positions.set_note(session, _OWNER, ticket_id, "asked again")


def may_be_posted_since(session: Session, write_body: str) -> datetime | None:
    """For a write that may have been made in the gap."""
    found = gap(session)
    if found is None or utcnow() - (found.resumed_at or utcnow()) > SETTLES_WITHIN:
        return None
    write = Write.model_validate_json(write_body)
    if write.ticket_id and was_asked_again(session, write.ticket_id):
        return None
    return None if any(is_after(session, found, it) for it in write.answers) else found.begins
