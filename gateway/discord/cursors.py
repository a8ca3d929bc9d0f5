"""How far each channel, discord thread and DM has been read. Positions are message ids, which sort by time.

A place gets a position of its own with its first Trigger. All other places share one, which moves
about once a minute, so that chatter costs no writes.
"""

import asyncio
import logging
from collections.abc import Mapping

import discord
from sqlmodel import Session

from gateway.discord.location import Location
from schemas.base import utcnow
from schemas.ids import SourceId
from store import positions
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

FIRST_START = "start"
ALL_CHANNELS = "channels"
DM_PREFIX = "dm:"
# As a difference of ids. Servers' events can overtake each other, so the shared position keeps this far back.
ONE_MINUTE = 60_000 << 22
SAVE_RETRY_SECONDS = 1


def _stream(at: Location) -> str:
    return f"{DM_PREFIX}{at.id}" if at.kind == "dm" else str(at.id)


class Cursors:
    """Saves in the background: a position saved late only repeats a Trigger, and a stop must not wait."""

    def __init__(self, store: Store, source: SourceId, known: dict[str, int], *, first_start: bool) -> None:
        self.first_start = first_start
        self._store = store
        self._source = source
        self._known = known
        self._unsaved: dict[str, int | None] = {}  # None: forget it
        self._changed = asyncio.Event()

    @classmethod
    async def load(cls, store: Store, source: SourceId) -> "Cursors":
        known = await store.read(positions.read_all, source)
        if first_start := FIRST_START not in known:
            known[FIRST_START] = discord.utils.time_snowflake(utcnow())
            await store.write(positions.advance, source, FIRST_START, known[FIRST_START])
        return cls(store, source, known, first_start=first_start)

    @property
    def shared(self) -> int:
        return self._known.get(ALL_CHANNELS, self._known[FIRST_START])

    def of(self, at: Location) -> int:
        # Bots cannot list their DMs, so the shared position says nothing about those.
        floor = self._known[FIRST_START] if at.kind == "dm" else self.shared
        return max(floor, self._known.get(_stream(at), 0))

    def has_own(self, at: Location) -> bool:
        return _stream(at) in self._known

    def dms(self, limit: int) -> list[int]:
        """The DMs that were written in last."""
        streams = sorted((s for s in self._known if s.startswith(DM_PREFIX)), key=self._known.__getitem__)
        return [int(stream.removeprefix(DM_PREFIX)) for stream in streams[-limit:]]

    def advance(self, at: Location, position: int) -> None:
        self._move(_stream(at), position)

    def advance_all(self, message_id: int) -> None:
        """Every channel and discord thread has been dealt with up to the arrival of this message."""
        if message_id - 2 * ONE_MINUTE > self.shared:
            self._move(ALL_CHANNELS, message_id - ONE_MINUTE)

    def forget(self, at: Location) -> None:
        if self._known.pop(_stream(at), None):
            self._unsaved[_stream(at)] = None
            self._changed.set()

    def _move(self, stream: str, position: int) -> None:
        if position > self._known.get(stream, 0):
            self._known[stream] = self._unsaved[stream] = position
            self._changed.set()

    async def keep_saving(self) -> None:
        while True:
            await self._changed.wait()
            if not await self.save():
                await asyncio.sleep(SAVE_RETRY_SECONDS)

    async def save(self) -> bool:
        self._changed.clear()
        if not (changes := dict(self._unsaved)):
            return True
        try:
            await self._store.write(_save, self._source, changes)
        except StoreUnavailable as error:
            log.warning("%s could not save its read positions. %s", self._source, error)
            self._changed.set()
            return False
        self._unsaved = dict(self._unsaved.items() - changes.items())
        return True


def _save(session: Session, source: SourceId, changes: Mapping[str, int | None]) -> None:
    for stream, position in changes.items():
        if position is None:
            positions.forget(session, source, stream)
        else:
            positions.advance(session, source, stream, position)
