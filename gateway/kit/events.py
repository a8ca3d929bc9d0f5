"""What happens in a chat, in the one shape that the kit reads whichever service it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from schemas.mandate import Actor
from schemas.trigger import Attachment, Trigger

N = TypeVar("N")

LIVE, CATCH_UP, POLL = "live event", "catch-up", "poll"  # a Trigger's `via`
TOP_LEVEL, IN_THREAD, DIRECT = "text", "thread", "dm"  # the `place` in an Address's `extra`

Fate = Literal["archived", "deleted"]


@dataclass(frozen=True)
class Place:
    """A channel or a direct chat, or a thread in one."""

    channel: str
    thread: str | None = None  # one that hangs on a message has that message's id
    direct: bool = field(default=False, compare=False)
    private: bool = field(default=False, compare=False)  # a thread that its channel's readers cannot see
    extra: Mapping[str, str] = field(default_factory=dict, compare=False)  # for the Address

    @property
    def top(self) -> "Place":
        """The channel or direct chat that this is, or is inside."""
        return Place(self.channel, direct=self.direct) if self.thread else self

    @property
    def is_top_level(self) -> bool:
        """Here each message starts a Thread. Any other place is one Thread."""
        return not (self.thread or self.direct)


@dataclass(frozen=True, kw_only=True)
class Message(Generic[N]):
    """What can be told of a message with no look-up."""

    native: N  # the service's own form
    place: Place
    id: str
    position: int  # it grows with time, and can be compared across places
    at: datetime
    author: Actor
    text: str  # without the mentions of the agent
    own: bool = False
    to_agent: bool = False
    to_others: bool = False
    parent: str | None = None  # the message that it answers
    parent_is_own: bool | None = None  # None: only the ledger can tell
    root: str | None = None  # outside a thread, the first of a chain of replies that is one conversation
    in_own_thread: bool = False  # the bot made its thread
    opens: Place | None = None  # the thread on it, if a catch-up should read that
    edited_at: datetime | None = None
    deleted: bool = False  # the history lists it as gone
    attachments: tuple[Attachment, ...] = ()
    link: str | None = None
    fingerprint: str | None = None  # shared by a repeat that comes under another id


@dataclass(frozen=True)
class Posted:
    message: Message[Any]

    @property
    def place(self) -> Place:
        return self.message.place


@dataclass(frozen=True)
class Edited:
    """It counts only with `edited_at`, and only if the words have changed."""

    message: Message[Any]

    @property
    def place(self) -> Place:
        return self.message.place


@dataclass(frozen=True)
class Deleted:
    place: Place
    message_id: str


@dataclass(frozen=True)
class Acted:
    """A button or a slash command was used here. With no Trigger, the Source has submitted it itself."""

    place: Place
    trigger: Trigger | None = None


@dataclass(frozen=True)
class Closed:
    """A thread is over. With no `fate`, the service is asked whether it is."""

    place: Place
    fate: Fate | None


Event = Posted | Edited | Deleted | Acted | Closed
