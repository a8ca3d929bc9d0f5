"""One channel with its threads, or one direct chat, read in order.

They share a reader because a request and the thread on it are one Thread. An event is translated, then
submitted, and only then acknowledged or passed by a position. While the reader is behind, the history is read
before any live event, so that nothing overtakes a backlog and no position jumps a gap.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gateway.kit.errors import CredentialsRefused, PlaceGone
from gateway.kit.events import CATCH_UP, LIVE, Acted, Closed, Deleted, Edited, Event, Message, Place, Posted
from gateway.kit.late import is_deleted
from gateway.kit.positions import Positions
from gateway.kit.retry import asked_pause, patiently
from gateway.kit.service import ChatService
from gateway.kit.stops import with_stops_joined
from gateway.kit.translate import Translator
from schemas.ports import ChannelRefused, ChannelUnavailable, Inbox
from schemas.signals import Unbind
from schemas.trigger import Trigger
from store import threads

log = logging.getLogger(__name__)

MAX_QUEUED_EVENTS = 1_000
MAX_UNSENT_TRIGGERS = 2_000
MAX_PASSED_OVER = 200
HISTORY_TRIES = 8  # of one place, before live events go on without it

Acknowledge = Callable[[], Awaitable[object]]


@dataclass(frozen=True)
class Shared:
    """What all readers of one run use."""

    service: ChatService[Any]
    inbox: Inbox
    positions: Positions
    translator: Translator
    catch_up_slots: asyncio.Semaphore
    changed: Callable[[], None]  # a reader's `trouble` or `caught_up` has


@dataclass(frozen=True)
class Arrival:
    event: Event
    acknowledge: Acknowledge | None = None
    sent_ahead: asyncio.Task[None] | None = None


@dataclass
class _CatchUp:
    """One that is under way. After an outage it goes on with the place that failed."""

    via: str
    sure_up_to: int  # what is older had reached the history when it began
    places: deque[Place]
    done: list[Place] = field(default_factory=list)
    failures: int = 0
    problem: str | None = None


class ChannelReader:
    def __init__(self, shared: Shared, channel: Place) -> None:
        self.channel = channel
        self.trouble: str | None = None  # the outage that it is waiting out
        self.problem: str | None = None  # why a part of its history is closed to it
        self.caught_up = False
        self._shared, self._service, self._positions = shared, shared.service, shared.positions
        self._behind: str | None = CATCH_UP  # the `via` of the reading that is due
        self._catch_up: _CatchUp | None = None
        self._queue: deque[Arrival] = deque()
        self._taken: list[Arrival] = []
        self._passed_over: deque[Posted | Deleted] = deque(maxlen=MAX_PASSED_OVER)
        self._read: dict[Place, int] = {}  # how far translation has got
        self._history_ends: dict[Place, int] = {}
        self._newest_listed = 0  # the position of the latest message that any history has shown
        self._moves: dict[Place, int] = {}  # what the next submit makes true
        self._triggers: list[tuple[int, Trigger]] = []  # each with its message's position
        self._unbinds: deque[tuple[Place, Unbind]] = deque()

    def fall_behind(self, via: str = CATCH_UP) -> None:
        if self._behind != CATCH_UP:
            self._behind = via
        self.caught_up = False

    def put(self, arrival: Arrival) -> None:
        if len(self._queue) >= MAX_QUEUED_EVENTS:
            # The history has the messages. It cannot bring back the other events, so those go last.
            self.fall_behind()
            self._drop_queued_messages()
        if len(self._queue) < MAX_QUEUED_EVENTS:
            self._queue.append(arrival)
        else:
            source = self._service.account.source
            log.warning("%s dropped an event in channel %s: too many wait.", source, self.channel.channel)

    async def drain(self) -> None:
        """Returns when nothing is left to do. An outage is waited out, and what gathers goes together."""
        while self._behind or self._catch_up or self._queue:
            await patiently(self._work, passes=self._service.is_outage, report=self._report)
            self.caught_up = not (self._behind or self._catch_up)
            self._report(None)

    def _report(self, error: BaseException | None) -> None:
        self.trouble = (str(error) or type(error).__name__) if error else None
        self._shared.changed()

    async def _work(self) -> None:
        while (self._behind or self._catch_up or self._queue) and self._has_room():
            if self._behind or self._catch_up:
                async with self._shared.catch_up_slots:
                    await self._read_history()
            else:
                arrival = self._queue.popleft()
                try:
                    await self._take(arrival.event)
                except Exception:
                    self._queue.appendleft(arrival)
                    raise
                self._taken.append(arrival)
        await self._submit()

    def _has_room(self) -> bool:
        return max(len(self._triggers), len(self._taken)) < MAX_UNSENT_TRIGGERS

    async def _read_history(self) -> None:
        work = self._catch_up = self._catch_up or await self._begin_catch_up()
        while work.places:
            place = work.places[0]
            try:
                if not await self._read_place(place, work):
                    return
                work.done.append(place)
            except PlaceGone:
                self._positions.forget(place)
            except CredentialsRefused:
                raise
            except (ChannelRefused, ChannelUnavailable) as error:
                work.failures += asked_pause(error) is None
                patient = self._service.gapless or work.failures < HISTORY_TRIES
                if patient and isinstance(error, ChannelUnavailable):
                    raise
                work.problem = f"The history of {self._service.stream(place)} cannot be read. {error}"
            work.places.popleft()
            work.failures = 0
        if not self._service.gapless:
            # A thread with no position of its own has its channel's, which must not pass what was not read.
            for place in work.done:
                if self._positions.has_own(place) if place.thread else not work.problem:
                    self._moves[place] = max(work.sure_up_to, self._positions.of(place))
        self._catch_up, self.problem = None, work.problem

    async def _begin_catch_up(self) -> _CatchUp:
        service, via = self._service, self._behind or CATCH_UP
        self._behind = None  # first, since it can fall behind again meanwhile
        try:
            sure_up_to = service.position_at(await service.now() - service.history_lag)
            places = (it.place for it in self._positions.followed())
            followed = [it for it in places if it.thread and it.channel == self.channel.channel]
            unread = await service.unread(self.channel, followed)
        except PlaceGone:
            # Its queued messages would move positions over the gap. It falls behind again if it returns.
            self._drop_queued_messages()
            sure_up_to, unread = 0, []
        except BaseException:
            self.fall_behind(via)
            raise
        return _CatchUp(via, sure_up_to, deque(unread))

    async def _read_place(self, place: Place, work: _CatchUp) -> bool:
        """False if it stopped at the limit."""
        position = self._position(place)
        async for message in self._service.messages_after(place, position):
            if not self._has_room():
                self._read[place] = max(message.position - 1, position)
                return False
            self._newest_listed = max(self._newest_listed, message.position)
            live = self._queued(message)  # the history can show a message before its event's turn comes
            found = await self._shared.translator.listed(
                live or message, LIVE if live else work.via, position, heard=self._was_heard(message)
            )
            self._add(message, found)
            if self._service.gapless:
                self._read[place] = self._history_ends[place] = max(message.position, self._position(place))
            if message.opens and message.opens not in (*work.places, *work.done):
                work.places.append(message.opens)
        return True

    def _queued(self, listed: Message[Any]) -> Message[Any] | None:
        posts = (it.event.message for it in self._queue if isinstance(it.event, Posted))
        unchanged = not (listed.deleted or listed.edited_at) or self._service.gapless
        return next((it for it in posts if it.id == listed.id), None) if unchanged else None

    def _drop_queued_messages(self) -> None:
        self._queue = deque(it for it in self._queue if not isinstance(it.event, Posted))

    def _position(self, place: Place) -> int:
        return max(self._read.get(place, 0), self._positions.of(place))

    def _was_heard(self, message: Message[Any]) -> bool:
        return self._service.gapless and bool(message.place.thread) and message.place in self._moves

    async def _take(self, event: Event) -> None:
        translator = self._shared.translator
        match event:
            case Posted(message) if not self._is_past(message):
                heard = await translator.message(message, LIVE, heard=self._was_heard(message))
                if heard and self._is_late(message) and await is_deleted(self._service, message):
                    return
                self._add(message, heard)
                if self._service.gapless:
                    self._read[message.place] = max(message.position, self._read.get(message.place, 0))
                elif heard:
                    self._take_again_after(message)
                elif message.place.thread or message.root:
                    self._passed_over.append(event)
            case Edited(message):
                self._add(message, await translator.edit(message))
            case Deleted(place, message_id):
                if deletion := await translator.deletion(place, message_id):
                    self._triggers.append((self._service.position_at(deletion.at), deletion))
                elif not self._service.gapless:
                    self._passed_over.append(event)
            case Acted(place, trigger):
                if trigger:
                    self._triggers.append((self._service.position_at(trigger.at), trigger))
                self._engage(place, trigger)
            case Closed(place, fate):
                await self._take_closing(Closed(place, fate or await self._service.fate_of(place)))

    def _take_again_after(self, heard: Message[Any]) -> None:
        """A follow-up or a deletion that overtook this message meant nothing when it came."""

        def overtook(event: Posted | Deleted) -> bool:
            if isinstance(event, Deleted):
                return event.message_id == heard.id
            root = event.place.thread or event.message.root
            return root in (heard.id, heard.place.thread) and event.message.position > heard.position

        for event in [it for it in reversed(self._passed_over) if overtook(it)]:
            self._passed_over.remove(event)
            self._queue.appendleft(Arrival(event))

    def _is_past(self, message: Message[Any]) -> bool:
        if self._service.gapless:  # the history has brought it. Ids made at one moment may come out of order
            return message.position <= self._history_ends.get(message.place, 0)
        return message.position < self._positions.start

    def _is_late(self, message: Message[Any]) -> bool:
        return message.position <= max(self._newest_listed, self._positions.of(message.place))

    def _add(self, message: Message[Any], trigger: Trigger | None) -> None:
        if trigger:
            self._triggers.append((message.position, trigger))
            if self._service.gapless:
                self._moves[message.place] = 0

    def _engage(self, place: Place, trigger: Trigger | None) -> None:
        """From now on the place counts as having had a Trigger."""
        if self._service.gapless:
            self._moves[place] = 0
        elif trigger and not place.is_top_level:
            self._positions.follow(place, trigger.home, self._service.position_at(trigger.at))

    async def _take_closing(self, closed: Closed) -> None:
        if closed.fate is None:
            return
        store, place = self._service.account.store, closed.place
        key = self._service.thread_key(place)
        if binding := await store.read(threads.binding_of, key):
            self._unbinds.append((place, Unbind(binding_id=binding.id, cause=closed.fate)))
        elif closed.fate == "deleted":
            subscribed = await store.read(threads.subscribed, [key])
            if subscribed or self._positions.has_own(place):
                self._unbinds.append((place, Unbind(cause=closed.fate)))

    async def _submit(self) -> None:
        inbox, positions, gapless = self._shared.inbox, self._positions, self._service.gapless
        if self._triggers:
            in_order = sorted(self._triggers, key=lambda it: (it[1].at, it[0]))
            await inbox.submit(with_stops_joined(trigger for _, trigger in in_order))
            self._triggers = []
        for place, position in self._moves.items():
            positions.advance(place, self._position(place) if gapless else position)
        self._moves.clear()
        while self._unbinds:
            place, unbind = self._unbinds[0]
            await inbox.signal(self._service.thread_key(place), unbind)
            self._unbinds.popleft()
            if unbind.cause == "deleted":
                positions.forget(place)
        taken, self._taken = self._taken, []
        for arrival in taken:
            if arrival.sent_ahead:
                arrival.sent_ahead.cancel()
            if arrival.acknowledge:
                with suppress(ConnectionError):  # then the service sends it again
                    await arrival.acknowledge()
        # What the saved positions have overtaken need not be remembered.
        self._read = {place: last for place, last in self._read.items() if last > positions.of(place)}
        if not self._queue:
            self._history_ends = {
                place: end for place, end in self._history_ends.items() if place in self._read
            }
