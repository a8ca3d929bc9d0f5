"""How far each place has been read, and which threads and direct chats a catch-up must look into.

A place gets a position of its own with its first Trigger. All others share one, so chatter costs no writes.
Saving is in the background: a position saved late only repeats a Trigger, and a stop must not wait.
"""

import asyncio
import logging
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from sqlmodel import Session

from gateway.kit.events import Place
from gateway.kit.service import ChatService
from schemas.base import Value
from schemas.ids import SourceId, ThreadKey
from store import positions
from store.db import StoreUnavailable, dump

log = logging.getLogger(__name__)

FIRST_START = "start"
FOLLOWED = "followed:"  # and a stream: the key of a note
MAX_FOLLOWED = 200  # threads, and as many direct chats, besides those of open Tickets
SAVE_RETRY_SECONDS = 1


class Followed(Value):
    """A thread or direct chat of which the service would not tell us that it has news."""

    place: Place
    home: ThreadKey
    since: int  # the position of its first Trigger
    last: int  # and of its latest


class Positions:
    def __init__(self, service: ChatService[Any]) -> None:
        self.first_start = False
        self._service, self._store, self._source = service, service.account.store, service.account.source
        self._known: dict[str, int] = {}
        self._followed: dict[str, Followed] = {}
        self._unsaved: dict[str, int | None] = {}  # None: forget it
        self._unsaved_notes: dict[str, str | None] = {}
        self._changed = asyncio.Event()

    async def load(self) -> None:
        self._known = await self._store.read(positions.read_all, self._source)
        for key, note in (await self._store.read(positions.notes, self._source, FOLLOWED)).items():
            self._followed[key.removeprefix(FOLLOWED)] = Followed.model_validate_json(note)
        self.first_start = FIRST_START not in self._known
        if self.first_start:
            self._known[FIRST_START] = self._service.position_at(await self._service.now())
            await self._store.write(positions.advance, self._source, FIRST_START, self.start)

    @property
    def start(self) -> int:
        """Nothing from before the account's first run is read."""
        return self._known[FIRST_START]

    @property
    def shared(self) -> int:
        return self._known.get(self._service.shared_stream, self.start)

    def of(self, place: Place) -> int:
        own = self._known.get(self._service.stream(place))
        # Bots cannot list their direct chats, so the shared position says nothing about those.
        floor = self.start if place.direct else self.shared
        if self._service.gapless:
            return max(floor, own or 0)
        return own or (self.of(place.top) if place.thread else floor)

    def has_own(self, place: Place) -> bool:
        return self._service.stream(place) in self._known

    def latest(self, prefix: str, limit: int) -> list[str]:
        """The streams with this prefix that were read furthest, without the prefix."""
        streams = sorted((it for it in self._known if it.startswith(prefix)), key=self._known.__getitem__)
        return [stream.removeprefix(prefix) for stream in streams[-limit:]]

    def advance(self, place: Place, position: int) -> None:
        self._move(self._service.stream(place), position)

    def advance_shared(self, position: int) -> None:
        self._move(self._service.shared_stream, max(position, self.start))

    def following(self, place: Place) -> Followed | None:
        return self._followed.get(self._service.stream(place))

    def followed(self) -> list[Followed]:
        """The latest first."""
        return sorted(self._followed.values(), key=lambda it: -it.last)

    def follow(self, place: Place, home: ThreadKey, position: int) -> None:
        stream, since, last = self._service.stream(place), position, position
        if before := self._followed.get(stream):
            place = replace(place, extra={**before.place.extra, **place.extra})
            home, since, last = before.home, min(before.since, position), max(before.last, position)
        elif not self.has_own(place):
            self._move(stream, min(self.of(place), position - 1))
        followed = self._followed[stream] = Followed(place=place, home=home, since=since, last=last)
        self._unsaved_notes[FOLLOWED + stream] = dump(followed)
        self._changed.set()

    def prune(self, open_threads: Set[ThreadKey]) -> None:
        idle = [it.place for it in self.followed() if it.home not in open_threads]
        threads, directs = [it for it in idle if it.thread], [it for it in idle if not it.thread]
        for place in threads[MAX_FOLLOWED:]:
            self.forget(place)
        for place in directs[MAX_FOLLOWED:]:  # its next message has it read from where it was left
            self._unfollow(self._service.stream(place))

    def forget(self, place: Place) -> None:
        stream = self._service.stream(place)
        self._unfollow(stream)
        if self._known.pop(stream, None):
            self._unsaved[stream] = None
            self._changed.set()

    def _unfollow(self, stream: str) -> None:
        if self._followed.pop(stream, None):
            self._unsaved_notes[FOLLOWED + stream] = None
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
        moves, notes = dict(self._unsaved), dict(self._unsaved_notes)
        if not (moves or notes):
            return True
        try:
            await self._store.write(_save, self._source, moves, notes)
        except StoreUnavailable as error:
            log.warning("%s could not save its read positions. %s", self._source, error)
            self._changed.set()
            return False
        self._unsaved = dict(self._unsaved.items() - moves.items())
        self._unsaved_notes = dict(self._unsaved_notes.items() - notes.items())
        return True


def _save(
    session: Session, source: SourceId, moves: Mapping[str, int | None], notes: Mapping[str, str | None]
) -> None:
    for stream, position in moves.items():
        if position is None:
            positions.forget(session, source, stream)
        else:
            positions.advance(session, source, stream, position)
    for key, note in notes.items():
        positions.set_note(session, source, key, note)
