"""The update by which `sessions_spawn` waits for what became of its spawn."""

from schemas.base import Value
from schemas.phrase import Phrase
from schemas.ticket import TicketCard

SPAWN_VERDICT_UPDATE = "spawn_verdict"


class SpawnQuestion(Value):
    assignment: int
    child_id: str


class SpawnVerdict(Value):
    """With neither field, nothing is decided."""

    child: TicketCard | None = None
    refusal: Phrase | None = None

    @property
    def decided(self) -> bool:
        return bool(self.child or self.refusal)
