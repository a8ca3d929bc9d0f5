"""Keeps the names and links of a Ticket's Threads fresh, beside its turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from activities.conversation.places import Place, place_of
from activities.conversation.reader import Reader, Unreadable
from schemas.base import headline, utcnow
from schemas.conversation import ThreadTitle
from schemas.ids import ThreadKey, own_id_of, source_of
from store import titles
from store.db import StoreUnavailable

FRESH_FOR = timedelta(hours=1)
AFTER_THE_TURN_SECONDS = 1  # that an answer may wait for them
MAX_NAME_CHARS = 256
MAX_LINK_CHARS = 500


class Titles:
    def __init__(self, reader: Reader) -> None:
        self._reader, request = reader, reader.request
        threads = {request.request.home, request.address.thread, *request.subscriptions}
        self._threads = [thread for thread in threads if source_of(thread) in reader.scrollbacks]
        self._known: dict[ThreadKey, ThreadTitle] = {}
        self._read = asyncio.Event()

    @asynccontextmanager
    async def refreshed(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._refresh())
        try:
            yield
            await asyncio.wait([task], timeout=AFTER_THE_TURN_SECONDS)
        finally:
            task.cancel()

    async def of(self, thread: ThreadKey) -> ThreadTitle:
        await self._read.wait()
        return self._known.get(thread, ThreadTitle())

    async def _refresh(self) -> None:
        try:
            if self._threads:
                with suppress(StoreUnavailable):
                    since = utcnow() - FRESH_FOR
                    self._known = await self._reader.store.read(titles.of_threads, self._threads, since)
                await asyncio.gather(*(self._ask(it) for it in self._threads if it not in self._known))
        finally:
            self._read.set()

    async def _ask(self, thread: ThreadKey) -> None:
        reader = self._reader
        with suppress(Unreadable):
            async with reader.asking(source_of(thread)) as service:
                found = await service.title((await self._place(thread)).ids)
                link = found.link if found.link and len(found.link) <= MAX_LINK_CHARS else None
                name, channel = (it and self._line(it) for it in (found.name, found.channel))
                self._known[thread] = ThreadTitle(name=name, channel=channel, link=link)
                await reader.store.write(titles.save, thread, self._known[thread])

    def _line(self, name: str) -> str:
        return headline(self._reader.safe(name, MAX_NAME_CHARS), MAX_NAME_CHARS)

    async def _place(self, thread: ThreadKey) -> Place:
        request = self._reader.request
        place = await self._reader.store.read(place_of, thread, request)
        bound = request.binding is not None and request.binding.thread == thread
        if bound and not request.request.direct and len(place.ids) == 1 and place.key != thread:
            # The thread was made for a message at the top level, and nobody has written in it yet.
            return Place(place.source, (own_id_of(thread), *place.ids))
        return place
