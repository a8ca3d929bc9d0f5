"""An agent's request for permission, and a person's Ruling on it."""

from dataclasses import dataclass
from typing import Literal

from schemas.base import Value
from schemas.ids import digest
from schemas.report import Attention

RULING_UPDATE = "permission_ruling"
MAX_GRANTS = 50  # of one Ticket; past this the oldest is asked about again
MAX_GRANT_CHARS = 200
MAX_GRANTS_CHARS = 400  # of one question, which names them all

ActionKind = Literal["read", "edit", "shell", "fetch", "tool"]
Answer = Literal["once", "task", "deny", "other"]  # the last: any other words, which allow nothing


@dataclass(frozen=True)
class Action:
    """A tool call, in the same terms for every agent."""

    kind: ActionKind
    identity: str  # all that "once" allows
    title: str
    subjects: tuple[str, ...] = ()  # the command, the paths, the URL or the tool's name, where they are known
    diff: str = ""
    arguments: str = ""  # shown where nothing above says what it does
    reason: str = ""  # the agent's own

    @property
    def digest(self) -> str:
        return digest(self.identity, length=32)

    @property
    def same_call(self) -> str:
        """The grant for this call alone, with the same arguments."""
        return f"call:{self.digest}"


class Ruling(Value):
    attention: Attention
    answer: Answer
    trigger_id: str

    @property
    def allows(self) -> bool:
        return self.answer in ("once", "task")


class RulingQuestion(Value):
    assignment: int
    attention_id: str
