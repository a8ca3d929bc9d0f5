"""All that the record holds about one message or Ticket."""

from datetime import datetime

from schemas.base import Value
from schemas.decision import Decision, Disposition
from schemas.ids import ThreadKey
from schemas.phrase import Phrase
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from schemas.write import Reply


class AssignmentRecord(Value):
    ticket_id: str
    number: int
    agent: str | None = None
    state: str
    ending: str | None = None
    report: str | None = None  # its kind
    started_at: datetime | None = None
    ended_at: datetime | None = None


class WriteRecord(Reply):
    thread: ThreadKey  # where it went, or was to go
    error: str | None = None  # of the last attempt that failed
    cause: Phrase | None = None  # the same, for any language
    finished_at: datetime | None = None


class Story(Value):
    trigger: Trigger
    deleted: bool = False
    dispositions: tuple[Disposition, ...]  # those of its edits too
    decisions: tuple[Decision, ...]
    tickets: tuple[Ticket, ...]
    assignments: tuple[AssignmentRecord, ...]
    writes: tuple[WriteRecord, ...]
