"""Feishu's read side: pushed events as they come, and the history for whatever they left out."""

import asyncio
import itertools
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from gateway.backlog import with_stops_joined
from gateway.connector import Account
from gateway.feishu.api import Api
from gateway.feishu.connection import Connection, Push, connect
from gateway.feishu.errors import BadCredentials
from gateway.feishu.history import HistoryScan
from gateway.feishu.memory import Memory
from gateway.feishu.translate import LIVE, Translator
from gateway.feishu.wire import Message, RecalledMessage
from gateway.stops import send_ahead
from schemas.ports import ChannelRefused, ChannelUnavailable, Health, Inbox, InboxUnavailable, SourceFailure
from schemas.settings.feishu import FeishuSettings
from schemas.trigger import Trigger
from store import threads
from store.db import StoreUnavailable

MAX_WAITING_EVENTS = 1_000
MAX_LATELY = 200
PATIENT_TRIES = 4
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 5
SAVE_WAITS_SECONDS = 0.25
MAX_WAITING_STOPS = 100

_PASSING = (ChannelUnavailable, InboxUnavailable, StoreUnavailable)


class FeishuSource:
    def __init__(self, account: Account[FeishuSettings], api: Api) -> None:
        self._account, self._api = account, api

    async def run(self, inbox: Inbox, health: Health) -> None:
        account, api = self._account, self._api
        try:
            bot_id, memory = await api.bot_id(), Memory(account.store, account.source)
            await memory.load(api.now_ms)
            async with connect(api, account.settings.silence_seconds) as connection:
                translator = Translator(account, api, memory, bot_id)
                await _Reader(account, api, memory, translator, inbox, health).serve(connection)
        except ChannelRefused as refusal:
            raise SourceFailure(str(refusal)) from None


class _Reader:
    """It lasts as long as one connection. The next catches up on whatever this one held."""

    def __init__(
        self,
        account: Account[FeishuSettings],
        api: Api,
        memory: Memory,
        translator: Translator,
        inbox: Inbox,
        health: Health,
    ) -> None:
        self._account, self._api, self._memory, self._translator = account, api, memory, translator
        self._inbox, self._health = inbox, health
        self._waiting: asyncio.Queue[Push] = asyncio.Queue(MAX_WAITING_EVENTS)
        self._stops: dict[str, asyncio.Task[None]] = {}  # by message
        self._handing = asyncio.Lock()
        self._first_scan_over = asyncio.Event()
        self._history_problem: str | None = "It is catching up."
        # For recalls: the store has a Trigger only once a worker has taken it.
        self._lately: OrderedDict[str, Trigger] = OrderedDict()

    async def serve(self, connection: Connection) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(connection.keep_pinging())
                tasks.create_task(self._take_pushes(connection))
                tasks.create_task(self._keep_polling())
                # In the body: on Python 3.11 a group that fails after its body has ended leaves this task
                # counted as cancelled, which the host takes for a shutdown.
                await self._receive(connection, tasks)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _receive(self, connection: Connection, tasks: asyncio.TaskGroup) -> None:
        async for push in connection.pushes():
            if isinstance(push.event, Message) and self._is_new_stop(push.event):
                self._stops[push.event.message_id] = tasks.create_task(self._send_ahead(push.event))
            if not self._waiting.full():  # else it goes unacknowledged: Feishu repeats it, or a poll finds it
                self._waiting.put_nowait(push)

    def _is_new_stop(self, message: Message) -> bool:
        room = len(self._stops) < MAX_WAITING_STOPS and message.message_id not in self._stops
        return room and self._translator.is_stop(message)

    async def _send_ahead(self, message: Message) -> None:
        try:
            await send_ahead(partial(self._translator.stop, message), self._inbox)
        finally:
            self._stops.pop(message.message_id, None)

    async def _take_pushes(self, connection: Connection) -> None:
        await self._first_scan_over.wait()  # or a new message would overtake its Thread's backlog
        while True:
            pushes = [await self._waiting.get()]
            pushes += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            async with self._handing:
                await self._hand_in([push.event for push in pushes if push.event], LIVE)
            for push in pushes:
                await connection.acknowledge(push)

    async def _keep_polling(self) -> None:
        via, failures, interval = "catch-up", 0, self._account.settings.poll_seconds
        while True:
            try:
                self._history_problem = await self._scan(via)
                via, failures, pause = "poll", 0, interval
            except BadCredentials:
                raise
            except (ChannelRefused, *_PASSING) as error:
                self._history_problem = f"The history cannot be read. {error}"
                failures, pause = failures + 1, _pause(error, failures, interval)
            self._report()
            self._first_scan_over.set()
            await asyncio.sleep(pause)

    async def _scan(self, via: str) -> str | None:
        open_threads = await self._account.store.read(threads.of_open_tickets, self._account.source)
        scan = HistoryScan(self._api, self._memory, open_threads.keys(), thorough=via == "catch-up")
        await scan.read()
        async with self._handing:
            await self._hand_in(scan.events, via)
            scan.commit()
            await self._save()
        return scan.problem

    async def _hand_in(self, events: Sequence[Message | RecalledMessage], via: str) -> None:
        """Returns once Temporal has them, however long that takes."""
        found: list[Trigger] = []

        async def translate(event: Message | RecalledMessage, tries: int) -> None:
            if isinstance(event, RecalledMessage):
                trigger = await self._translator.recall(event, self._lately.get(event.message_id), via)
            elif trigger := await self._translator.message(event, via, patient=tries < PATIENT_TRIES):
                self._lately[event.message_id] = trigger
            if trigger:
                found.append(trigger)

        messages = sorted((it for it in events if isinstance(it, Message)), key=lambda it: it.create_time)
        in_order: list[Message | RecalledMessage] = [
            *messages,
            *(it for it in events if isinstance(it, RecalledMessage)),
        ]
        for event in in_order:
            await self._insist(partial(translate, event))
        if found:
            backlog = with_stops_joined(found)
            await self._insist(lambda _: self._inbox.submit(backlog))
        for message in messages:
            if ahead := self._stops.pop(message.message_id, None):
                ahead.cancel()
        await self._save()
        while len(self._lately) > MAX_LATELY:
            self._lately.popitem(last=False)

    async def _save(self) -> None:
        """Events are waiting. What is not saved now goes with the next, or at worst is read again."""
        with suppress(TimeoutError, StoreUnavailable):
            async with asyncio.timeout(SAVE_WAITS_SECONDS):
                await self._memory.save()

    async def _insist(self, step: Callable[[int], Awaitable[None]]) -> None:
        for tries in itertools.count():
            try:
                await step(tries)
            except _PASSING as error:
                self._health.down(str(error))
                await asyncio.sleep(_pause(error, tries, MAX_PAUSE_SECONDS))
            else:
                if tries:
                    self._report()
                return

    def _report(self) -> None:
        if self._history_problem:
            self._health.down(self._history_problem)
        else:
            self._health.up()


def _pause(error: Exception, failures: int, longest: float) -> float:
    asked = error.retry_after_seconds if isinstance(error, ChannelUnavailable) else None
    return asked or min(FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 20), longest)
