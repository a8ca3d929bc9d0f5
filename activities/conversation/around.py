"""The conversation around one Assignment's Inputs."""

import asyncio
from collections.abc import Sequence, Set
from typing import NamedTuple

from sqlmodel import Session

from activities.conversation.links import MAX_LINKS, Links
from activities.conversation.places import Place, Position
from activities.conversation.reader import Reader, Reading, Wanted
from activities.conversation.titles import Titles
from schemas.context import Context, Earlier, Mark, Seen
from schemas.settings.accounts import ContextSettings
from schemas.ticket import Input
from schemas.trigger import Trigger
from schemas.turn import Turn, TurnInput
from store import scrollback, triggers

MAX_PLACES = 3  # that one turn reads


class _News(NamedTuple):
    earlier: Earlier | None
    mark: Mark
    has_opener: bool  # the agent has it whole, from now or before


class Conversation:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.links, self.titles = reader, Links(reader), Titles(reader)
        self._request = reader.request

    async def with_names(self, turn: Turn) -> Turn:
        """Not for a `command` agent: people choose their own names, and it would run them."""
        mandate = turn.mandate
        scope, inputs = await asyncio.gather(
            self.reader.with_names(mandate.scope, Place(mandate.source, self._request.request.places)),
            self.named(turn.inputs, self._request.inputs),
        )
        return turn.model_copy(
            update={"inputs": tuple(inputs), "mandate": mandate.model_copy(update={"scope": scope})}
        )

    async def named(self, items: Sequence[TurnInput], inputs: Sequence[Input]) -> list[TurnInput]:
        triggers = {it.id: it.trigger for it in inputs}
        return await asyncio.gather(*(self._named(item, triggers.get(item.id)) for item in items))

    async def _named(self, item: TurnInput, trigger: Trigger | None) -> TurnInput:
        if trigger is None:
            return item
        texts = (item.text, *(quote.text for quote in item.context))
        text, *quoted = await asyncio.gather(*(self.reader.with_names(it, Place.of(trigger)) for it in texts))
        quotes = (it.model_copy(update={"text": new}) for it, new in zip(item.context, quoted, strict=True))
        return item.model_copy(update={"text": text, "context": tuple(quotes)})

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        """`seen` is None for an agent session that starts afresh."""
        if not self.reader.scrollbacks:
            return Context()
        said = [it.trigger for it in self._request.inputs if it.trigger and not it.followed]
        known, requests = await self.reader.store.read(self._record, seen is None)
        known |= {trigger.original_id for trigger in said}
        anchors = self._anchors([self._request.request, *said])
        seen, share = seen or Seen(), len(anchors)
        brought, read = await asyncio.gather(
            self.links.bring(requests, room // MAX_LINKS if room else None),
            asyncio.gather(
                *(self._news(it, settings, seen, known, room, share) for it, settings in anchors.values())
            ),
        )
        news = dict(zip(anchors, read, strict=True))
        opened = {place for place, it in news.items() if it.has_opener}
        return Context(
            earlier=tuple(it.earlier for it in read if it.earlier),
            brought=brought,
            has_opener=frozenset(it.id for it in said if Place.of(it).key in opened),
            seen=seen.after({place: it.mark for place, it in news.items()}),
        )

    def _record(self, session: Session, afresh: bool) -> tuple[set[str], list[Trigger]]:
        """The ids of all Inputs so far, and the whole requests whose links are news."""
        request = self._request
        asked = [it.trigger for it in request.inputs if it.trigger and it.authority and not it.followed]
        if afresh and all(it.original_id != request.request.original_id for it in asked):
            asked.insert(0, request.request)
        # A spawn's task was written by an agent, which must not reach further by a link than by its tools.
        whole = [triggers.get(session, it.id) or it for it in asked if it.parent is None]
        return scrollback.input_ids(session, request.ticket_id), whole

    def _anchors(self, said: Sequence[Trigger]) -> dict[str, tuple[Trigger, ContextSettings]]:
        """The last message to the Ticket in each place. A child is told only what its parent chose."""
        anchors: dict[str, tuple[Trigger, ContextSettings]] = {}
        for trigger in sorted(said, key=lambda it: it.at):
            settings = self.reader.settings(place := Place.of(trigger))
            if settings and trigger.kind in ("message", "edit") and trigger.parent is None:
                anchors.pop(place.key, None)
                anchors[place.key] = trigger, settings
        return dict(list(anchors.items())[-MAX_PLACES:])

    async def _news(
        self,
        anchor: Trigger,
        settings: ContextSettings,
        seen: Seen,
        known: Set[str],
        room: int | None,
        share: int,
    ) -> _News:
        place = Place.of(anchor)
        mark = seen.marks.get(place.key, Mark())
        if mark.at and (mark.at > anchor.at or anchor.id in mark.ids):
            return _News(None, mark, mark.has_opener)
        room = min(settings.max_chars, room or settings.max_chars) // share
        wanted = Wanted(
            before=Position(anchor.at, anchor.original_id),
            messages=settings.messages,
            room=room,
            each=room // 2,
            opener=mark.at is None,
            since=mark,
            known=known,
            own_posts=False,
        )
        reading = await self.reader.read(place, wanted)
        passage = reading.passage()
        if passage.problem == mark.problem:  # it is said once, or the agent would repeat it in every answer
            passage = passage.model_copy(update={"problem": None})
        title = await self.titles.of(anchor.home)
        news = passage.opener or passage.messages or passage.problem or passage.withheld
        first = place.key not in seen.marks and title.words
        earlier = Earlier(thread=anchor.home, title=title, passage=passage) if news or first else None
        whole = passage.opener is not None and not passage.opener.cut
        return _News(earlier, _moved(mark, anchor, reading), mark.has_opener or whole)


def _moved(mark: Mark, anchor: Trigger, reading: Reading) -> Mark:
    if reading.problem and not reading.newest_first:
        return mark.model_copy(update={"problem": reading.problem})  # the next turn tries again
    tied = [anchor.id, *(message.id for message in reading.scanned if message.at == anchor.at)]
    return Mark(
        at=anchor.at,
        ids=tuple(dict.fromkeys([*(mark.ids if mark.at == anchor.at else ()), *tied])),
        has_opener=mark.has_opener or reading.opener_id is not None,
        problem=reading.problem,
    )
