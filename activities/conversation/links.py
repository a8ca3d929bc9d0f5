"""Brings the messages and issues that a request links to, where its sender may read them."""

import re

from activities.conversation.places import Place
from activities.conversation.reader import Reader, Unreadable
from schemas.context import Brought
from schemas.conversation import Linked
from schemas.ids import SourceId, ThreadKey
from schemas.trigger import Trigger

MAX_LINKS = 3  # that one turn brings
MAX_LOOKED_AT = 20
MAX_LINKED_CHARS = 8_000

# It ends where chats' markup for a link does, or at a Chinese sentence's next character.
_URL = re.compile(r"https?://[\w\-.~:/?#@!$&*+,;=%]+", re.ASCII)


class Links:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.readable: dict[ThreadKey, Place] = {}  # for `read_thread`, in this turn

    async def bring(self, requests: list[Trigger], room: int | None) -> tuple[Brought, ...]:
        """Of the latest requests first, should there be too many."""
        senders: dict[str, Trigger] = {}
        for trigger in reversed(requests):
            for url in _URL.findall(trigger.text):
                senders.setdefault(url.rstrip(".,;:!?*_~"), trigger)
        brought: list[Brought] = []
        each = min(room or MAX_LINKED_CHARS, MAX_LINKED_CHARS)
        for url, trigger in list(senders.items())[:MAX_LOOKED_AT]:
            for source in self._in_order(trigger) if len(brought) < MAX_LINKS else ():
                if found := await self._bring(source, url, trigger, each):
                    brought.append(found)
                    break
        return tuple(brought)

    def _in_order(self, trigger: Trigger) -> list[SourceId]:
        """Of two accounts on one service, the one that was asked knows the sender."""
        return sorted(self._reader.scrollbacks, key=lambda source: source != trigger.source)

    async def _bring(self, source: SourceId, url: str, trigger: Trigger, room: int) -> Brought | None:
        try:
            async with self._reader.asking(source) as service:
                if (linked := await service.linked(url)) is None:
                    return None
                place = Place(source, linked.places)
                if not await self._may_read(trigger, linked, place):
                    return Brought(input_id=trigger.id, url=url, problem="Its sender may not read that.")
                message = await self._reader.excerpt(linked.message, place, room)
        except Unreadable as error:
            return Brought(input_id=trigger.id, url=url, problem=str(error))
        self.readable[linked.thread] = place
        return Brought(input_id=trigger.id, url=url, thread=linked.thread, message=message)

    async def _may_read(self, trigger: Trigger, linked: Linked, place: Place) -> bool:
        if place.key == Place.of(trigger).key:
            return True
        # Whoever sent the link is asked about, who need not be the one that the Mandate rests on.
        sender = {"sender": trigger.actor, "source": trigger.source, "places": trigger.places}
        mandate = self._reader.request.mandate.model_copy(update=sender)
        return await self._reader.edges.may_follow(linked.thread, mandate)
