"""Where a chat Source puts its events. It keeps the channels' readers running, and says when all have caught up."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from gateway.kit.errors import CredentialsRefused
from gateway.kit.events import CATCH_UP, Acted, Event, Place, Posted
from gateway.kit.positions import Positions
from gateway.kit.reader import Acknowledge, Arrival, ChannelReader, Shared
from gateway.kit.retry import patiently
from gateway.kit.service import ChatService
from gateway.kit.stops import send_ahead
from gateway.kit.tasks import Tasks
from gateway.kit.translate import Translator
from schemas.ports import ChannelRefused, Health, Inbox, SourceFailure
from schemas.trigger import Trigger
from store import threads
from workflows.rules.commands import is_urgent

MAX_PARALLEL_CATCH_UPS = 8
MAX_STOPS_AHEAD = 100
FIRST_LOOK_AGAIN_SECONDS = 10  # at a history that could not be read
MAX_LOOK_AGAIN_SECONDS = 6 * 3600  # a service may count each refusal against a quota


class ChatSource:
    """The Source port, for a ChatService that is made anew for each run."""

    def __init__(self, make_service: Callable[[], ChatService[Any]]) -> None:
        self._make_service = make_service

    async def run(self, inbox: Inbox, health: Health) -> None:
        try:
            await Feed(self._make_service(), inbox, health).run()
        except ChannelRefused as refusal:
            raise SourceFailure(str(refusal)) from None


class Feed:
    def __init__(self, service: ChatService[Any], inbox: Inbox, health: Health) -> None:
        self.inbox, self.tasks = inbox, Tasks()
        self.positions = Positions(service)
        self.translator = Translator(service, self.positions)
        self._service, self._health = service, health
        slots = asyncio.Semaphore(MAX_PARALLEL_CATCH_UPS)
        self._shared = Shared(service, inbox, self.positions, self.translator, slots, self._report)
        self._readers: dict[str, ChannelReader] = {}
        self._busy: set[ChannelReader] = set()
        self._closed: dict[ChannelReader, asyncio.Task[None] | None] = {}  # with a `problem`
        self._idle = asyncio.Event()
        self._stops_ahead = asyncio.Semaphore(MAX_STOPS_AHEAD)
        self._ready = self._everywhere = False
        self._trouble: str | None = None
        self._unlisted: str | None = None  # why the channels could not be listed
        self._reached: int | None = None  # where the shared position may go once every reader is idle
        self._shown: str | bool = False  # True is up; a text is why it is down

    async def run(self) -> None:
        """Until cancelled, or until any part fails: the next run catches up on what that part held."""
        await self.positions.load()
        self.spawn(self.positions.keep_saving())
        self.spawn(self._listen())
        try:
            await self.tasks.wait()
        finally:
            await self.positions.save()

    def spawn(self, work: Coroutine[object, object, None]) -> None:
        """Work that ends with this run, and ends the run if it fails."""
        self.tasks.spawn(work)

    def put(self, event: Event, acknowledge: Acknowledge | None = None) -> None:
        """`acknowledge` is called once Temporal has the event, or it has turned out not to be heard."""
        reader = self._reader_of(event.place.top)
        reader.put(Arrival(event, acknowledge, self._send_ahead(event)))
        self._wake(reader)
        if isinstance(event, Posted) and self._service.gapless:
            self._pass(event)

    def catch_up(self, channel: Place, via: str = CATCH_UP) -> None:
        """Read a channel's history before its next event. That happens by itself before its first."""
        reader = self._reader_of(channel)
        reader.fall_behind(via)
        self._wake(reader)

    def fall_behind(self) -> None:
        """A fresh connection: each channel's next event waits for its history. It is not up until `ready`."""
        self._ready, self._trouble, self._reached = False, None, None
        for reader in self._readers.values():
            reader.fall_behind()

    async def catch_up_all(self, via: str = CATCH_UP) -> None:
        """After each connection. Events are to be put meanwhile, so `spawn` this."""
        service = self._service
        if via == CATCH_UP:
            self.fall_behind()
        began = service.position_at(await service.now() - service.history_lag)
        channels, open_threads = await patiently(self._survey, passes=service.is_outage, report=self._note)
        self.positions.prune(open_threads)
        for channel in dict.fromkeys([*channels, *(it.place.top for it in self.positions.followed())]):
            self.catch_up(channel, via)
        self._reached, self._trouble = began, None
        self.ready(everywhere=self._unlisted is None)

    def ready(self, *, everywhere: bool = True) -> None:
        """Connected, and `catch_up` has been asked of each channel or, if not `everywhere`, of those within reach."""
        self._ready, self._everywhere, self._trouble = True, everywhere, None
        self._settle()

    async def idle(self) -> None:
        """Until no reader has anything to do."""
        while self._busy:
            self._idle.clear()
            await self._idle.wait()

    def disconnected(self, reason: str) -> None:
        """For a Source that connects again within its run."""
        self._trouble = reason
        self._report()

    def resumed(self) -> None:
        """Connected again, and the service has replayed what was missed."""
        self._trouble = None
        self._report()

    async def _listen(self) -> None:
        await self._service.listen(self)
        raise ConnectionError("The connection has closed.")

    async def _survey(self) -> tuple[list[Place], set[str]]:
        account, channels = self._service.account, []
        try:
            channels, self._unlisted = list(await self._service.channels()), None
        except CredentialsRefused:
            raise
        except ChannelRefused as refusal:
            self._unlisted = f"Its channels cannot be listed. {refusal}"
        return channels, set(await account.store.read(threads.of_open_tickets, account.source))

    def _note(self, error: BaseException) -> None:
        self.disconnected(str(error))

    def _pass(self, posted: Posted) -> None:
        """Channels' events can overtake each other, so the shared position keeps back, and moves in steps."""
        service, at = self._service, posted.message.at
        if service.position_at(at - 2 * service.history_lag) > self.positions.shared:
            self._reached = service.position_at(at - service.history_lag)

    def _send_ahead(self, event: Event) -> asyncio.Task[None] | None:
        read: Callable[[], Awaitable[Trigger | None]]
        if isinstance(event, Posted) and self.translator.may_go_ahead(event.message):
            read = partial(self.translator.preview, event.message)
        elif isinstance(event, Acted) and event.trigger and is_urgent(event.trigger):
            read = partial(asyncio.sleep, 0, event.trigger)
        else:
            return None

        async def ahead() -> None:
            if not self._stops_ahead.locked():  # else it keeps its turn
                async with self._stops_ahead:
                    await send_ahead(read, self.inbox, self._service.is_outage)

        return self.tasks.spawn(ahead())

    def _reader_of(self, channel: Place) -> ChannelReader:
        if channel.channel not in self._readers:
            self._readers[channel.channel] = ChannelReader(self._shared, channel)
        return self._readers[channel.channel]

    def _wake(self, reader: ChannelReader) -> None:
        if reader not in self._busy:
            self._busy.add(reader)
            self.spawn(self._drain(reader))

    async def _drain(self, reader: ChannelReader) -> None:
        await reader.drain()
        self._busy.discard(reader)
        self._idle.set()
        if reader.problem and reader not in self._closed:
            self._closed[reader] = self.tasks.spawn(self._look_again(reader))
        elif not reader.problem and (looking := self._closed.pop(reader, None)):
            looking.cancel()
        self._settle()

    async def _look_again(self, reader: ChannelReader) -> None:
        pause = FIRST_LOOK_AGAIN_SECONDS
        while True:
            await asyncio.sleep(pause)
            self.catch_up(reader.channel)
            pause = min(pause * 2, MAX_LOOK_AGAIN_SECONDS)

    def _settle(self) -> None:
        whole = self._ready and self._everywhere and not (self._busy or self._closed)
        if whole and self._reached is not None:
            self.positions.advance_shared(self._reached)
        self._report()

    def _report(self) -> None:
        troubles = (*(it.trouble for it in self._busy), *(it.problem for it in self._closed))
        if trouble := next(filter(None, (self._trouble, self._unlisted, *troubles)), None):
            if trouble != self._shown:
                self._shown = trouble
                self._health.down(trouble)
        elif (
            self._shown is not True
            and self._ready
            and all(it.caught_up and not it.problem for it in self._busy)
        ):
            self._shown = True
            self._health.up()
