"""What was said in a Slack channel or thread."""

import re
from collections.abc import AsyncIterator
from datetime import datetime

from gateway.kit.people import Remembered
from gateway.slack.api import Api
from gateway.slack.directory import Directory
from gateway.slack.wire import Posting, permalink, position_at, ts_of
from schemas.base import headline
from schemas.conversation import Linked, Message, Places, Scrollback, ThreadTitle
from schemas.ids import SourceId, scoped
from schemas.mandate import Actor
from schemas.settings.slack import CHANNEL_PATTERN

ROOT_SECONDS = 5  # a turn asks for the opener and for the title, and Slack allows 50 readings a minute

_PLACE = re.compile(rf"({CHANNEL_PATTERN})(?::(\d+\.\d{{6}}))?")
_LINK = re.compile(rf"https://(?:[\w-]+\.)*slack(?:-gov)?\.com/archives/({CHANNEL_PATTERN})/p(\d{{7,20}})\b")


class SlackScrollback(Scrollback):
    def __init__(self, source: SourceId, api: Api, directory: Directory) -> None:
        self._source, self._api, self._directory = source, api, directory
        self._roots = Remembered[tuple[str, str], Posting | None](lambda it: api.message(*it), ROOT_SECONDS)

    async def earlier(self, places: Places, until: datetime) -> AsyncIterator[Message]:
        if (place := _PLACE.fullmatch(places[0])) is None:  # such as a scheduled job's Thread
            return
        channel, thread = place.groups()
        postings = self._api.history(channel, thread, latest=ts_of(position_at(until) + 1))
        async for posting in _backwards(postings) if thread else postings:
            if posting.is_spoken:
                yield await self._message(channel, posting)

    async def opener(self, places: Places) -> Message | None:
        place = _PLACE.fullmatch(places[0])
        root = await self._roots((place[1], place[2])) if place and place[2] else None
        return await self._message(place[1], root) if place and root and root.is_spoken else None

    async def linked(self, url: str) -> Linked | None:
        link = _LINK.match(url)
        posting = await self._api.message(link[1], ts_of(int(link[2]))) if link else None
        if not (link and posting and posting.is_spoken):
            return None
        channel, thread = link[1], f"{link[1]}:{posting.thread_ts or posting.ts}"
        message = await self._message(channel, posting)
        return Linked(thread=scoped(self._source, thread), places=(thread, channel), message=message)

    async def title(self, places: Places) -> ThreadTitle:
        if (place := _PLACE.fullmatch(places[0])) is None:
            return ThreadTitle()
        name, opener = await self._directory.name(place[1]), await self.opener(places)
        return ThreadTitle(
            name=headline(await self.with_names(opener.text, places)) if opener else None,
            channel=name and f"#{name}",
            link=permalink((await self._api.identity()).url, place[1], place[2]),
        )

    async def with_names(self, text: str, places: Places) -> str:
        return await self._directory.with_names(text)

    async def with_roles(self, sender: Actor, places: Places) -> Actor:
        return await self._directory.with_roles(sender)

    async def _message(self, channel: str, posting: Posting) -> Message:
        read = posting.read(channel, await self._api.identity())
        forwards = (f"> {quote.author}: {quote.text}" for quote in posting.forwards)
        return Message(
            id=scoped(self._source, f"{channel}:{posting.ts}"),
            message_id=posting.files[0]["id"] if read.own and posting.files else posting.ts,
            sender=await self._directory.named(read.author),
            at=read.at,
            text="\n".join(filter(None, [posting.words(), *forwards])),
            link=read.link,
            attachments=read.attachments,
            own=read.own,
            public=await self._directory.is_shared(channel),
        )


async def _backwards(thread: AsyncIterator[Posting]) -> AsyncIterator[Posting]:
    for posting in reversed([it async for it in thread]):
        yield posting
