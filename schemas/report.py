"""What an Assignment tells its Ticket."""

from datetime import datetime
from typing import Literal

from schemas.base import Scrubbed, Value

ReportKind = Literal["progress", "waiting", "ready", "blocked", "failed", "dropped"]

MAX_CHOICES = 5


class Attention(Value):
    """A question for a person."""

    question: Scrubbed
    choices: tuple[Scrubbed, ...] = ()
    needs_authority: bool = False  # a guest cannot answer it
    action: str | None = None  # the digest of a tool call, which the first choice allows
    # Of a request for permission, since the second rules.
    id: str | None = None  # of the write that asks it
    assignment: int | None = None  # that asked
    asked_at: datetime | None = None
    destination: str | None = None  # where it was posted
    grants: tuple[str, ...] = ()  # the rules that "Allow for this task" adds

    @property
    def key(self) -> str:
        """No other request for permission of its Ticket has the same."""
        return self.id or self.choices[0]


class Report(Value):
    kind: ReportKind
    text: str = ""
    body: str | None = None  # the blob with the whole text, where `text` is only its start
    attention: Attention | None = None
    in_passing: bool = False  # the turn ended with no words, so these are what the agent said on the way
    unread: bool = False  # the turn failed before any agent saw its Inputs


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


class AssignmentResult(Value):
    ending: Literal["finished", "cut_off", "never_ran"]
    report: Report | None = None  # None from a finished turn: the agent said nothing
    steered: tuple[str, ...] = ()  # the Triggers that a finished turn was given on its way
    session_id: str | None = None
    host: str | None = None  # where it ran
    elsewhere: str | None = None  # the host with the Ticket's directory, which has not been reached
    can_move: bool = False  # with `elsewhere`: the checkpoints have all of the Ticket's work
