"""What an Executor is given for one Assignment, and what it gives back."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator

from schemas.answers import read_answer
from schemas.base import Scrubbed, Value, clip
from schemas.mandate import Mandate
from schemas.permission import Ruling
from schemas.pull_request import Groundwork
from schemas.report import Attention, Report, Usage
from schemas.trigger import INLINE_TEXT_CHARS, Attachment, Quote


class Variable(Value):
    """One entry of the execution environment. An agent sees no other."""

    key: str
    value: str
    description: str


class TurnInput(Value):
    """An Input with its whole text."""

    id: str
    kind: Literal["message", "edit", "event", "child", "policy", "resume"]
    sender: str | None = None  # None: Threadwork's own note
    at: datetime | None = None
    thread: str | None = None
    authority: bool
    text: str
    link: str | None = None
    context: tuple[Quote, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    ci_failed: bool = False


class Turn(Value):
    ticket_id: str
    assignment_id: str
    agent_id: str
    model: str | None = None  # a name among the agent's `models`
    label: str
    mandate: Mandate
    inputs: tuple[TurnInput, ...]
    first: bool  # no earlier turn of this Ticket has finished or been cut off
    ran_elsewhere: bool = False  # the last turn did, so any directory on this host is out of date
    session_id: str | None = None  # the agent session to resume; without one, a later turn needs a recap
    attention: Attention | None = None  # the open question that these Inputs answer
    ruling: Ruling | None = None  # where that was a request for permission
    grants: tuple[str, ...] = ()  # what people have allowed for this task
    groundwork: Groundwork = Groundwork()
    variables: tuple[Variable, ...] = ()  # registered by Sources

    @property
    def moved(self) -> bool:
        return any(item.kind == "resume" and item.id.startswith("moved:") for item in self.inputs)

    @property
    def handed_over(self) -> bool:
        return any(item.kind == "resume" and item.id.startswith("handoff:") for item in self.inputs)

    @property
    def allowed(self) -> bool:
        """Whether its Inputs allow the action that the Attention asks about."""
        if not (self.attention and self.attention.action):
            return False
        if self.ruling:
            return self.ruling.allows
        # The first rules make no Ruling, so the last answer with authority counts.
        answers = (read_answer(item.text, self.attention.choices) for item in self.inputs if item.authority)
        return [answer for answer in answers if answer != "other"][-1:] in (["once"], ["task"])


class TurnResult(Value):
    # Text with no Report is `ready`; a launch failure or a crash is `failed`, with the cause and the fix.
    report: Report | None = None
    usage: Usage | None = None
    steered: tuple[str, ...] = ()  # the Triggers that joined it on its way, which its host fills in


class Pushed(Value):
    url: str  # of the repository
    branch: str
    base: str  # the branch that it started from
    head: str  # the commit that the remote's branch now has
    left_out: str = ""  # a sentence on work in the checkout that is not on the branch


class Cleanup(Value):
    # Why the directory stays: work that exists nowhere else.
    kept: Annotated[Scrubbed, AfterValidator(lambda text: clip(text, INLINE_TEXT_CHARS))] | None = None
    elsewhere: str | None = None  # the host with the directory, which has not been reached
