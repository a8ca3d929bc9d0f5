"""Reads a place's messages for one Ticket: those that its agent may see, within a size and a time."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Set
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from activities.conversation.places import Place, Position
from schemas.base import clip, scrub
from schemas.calls import RunAssignment
from schemas.context import Excerpt, Mark, Passage, iso_time
from schemas.conversation import Message, Scrollback
from schemas.deployment import Deployment
from schemas.ids import SourceId, scoped
from schemas.policy import Policy
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges
from schemas.settings.accounts import ContextSettings
from store import policies, scrollback
from store.db import Store, StoreUnavailable
from workflows.rules.gate import guests_in, is_listed

log = logging.getLogger(__name__)

READ_SECONDS = 10  # for one place, link or title, after which the turn goes on without it
MAX_SCANNED = 300  # in one reading, counting those that are left out
MAX_LISTED_FILES = 10  # of one message
MAX_NAME_CHARS = 100
MAX_PROBLEM_CHARS = 500
MIN_TEXT_CHARS = 200
WRAPPING_CHARS = 50  # what a prompt puts around a message


class Unreadable(Exception):
    """The message suits the agent."""


@dataclass(frozen=True)
class Wanted:
    before: Position
    messages: int
    room: int  # in characters, for all of them
    each: int  # the most of that which one may take
    opener: bool
    since: Mark = field(default_factory=Mark)
    known: Set[str] = frozenset()  # the ids of messages that the agent has by other ways
    own_posts: bool = True  # whether this Ticket's are given


@dataclass
class Reading:
    """A Passage as it grows, so that an error keeps what came before it."""

    room: int
    opener: Excerpt | None = None
    opener_id: str | None = None
    newest_first: list[Excerpt] = field(default_factory=list)
    scanned: list[Message] = field(default_factory=list)
    more: bool = False
    withheld: int = 0
    problem: str | None = None

    def passage(self) -> Passage:
        last = self.scanned[-1] if self.scanned and (self.more or self.problem) else None
        return Passage(
            opener=self.opener,
            messages=tuple(reversed(self.newest_first)),
            before=str(Position(last.at, last.id)) if last else None,
            withheld=self.withheld,
            problem=self.problem,
        )


class Reader:
    def __init__(self, request: RunAssignment, deployment: Deployment, store: Store, edges: Edges) -> None:
        self.request, self.store, self.edges = request, store, edges
        self.scrollbacks = edges.scrollbacks()
        self._settings, self._mask = deployment.settings, deployment.mask
        self._listed: dict[tuple[str, str], bool] = {}

    def settings(self, place: Place) -> ContextSettings | None:
        """None where nothing is to be read from the service."""
        if place.source not in self.scrollbacks:
            return None
        found = self._settings.accounts[place.source].context_in(place.ids)
        return found if found.messages else None

    async def read(self, place: Place, wanted: Wanted) -> Reading:
        reading = Reading(wanted.room)
        try:
            async with self.asking(place.source) as service:
                try:
                    await self._read(service, place, wanted, reading)
                except ChannelRefused:
                    with suppress(StoreUnavailable):
                        await self.store.write(scrollback.note_refusal, *place)
                    raise
        except Unreadable as error:
            reading.problem = str(error)
        return reading

    async def _read(self, service: Scrollback, place: Place, wanted: Wanted, reading: Reading) -> None:
        if wanted.opener and (opener := await service.opener(place.ids)):
            reading.opener_id = opener.id
            if opener.id not in wanted.known:
                reading.opener = await self.excerpt(opener, place, wanted.each)
                reading.room -= _size(reading.opener)
        policy = await self.store.read(policies.current) or self._settings.current_policy
        author = None if wanted.own_posts else self.request.ticket_id
        async for message in wanted.before.preceding(service.earlier(place.ids, wanted.before.at)):
            if wanted.since.at and message.at < wanted.since.at:
                return
            if message.id in wanted.known or message.id in (reading.opener_id, *wanted.since.ids):
                pass
            elif len(reading.newest_first) >= wanted.messages or len(reading.scanned) >= MAX_SCANNED:
                reading.more = True
                return
            elif await self.store.read(scrollback.is_noise, message, place.ids, author):
                pass
            elif not await self._may_show(message, place, policy):
                reading.withheld += 1
            else:
                excerpt = await self.excerpt(message, place, wanted.each)
                if reading.newest_first and _size(excerpt) > reading.room:
                    reading.more = True
                    return
                reading.newest_first.append(excerpt)
                reading.room -= _size(excerpt)
            reading.scanned.append(message)

    async def _may_show(self, message: Message, place: Place, policy: Policy) -> bool:
        sender, key = message.sender, scoped(place.source, message.sender.id)
        if message.own or sender.kind != "person" or key == self.request.mandate.sender_key:
            return True
        if guests_in(policy, *place, public=message.public) == "wake":
            return True
        allowed = part.allow_from if (part := policy.sources.get(place.source)) else ()
        if (key, place.key) not in self._listed:
            if not is_listed(sender, allowed):
                sender = await self.scrollbacks[place.source].with_roles(sender, place.ids)
            self._listed[key, place.key] = is_listed(sender, allowed)
        return self._listed[key, place.key]

    async def excerpt(self, message: Message, place: Place, room: int) -> Excerpt:
        about: dict[str, object] = {"from": self.safe(message.sender.name), "at": iso_time(message.at)}
        if message.own or message.sender.kind != "person":
            about["by"] = "your account" if message.own else "a bot"
        if files := message.attachments[:MAX_LISTED_FILES]:
            listed = message.model_copy(update={"attachments": files})
            keys = await self.store.write(scrollback.keep_attachments, listed, self.request.ticket_id)
            about["attachments"] = [
                {"id": key, "name": self.safe(file.name), "bytes": file.size}
                for key, file in zip(keys, files, strict=True)
            ]
        text = self._mask(scrub(await self.scrollbacks[place.source].with_names(message.text, place.ids)))
        limit = max(room - _size(Excerpt(about=about, text="")), MIN_TEXT_CHARS)
        if len(text) <= limit:
            return Excerpt(about=about, text=text)
        return Excerpt(about=about | {"cut": True}, text=clip(text, limit), cut=True)

    async def with_names(self, text: str, place: Place) -> str:
        if place.source in self.scrollbacks:
            with suppress(Unreadable):
                async with self.asking(place.source) as service:
                    return self._mask(scrub(await service.with_names(text, place.ids)))
        return text

    def safe(self, text: str, limit: int = MAX_NAME_CHARS) -> str:
        return clip(self._mask(scrub(text)), limit)

    @asynccontextmanager
    async def asking(self, source: SourceId) -> AsyncIterator[Scrollback]:
        """Whatever goes wrong becomes Unreadable, since no turn may fail for want of its context."""
        try:
            async with asyncio.timeout(READ_SECONDS):
                yield self.scrollbacks[source]
        except (ChannelRefused, ChannelUnavailable, StoreUnavailable, TimeoutError) as error:
            problem = self.safe(str(error), MAX_PROBLEM_CHARS) or f"No answer came in {READ_SECONDS} s."
            log.warning("scrollback.unread ticket=%s source=%s: %s", self.request.ticket_id, source, problem)
            raise Unreadable(problem) from None
        except Exception:
            log.exception("scrollback.failed ticket=%s source=%s", self.request.ticket_id, source)
            raise Unreadable("Reading failed, and the worker's log says why.") from None


def _size(excerpt: Excerpt) -> int:
    return len(excerpt.text) + len(json.dumps(excerpt.about, ensure_ascii=False)) + WRAPPING_CHARS
