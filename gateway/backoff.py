"""When a Source may next log in. It is kept in the store, because a service counts logins, not processes."""

from datetime import datetime, timedelta

from sqlmodel import Session

from schemas.base import Value, utcnow
from schemas.ids import SourceId
from store import positions
from store.db import dump

NOTE = "host:backoff"
MAX_DOUBLINGS = 20


class Backoff(Value):
    failures: int = 0  # in a row
    not_before: datetime | None = None

    def failed(self, first_seconds: float, max_seconds: float) -> "Backoff":
        pause = min(first_seconds * 2 ** min(self.failures, MAX_DOUBLINGS), max_seconds)
        return Backoff(failures=self.failures + 1, not_before=utcnow() + timedelta(seconds=pause))

    def seconds_left(self) -> float:
        return max(0, (self.not_before - utcnow()).total_seconds()) if self.not_before else 0


def load(session: Session, source: SourceId) -> Backoff:
    return Backoff.model_validate_json(positions.note(session, source, NOTE) or "{}")


def save(session: Session, source: SourceId, backoff: Backoff) -> None:
    positions.set_note(session, source, NOTE, dump(backoff))
