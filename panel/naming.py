"""Asks the services for the names that pages have wanted. No page waits: its next refresh has them."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from cachetools import TTLCache

from panel.wiring import Wiring
from schemas.base import headline, scrub, utcnow
from schemas.conversation import Places, ThreadTitle
from schemas.ids import ThreadKey, source_of
from schemas.ports import ChannelRefused, ChannelUnavailable
from store import titles
from store.db import StoreUnavailable

log = logging.getLogger(__name__)

FRESH_FOR = timedelta(hours=24)
ASK_AGAIN_SECONDS = 3600
CALL_SECONDS = 10
MAX_WAITING = 200
MAX_REMEMBERED = 10_000
MAX_NAME_CHARS = 256


class Naming:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._waiting: dict[ThreadKey, Places] = {}
        self._tried: TTLCache[ThreadKey, bool] = TTLCache(MAX_REMEMBERED, ASK_AGAIN_SECONDS)
        self._task: asyncio.Task[None] | None = None

    def want(self, wanted: Mapping[ThreadKey, Places]) -> None:
        for key, places in wanted.items():
            new = source_of(key) in self._wiring.scrollbacks() and key not in self._tried
            if new and len(self._waiting) < MAX_WAITING:
                self._tried[key], self._waiting[key] = True, places
        if self._waiting and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._work())

    async def _work(self) -> None:
        """One at a time, so that a page of places cannot use up a service's rate limit."""
        while self._waiting:
            key = next(iter(self._waiting))
            try:
                with suppress(ChannelRefused, ChannelUnavailable, StoreUnavailable, TimeoutError):
                    await self._learn(key, self._waiting.pop(key))
            except Exception:
                log.exception("panel.naming_failed thread=%s", key)

    async def _learn(self, key: ThreadKey, places: Places) -> None:
        store = self._wiring.store
        if not await store.read(titles.of_threads, [key], utcnow() - FRESH_FOR):
            async with asyncio.timeout(CALL_SECONDS):
                found = await self._wiring.scrollbacks()[source_of(key)].title(places)
            name, channel = (it and self._line(it) for it in (found.name, found.channel))
            await store.write(titles.save, key, ThreadTitle(name=name, channel=channel, link=found.link))

    def _line(self, name: str) -> str:
        return headline(self._wiring.deployment.mask(scrub(name)), MAX_NAME_CHARS)
