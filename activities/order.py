"""Keeps a sender's order in the queue of turns, by telling it which of their requests are still on the way."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime

from activities.queue import FairQueue, Place
from schemas.base import utcnow
from schemas.calls import RunAssignment
from store import on_the_way
from store.db import Store, StoreUnavailable

LOOK_EVERY_SECONDS = 0.1
PATIENCE_SECONDS = 30  # for one request, which a model or a hook may be holding up


class OrderedQueue:
    def __init__(self, queue: FairQueue, store: Store) -> None:
        self._queue, self._store = queue, store
        self._watches: dict[str, asyncio.Task[None]] = {}  # by sender
        self.places: dict[Place, RunAssignment] = {}

    @asynccontextmanager
    async def join(self, request: RunAssignment) -> AsyncIterator[Place]:
        sender = request.mandate.sender_key
        asked = (item.trigger.at for item in request.inputs if item.trigger and item.wakes)
        if request.first and sender not in self._watches:  # a follow-up is not worth the look
            coming = await self._coming(sender)
            own = {item.id for item in request.inputs}
            self._queue.expect(sender, [at for trigger_id, at in coming.items() if trigger_id not in own])
        with self._queue.join(sender, request.agent_id, min(asked, default=utcnow())) as place:
            if not self._queue.has_waiting(sender):
                self._queue.expect(sender, ())
            elif sender not in self._watches:
                self._watches[sender] = asyncio.create_task(self._watch(sender))
            self.places[place] = request
            try:
                yield place
            finally:
                del self.places[place]

    def number_of(self, place: Place) -> int | None:
        return self._queue.number_of(place) if place.state == "waiting" else None

    def close(self) -> None:
        self._queue.close()

    async def _coming(self, sender: str) -> dict[str, datetime]:
        with suppress(StoreUnavailable):
            return await self._store.read(on_the_way.of_sender, sender)
        return {}

    async def _watch(self, sender: str) -> None:
        """While the sender has a turn waiting, and a request on the way."""
        first, since, awaited = None, 0.0, list[str]()
        try:
            while self._queue.has_waiting(sender):
                await asyncio.sleep(LOOK_EVERY_SECONDS)
                if not (coming := await self._coming(sender)):
                    return
                self._queue.expect(sender, list(coming.values()))
                if (earliest := min(coming, key=coming.__getitem__)) != first:
                    first, since, awaited = earliest, time.monotonic(), list(coming)
                elif time.monotonic() - since > PATIENCE_SECONDS:
                    with suppress(StoreUnavailable):
                        await self._store.write(on_the_way.forget, sender, awaited)
        finally:
            del self._watches[sender]
            self._queue.expect(sender, ())
