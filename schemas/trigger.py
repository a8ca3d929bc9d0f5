"""A Trigger: one immutable event from a Source."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from schemas.address import Address
from schemas.base import Value, clip, clip_bytes
from schemas.ids import SourceId, ThreadKey, scoped, source_of
from schemas.mandate import Actor, Mandate
from schemas.phrase import Phrase

MAX_TEXT_CHARS = 200_000
INLINE_TEXT_CHARS = 1_000  # what a history holds of any text; the store has the rest
MAX_ARGUMENT_CHARS = 200
MAX_ATTACHMENTS = 100
MAX_ATTACHMENT_BYTES = 100 * 2**20
MAX_ATTACHED_BYTES = 250 * 2**20  # all of one message's
MAX_SLIM_BYTES = 4_400  # so that a Ticket with all its queues full fits in one payload
MIN_INLINE_BYTES = 200

Mode = Literal["run", "session"]
OptionName = Literal["agent", "model", "repo"]
CommandName = Literal[
    "accept",
    "agents",
    "attach",
    "decline",
    "diff",
    "focus",
    "forget",
    "handoff",
    "help",
    "interrupt",
    "jobs",
    "log",
    "memory",
    "model",
    "new",
    "now",
    "remember",
    "retry",
    "session_ttl",
    "spawn",
    "stop",
    "unfocus",
    "unsubscribe",
    "usage",
    "why",
]


class Command(Value):
    """A Trigger that no model or Executor sees. The task of `spawn`, or a note, is the Trigger's text."""

    name: CommandName
    target: str | None = None
    duration: str | None = None  # session_ttl
    binding_id: str | None = None  # unfocus: only this one, so that a late click cannot remove a successor
    agent: str | None = None  # spawn, handoff
    model: str | None = None  # spawn, model
    repo: str | None = None  # spawn, like the rest below
    label: str | None = None
    thread: bool | None = None
    mode: Mode | None = None
    run_timeout_seconds: float | None = None
    problem: Phrase | None = None  # it was typed wrongly; the sender gets this


class Option(Value):
    """A word of a request such as `model:fast`, which is taken out of its text."""

    name: OptionName
    value: str


class Quote(Value):
    """Another message that a request brings along. It never carries authority."""

    relation: Literal["reply", "opener", "forward", "detail"]
    author: str
    text: str


class Attachment(Value):
    name: str
    size: int | None = None
    ref: dict[str, str]  # what the Source needs to download it later; no signed link


class Parent(Value):
    """The Ticket whose agent asked for a spawn."""

    ticket_id: str
    agent: str
    depth: int
    mandate: Mandate
    awaits_start: bool = False  # it is to be told once the child has started


class Trigger(Value):
    # <kind>:<account>:<the event's own id>, the same however often it is read
    id: str = Field(pattern=r"^[^:]+:[^:]+:")
    kind: Literal["message", "edit", "deletion", "event"] = "message"
    threads: tuple[ThreadKey, ...] = Field(min_length=1)  # the home first; the rest are Correlation
    # The Source's own ids of where this happened, narrowest first, ending with the channel or repository.
    places: tuple[str, ...] = Field(min_length=1)
    actor: Actor
    text: str = ""  # without the mention of the agent
    at: AwareDatetime  # by the Source's clock
    via: str  # "live event", "catch-up", "slash command", ...
    reply_to: Address
    message_id: str | None = None  # the Source's own, for `why`
    link: str | None = None
    addressed: bool = False
    aimed_elsewhere: bool = False  # it mentions or answers another person, and not the agent
    direct: bool = False  # a DM
    public: bool = False  # strangers can write here
    command: Command | None = None
    options: tuple[Option, ...] = ()
    refers_to: str | None = None  # the Trigger that an edit or a deletion concerns
    replies_to_ticket: str | None = None
    replies_to_write: str | None = None
    echo: str | None = None  # it was written elsewhere, so the people at `reply_to` are shown this blob
    only_a_reply: bool = False  # if that Ticket does not take it, it is no request for new work
    context: tuple[Quote, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    closes: bool = False  # the home Thread's subject, such as a pull request, is done
    routine: bool = False  # good news, such as passing CI, which wakes only a Ticket that is waiting
    # Until then the Source collects Threadwork's direct response from the ledger and shows it itself.
    held_until: datetime | None = None
    muted: bool = (
        False  # it repeats one that is answered elsewhere, so its response is recorded and not posted
    )
    skipped: Phrase | None = None  # its Source will not have it run; it comes only to be recorded
    parent: Parent | None = None
    trace: str | None = None  # W3C traceparent
    clipped: bool = False  # the whole Trigger is in the store
    has_files: bool = False  # of a clipped one

    @property
    def home(self) -> ThreadKey:
        return self.threads[0]

    @property
    def source(self) -> SourceId:
        return source_of(self.id)

    @property
    def sender(self) -> str:
        return scoped(self.source, self.actor.id)

    @property
    def place(self) -> str:
        """What a command means by "here"."""
        return scoped(self.source, self.places[-1])

    @property
    def top_level(self) -> bool:
        """It was written in a channel, outside any thread."""
        return len(self.places) == 1 and not self.direct

    @property
    def by_person(self) -> bool:
        return self.actor.kind == "person"

    @property
    def original_id(self) -> str:
        return self.refers_to or self.id

    def option(self, name: OptionName) -> str | None:
        """What its sender chose, in a message or a command."""
        in_command = getattr(self.command, name) if self.command else None
        return next((option.value for option in self.options if option.name == name), in_command)

    def room_for_text(self) -> int:
        """The bytes that its other fields leave in the form that workflows see."""
        bare = self._clipped("").model_dump_json(exclude_none=True)
        return MAX_SLIM_BYTES - len(bare.encode())

    def slim(self) -> "Trigger":
        """The bounded form that workflows see."""
        text = clip_bytes(clip(self.text, INLINE_TEXT_CHARS), max(self.room_for_text(), MIN_INLINE_BYTES))
        return self._clipped(text) if text != self.text or self.context or self.attachments else self

    def _clipped(self, text: str) -> "Trigger":
        left_out = {"context": (), "attachments": (), "clipped": True, "has_files": bool(self.attachments)}
        return self.model_copy(update={"text": text, **left_out})
