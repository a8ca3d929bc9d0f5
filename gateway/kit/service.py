"""What a chat Source supplies. The kit does the rest."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, Literal

from gateway.connector import Account
from gateway.kit.events import DIRECT, IN_THREAD, TOP_LEVEL, Fate, Message, N, Place
from gateway.kit.posts import OwnPost
from gateway.kit.retry import is_outage
from schemas.address import Address
from schemas.base import utcnow
from schemas.ids import ThreadKey, scoped
from schemas.mandate import Actor
from schemas.trigger import Trigger

if TYPE_CHECKING:
    from gateway.kit.feed import Feed


class ChatService(ABC, Generic[N]):
    """One run of an account's read side. Its methods raise as a Channel does."""

    # Whether live events come in order, and none is left out while connected. If not, only a reading of
    # the history moves a position, and it stays `history_lag` back.
    gapless = False
    history_lag = timedelta(minutes=2)
    # Whether a thread is written to by its own id. If not, it is the replies to a message.
    threads_are_channels = False
    shared_stream = "channels"  # the stored position of every place that has none of its own
    edit_mark = "edit:"  # in the id of an edit's Trigger, before its time

    def __init__(self, account: Account[Any]) -> None:
        self.account = account

    @property
    @abstractmethod
    def ids_unique_in(self) -> Literal["account", "channel"]:
        """How far a message's id is unique."""

    @abstractmethod
    async def listen(self, feed: "Feed") -> None:
        """Connect, and put events into the feed until cancelled."""

    @abstractmethod
    def messages_after(self, place: Place, position: int) -> AsyncIterator[Message[N]]:
        """Oldest first. Older ones may come too, and are looked at for edits, deletions and threads."""

    @abstractmethod
    def position_at(self, moment: datetime) -> int:
        """The position that a message of that time has."""

    async def channels(self) -> Sequence[Place]:
        """For `Feed.catch_up_all`: where the bot is. Direct chats that it has heard from need no listing."""
        return ()

    async def unread(self, channel: Place, followed: Sequence[Place]) -> Sequence[Place]:
        """What a catch-up of a channel reads, besides the threads that its messages open."""
        return [channel, *followed]

    async def now(self) -> datetime:
        """By the service's clock, or a little earlier."""
        return utcnow()

    async def located(self, message: Message[N]) -> Message[N]:
        """With its thread, where the event did not say which that is. Its channel stays the same."""
        return message

    async def actor(self, message: Message[N], *, urgent: bool) -> Actor:
        """Its author, with name and roles. An urgent one is a stop, which waits for no name."""
        return message.author

    async def with_context(self, trigger: Trigger, message: Message[N]) -> Trigger:
        """Adds what the message refers to. It is not called for a command, except a spawn."""
        return trigger

    async def unrecorded_post(self, message: Message[N], post_id: str) -> OwnPost | None:
        """Our post that `message` answers, when the ledger does not have that id. See `posts`."""
        return None

    async def fate_of(self, place: Place) -> Fate | None:
        return None

    def is_outage(self, error: BaseException) -> bool:
        """Whether it passes by itself."""
        return is_outage(error)

    # These names are stored, so a Source that has been released must keep giving the same.

    def stream(self, place: Place) -> str:
        """Under which a place's position is stored."""
        if place.thread:
            return self._own_id(place, place.thread)
        return f"dm:{place.channel}" if place.direct else place.channel

    def key(self, place: Place, message_id: str) -> str:
        """The id of a message's Trigger, and the key of the Thread that it starts."""
        return scoped(self.account.source, self._own_id(place, message_id))

    def thread_key(self, place: Place) -> ThreadKey:
        if place.thread and not place.direct:
            return self.key(place, place.thread)
        return scoped(self.account.source, place.channel)

    def places(self, place: Place) -> tuple[str, ...]:
        return (self._own_id(place, place.thread), place.channel) if place.thread else (place.channel,)

    def address(self, place: Place, home: ThreadKey, message_id: str | None = None) -> Address:
        kind = DIRECT if place.direct else IN_THREAD if place.thread else TOP_LEVEL
        channel, extra = place.channel, {"place": kind}
        if place.thread and self.threads_are_channels:
            channel, extra["parent"] = place.thread, place.channel
        elif place.thread:
            extra["thread"] = place.thread
        return Address(thread=home, channel=channel, message=message_id, extra=extra | dict(place.extra))

    def trigger(self, message: Message[N], via: str, home: ThreadKey | None = None) -> Trigger:
        """What a message is with no look-up. A button's press can start from this too."""
        place = message.place
        own_id = self.key(place, message.id)
        home = home or (own_id if place.is_top_level else self.thread_key(place))
        addressed = place.direct or message.to_agent or bool(message.parent_is_own)
        # Whoever follows a channel hears the Threads that have it as Correlation.
        correlation = () if place.direct or place.private else (self.thread_key(place.top),)
        return Trigger(
            id=own_id,
            threads=(home, *correlation),
            places=self.places(place),
            actor=message.author,
            text=message.text,
            at=message.at,
            via=via,
            reply_to=self.address(place, home, message.id),
            message_id=message.id,
            link=message.link,
            addressed=addressed,
            aimed_elsewhere=message.to_others and not addressed,
            direct=place.direct,
            attachments=message.attachments,
        )

    def _own_id(self, place: Place, message_id: str) -> str:
        return message_id if self.ids_unique_in == "account" else f"{place.channel}:{message_id}"
