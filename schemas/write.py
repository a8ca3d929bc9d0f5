"""Writes: everything that Threadwork puts on a Channel."""

from datetime import datetime
from typing import Literal

from schemas.address import Address
from schemas.base import Value
from schemas.binding import Binding
from schemas.phrase import Phrase

WriteKind = Literal[
    "receipt",  # a reaction
    "reply",  # an agent's result or question
    "notice",  # Threadwork's own words
    "file",
    "silence",  # nothing is posted; it tells whoever waits that the turn is over
]
Sign = Literal["waiting", "taken", "dropped"]  # of a message that came during a turn
Outcome = Literal["ok", "failed", "refused", "stopped"]
WriteStatus = Literal["pending", "delivered", "undelivered", "dropped"]


class Persona(Value):
    label: str
    avatar_url: str | None = None


class File(Value):
    name: str
    blob: str


class Write(Value):
    """Its words are the phrase, then the agent's text."""

    id: str
    kind: WriteKind
    address: Address
    phrase: Phrase | None = None
    lines: tuple[Phrase, ...] = ()  # more phrases, one to a line
    text: str = ""
    body: str | None = None  # the blob with the whole text, where `text` is only its start
    file: File | None = None
    sign: Sign | None = None  # a receipt's
    choices: tuple[str, ...] = ()  # of an Attention
    ping: str | None = None  # the one sender whom it notifies, if it is posted on their Source
    proposal: str | None = None  # its two choices accept and decline this one
    answers: tuple[str, ...] = ()  # the Triggers to which this is the response
    outcome: Outcome = "ok"
    ticket_id: str | None = None
    persona: Persona | None = None
    binding: Binding | None = None  # the Ticket's, for `subagent_delivery_target`
    fallback: Address | None = None  # the requester's Channel
    held_until: datetime | None = None
    muted: bool = False  # it is recorded, and never posted
    trace: str | None = None

    @property
    def public(self) -> bool:
        """Whether it is meant for everyone at its address."""
        return not (self.held_until or self.muted)


class Part(Value):
    """One post of a write, ready to send."""

    key: str  # the same on every retry; at most 25 characters, for an idempotency key
    index: int
    address: Address
    text: str = ""
    file_name: str | None = None
    file_content: bytes | None = None
    choices: tuple[str, ...] = ()
    ticket_id: str | None = None
    persona: Persona | None = None
    ping: str | None = None  # the service's id of the one person to notify
    plain: bool = False  # the service refused its formatting


class Status(Value):
    """The one message that is edited in place while an agent works."""

    key: str
    address: Address
    ticket_id: str
    text: str
    stop_label: str = "Stop"
    now_label: str | None = None  # of the button for `/now`, while a message waits


class Reply(Value):
    """A write as the ledger has it, for those who collect their answer there."""

    write_id: str
    kind: WriteKind
    text: str
    outcome: Outcome
    status: WriteStatus
    ticket_id: str | None = None
    choices: tuple[str, ...] = ()
    file: File | None = None
    held: bool = False  # it was not posted, because its Source is to show it
    at: datetime
