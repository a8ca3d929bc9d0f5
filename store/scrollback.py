"""What the record adds to a conversation that is read from its service."""

import json
from datetime import datetime, timedelta

from pydantic import ValidationError
from sqlmodel import Session, col, select

from schemas.base import Value, utcnow
from schemas.context import KeptAttachment
from schemas.conversation import Message, Places
from schemas.ids import SourceId, scoped, source_of
from store import assignments, blobs, positions, triggers
from store.db import dump
from store.tables import AssignmentRow, BlobRow, PostRow, WriteRow

MAX_TURNS = 100  # whose Inputs are known not to be news
REFUSAL_MATTERS = timedelta(days=7)

_REFUSED = "scrollback-refused"


class _Refusal(Value):
    places: Places
    at: datetime


def is_noise(session: Session, message: Message, places: Places, author: str | None) -> bool:
    """A command, a status, one of Threadwork's notices, or any post of the Ticket `author`."""
    if not message.own:
        trigger = triggers.get(session, message.id)
        return trigger is not None and trigger.command is not None and trigger.command.name != "spawn"
    here = [scoped(source_of(message.id), place) for place in places]
    posts = select(WriteRow.kind, WriteRow.ticket_id).where(
        PostRow.message_id == message.message_id, col(PostRow.lane).in_(here), WriteRow.id == PostRow.write_id
    )
    if post := session.exec(posts).first():
        kind, ticket_id = post
        return kind not in ("reply", "file") or (author is not None and ticket_id == author)
    shown = select(AssignmentRow.status_message_id).where(col(AssignmentRow.status_address).is_not(None))
    return message.message_id in session.exec(shown).all()


def input_ids(session: Session, ticket_id: str) -> set[str]:
    """Of the Ticket's turns so far, the running one too. An agent has them from its session, or in a recap."""
    turns = assignments.of_ticket(session, ticket_id, MAX_TURNS)
    return {name for turn in turns if turn.ending != "never_ran" for name in json.loads(turn.inputs)}


def keep_attachments(session: Session, message: Message, ticket_id: str) -> list[str]:
    """The ids by which this Ticket alone can ask for them, in any later turn."""
    kept = (KeptAttachment(message_id=message.id, attachment=each) for each in message.attachments)
    return [blobs.put(session, dump(each).encode(), ticket_id) for each in kept]


def kept_attachment(session: Session, key: str, ticket_id: str) -> KeptAttachment | None:
    row = session.get(BlobRow, key)
    try:
        return KeptAttachment.model_validate_json(row.content) if row and row.ticket_id == ticket_id else None
    except ValidationError:  # the Ticket's long texts are kept here too
        return None


def note_refusal(session: Session, source: SourceId, places: Places) -> None:
    positions.set_note(session, source, _REFUSED, dump(_Refusal(places=places, at=utcnow())))


def last_refused(session: Session, source: SourceId) -> Places | None:
    """Where a turn lately could not read, for `doctor` to try again."""
    note = positions.note(session, source, _REFUSED)
    refusal = _Refusal.model_validate_json(note) if note else None
    return refusal.places if refusal and utcnow() - refusal.at < REFUSAL_MATTERS else None
