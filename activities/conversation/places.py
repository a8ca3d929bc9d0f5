"""Where a Thread's messages are, and a position among them."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import NamedTuple, Self

from sqlmodel import Session

from schemas.calls import RunAssignment
from schemas.conversation import Message, Places
from schemas.ids import SourceId, ThreadKey, own_id_of, scoped, source_of
from schemas.trigger import Trigger
from store import triggers

LOOK_BACK = 10  # Triggers, since the panel and scheduled jobs also write into a Source's Threads


class Place(NamedTuple):
    source: SourceId
    ids: Places

    @classmethod
    def of(cls, trigger: Trigger) -> Self:
        return cls(trigger.source, trigger.places)

    @property
    def key(self) -> str:
        return scoped(self.source, self.ids[0])

    @property
    def channel(self) -> "Place":
        return Place(self.source, self.ids[-1:])


def place_of(session: Session, thread: ThreadKey, request: RunAssignment) -> Place:
    """Where it was last written in. That is the channel, for a Thread that is one message at the top level."""
    in_hand = [request.request, *(item.trigger for item in request.inputs if item.trigger)]
    source = source_of(thread)
    known = [*in_hand, *triggers.latest_in(session, thread, LOOK_BACK)]
    if own := [it for it in known if it.home == thread and it.source == source]:
        return Place.of(max(own, key=lambda trigger: trigger.at))
    if request.address.thread == thread:  # such as a scheduled job's, whose key is no id of the service's
        return Place(source, (request.address.channel,))
    return Place(source, (own_id_of(thread),))


class Position(NamedTuple):
    """Just before one message. Its id settles the order among messages of the same time."""

    at: datetime
    id: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        time, _, name = text.strip().partition(" ")
        at = datetime.fromisoformat(time)
        if at.tzinfo is None:
            raise ValueError("it has no time zone")
        return cls(at, name)

    def __str__(self) -> str:
        return f"{self.at.isoformat()} {self.id}".rstrip()

    async def preceding(self, newest_first: AsyncIterator[Message]) -> AsyncIterator[Message]:
        tied: list[Message] = []
        async for message in newest_first:
            if message.at == self.at:
                tied = [] if message.id == self.id else [*tied, message]
            elif message.at < self.at:
                for older in (*tied, message):
                    yield older
                tied = []
        for older in tied:
            yield older
