"""Where a Channel writes."""

from schemas.base import Value
from schemas.ids import SourceId, ThreadKey, source_of


class Address(Value):
    """Only the Source's own Channel interprets `channel`, `message` and `extra`. None may hold a secret."""

    thread: ThreadKey  # the Thread that a reply to the write joins
    channel: str
    message: str | None = None  # what to reply to, and where a receipt goes
    persona: bool = False  # an agent's words appear under its own name here
    extra: dict[str, str] = {}

    @property
    def source(self) -> SourceId:
        return source_of(self.thread)

    @property
    def destination(self) -> str:
        """Writes that share this keep their order."""
        return f"{self.source}:{self.channel}"

    @property
    def lane(self) -> str:
        """The name under which plugins for 0.1.0 know `destination`."""
        return self.destination
