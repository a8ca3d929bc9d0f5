"""How far a feed has been read.

GitHub's times are whole seconds and its replicas lag, so each read overlaps the last, and what was read in
the overlap is remembered by name.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from pydantic import Field
from sqlmodel import Session

from schemas.base import State
from schemas.ids import SourceId
from store import positions

OVERLAP = timedelta(minutes=5)


class Cursor(State):
    position: datetime
    # By issue or pull request: each thing that was read, and when it happened.
    read: dict[str, dict[str, datetime]] = Field(default_factory=dict)
    # Those that could not be read, or whose pin has not reached the store, and from when they are still to be.
    held: dict[str, datetime] = Field(default_factory=dict)

    @property
    def floor(self) -> datetime:
        return self.position - OVERLAP

    def floor_of(self, ref: str) -> datetime:
        return self.held.get(ref, self.floor)

    def draft(self) -> "Cursor":
        """A copy to change. The inner dictionaries are only ever replaced."""
        return self.model_copy(update={"read": dict(self.read), "held": dict(self.held)})

    def note(self, ref: str, marks: Mapping[str, datetime]) -> None:
        """A list that lags can show an older form after a newer one, so no time goes back."""
        known = self.read.get(ref, {})
        self.read[ref] = known | {name: max(at, known.get(name, at)) for name, at in marks.items()}

    def advance(self, to: datetime) -> None:
        self.position = max(self.position, to)
        recent = {
            ref: {name: at for name, at in names.items() if at >= self.floor_of(ref)}
            for ref, names in self.read.items()
        }
        self.read = {ref: names for ref, names in recent.items() if names}


def load(session: Session, source: SourceId, feed: str) -> Cursor | None:
    saved = positions.note(session, source, f"cursor:{feed}")
    return Cursor.model_validate_json(saved) if saved else None


def save(session: Session, source: SourceId, feed: str, cursor: Cursor) -> None:
    """Never backwards, so a gateway that lost its lease cannot cause a replay."""
    saved = load(session, source, feed)
    if saved is None or saved.position <= cursor.position:
        positions.set_note(session, source, f"cursor:{feed}", cursor.model_dump_json())
