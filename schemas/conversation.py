"""What was said in a place, as its service has it, and the Scrollback port that reads it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from datetime import datetime

from pydantic import AwareDatetime

from schemas.base import Value
from schemas.ids import ThreadKey
from schemas.mandate import Actor
from schemas.trigger import Attachment

# As in a Trigger: the Source's own ids, narrowest first. A Thread that has had no Trigger is its own id alone.
Places = tuple[str, ...]


class Message(Value):
    """A message, a comment or an issue's description. It is context, and never carries authority."""

    id: str  # the id that its Trigger has, or would have
    message_id: str  # the service's own, as `Channel.send` returns it
    sender: Actor  # it needs no roles
    at: AwareDatetime  # when it was first posted
    text: str  # with its embeds, cards, blocks and forwards as text
    link: str | None = None
    attachments: tuple[Attachment, ...] = ()  # for `Channel.download`
    own: bool = False  # this account posted it, as itself or as a Persona
    public: bool = False  # strangers can write here


class Linked(Value):
    """What a link points at."""

    thread: ThreadKey  # `may_follow` is asked about this before anybody sees the message
    places: Places
    message: Message


class ThreadTitle(Value):
    """How people know a Thread."""

    name: str | None = None  # a thread's name, or an issue's title
    channel: str | None = None  # as people write it: "#general", "acme/shop"
    link: str | None = None

    @property
    def words(self) -> str:
        return " / ".join(filter(None, (self.channel, self.name)))


class Scrollback(ABC):
    """Reads one account's conversations from its service. A worker calls it, so it has no live connection.

    Each method raises as a Channel does. The message of a ChannelRefused names the missing permission and
    how to grant it: the agent and `doctor` both repeat it.
    """

    @abstractmethod
    def earlier(self, places: Places, until: datetime) -> AsyncIterator[Message]:
        """The messages in `places[0]`, newest first, fetching a page only when it is reached.

        None from `until` itself or before may be left out. Later ones may be given, and are dropped.
        For a channel it is the top level. Joins, pins and the like are not messages.
        """

    async def opener(self, places: Places) -> Message | None:
        """What a thread began with, or an issue's title and description. `earlier` may give it too."""
        return None

    async def linked(self, url: str) -> Linked | None:
        """None for a link that is not this service's, which takes no request, or to something that is gone."""
        return None

    async def title(self, places: Places) -> ThreadTitle:
        return ThreadTitle()

    async def with_names(self, text: str, places: Places) -> str:
        """With `@alice` and `#general` for the service's markup. What cannot be looked up stays as it is."""
        return text

    async def with_roles(self, sender: Actor, places: Places) -> Actor:
        """As in a Trigger. Asked only where guests are quiet, once for each sender who is not listed by id."""
        return sender
