"""One channel with its discord threads, or one DM, read in order.

They share a reader because a request and the thread made from it are one Thread. An event is first
translated and then submitted, and only then does a position move. While the reader is behind, history
is read before any live event, so no position can jump a gap.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal

import aiohttp
import discord

from gateway.backlog import with_stops_joined
from gateway.connector import Account
from gateway.discord.catch_up import fate_of, messages_after, unread_places
from gateway.discord.cursors import Cursors
from gateway.discord.location import Location
from gateway.discord.translate import CATCH_UP, LIVE, Translator
from gateway.stops import send_ahead
from schemas.ports import Inbox, InboxUnavailable
from schemas.settings.discord import DiscordSettings
from schemas.signals import Unbind
from schemas.trigger import Trigger
from store import threads
from store.db import StoreUnavailable

log = logging.getLogger(__name__)

MAX_QUEUED_EVENTS = 1_000
MAX_UNSENT_TRIGGERS = 2_000
FIRST_RETRY_SECONDS = 0.25
LAST_RETRY_SECONDS = 5
OUTAGES = (InboxUnavailable, StoreUnavailable, discord.HTTPException, aiohttp.ClientError, OSError)


@dataclass(frozen=True)
class Posted:
    at: Location
    message: discord.Message


@dataclass(frozen=True)
class Edited:
    at: Location
    message: discord.Message


@dataclass(frozen=True)
class Deleted:
    at: Location
    message_id: int


@dataclass(frozen=True)
class Engaged:
    """A slash command or a button was used here, which counts as having had a Trigger."""

    at: Location


@dataclass(frozen=True)
class Closed:
    at: Location
    cause: Literal["archived", "deleted"] | None  # None: ask Discord whether it was


Event = Posted | Edited | Deleted | Engaged | Closed


@dataclass(frozen=True)
class Shared:
    """What all channel readers of one connection use."""

    account: Account[DiscordSettings]
    client: discord.Client
    inbox: Inbox
    cursors: Cursors
    translator: Translator
    catch_up_slot: AbstractAsyncContextManager[None]
    changed: Callable[[], None]  # a reader's `trouble` or `caught_up` has


class ChannelReader:
    def __init__(self, shared: Shared, channel_id: int, guild_id: int | None) -> None:
        self.guild_id = guild_id
        self.trouble: str | None = None
        self.caught_up = False
        self._shared = shared
        self._channel_id = channel_id
        self._behind = True
        self._queue: deque[Event] = deque()
        self._read: dict[Location, int] = {}  # how far translation has got
        self._history_ends: dict[Location, int] = {}
        self._heard: set[Location] = set()  # places whose position moves with the next submit
        self._triggers: list[Trigger] = []
        self._unbinds: deque[tuple[Location, Unbind]] = deque()

    def fall_behind(self) -> None:
        self._behind, self.caught_up = True, False

    def put(self, event: Event) -> None:
        if len(self._queue) >= MAX_QUEUED_EVENTS:
            # History has the messages. It cannot bring back the other events, so those go last.
            self.fall_behind()
            self._drop_queued_messages()
        if len(self._queue) < MAX_QUEUED_EVENTS:
            self._queue.append(event)
        else:
            log.warning("%s dropped an event in channel %s: too many wait.", event.at.source, event.at.id)

    async def drain(self) -> None:
        """Returns when nothing is left to do. An outage is waited out, and what gathers goes together."""
        pause = FIRST_RETRY_SECONDS
        while self._behind or self._queue or self._heard or self._triggers or self._unbinds:
            try:
                await self._translate()
                await self._submit()
            except OUTAGES as error:
                if isinstance(error, discord.HTTPException) and error.status < 500 and error.status != 429:
                    raise  # asking again cannot help
                self._report(str(error) or type(error).__name__)
                await asyncio.sleep(pause)
                pause = min(pause * 2, LAST_RETRY_SECONDS)
            else:
                self.caught_up, pause = not self._behind, FIRST_RETRY_SECONDS
                self._report(None)

    async def send_stop_ahead(self, stop: Posted) -> None:
        async def unless_sent() -> Trigger | None:
            sent = self._shared.cursors.of(stop.at) >= stop.message.id
            return None if sent else await self._shared.translator.preview(stop.at, stop.message)

        await send_ahead(unless_sent, self._shared.inbox, OUTAGES)

    def _report(self, trouble: str | None) -> None:
        self.trouble = trouble
        self._shared.changed()

    async def _translate(self) -> None:
        while (self._behind or self._queue) and len(self._triggers) < MAX_UNSENT_TRIGGERS:
            if self._behind:
                self._behind = False  # first, since it can fall behind again meanwhile
                finished = False
                try:
                    async with self._shared.catch_up_slot:
                        finished = await self._catch_up()
                finally:
                    self._behind |= not finished
            else:
                event = self._queue.popleft()
                try:
                    await self._take(event)
                except OUTAGES:
                    self._queue.appendleft(event)
                    raise

    async def _catch_up(self) -> bool:
        """False if it stopped at the limit."""
        for at, place in await self._unread():
            async for message in messages_after(at, place, self._position(at)):
                if len(self._triggers) >= MAX_UNSENT_TRIGGERS:
                    return False
                # Discord can show a message in history before the connection's turn comes.
                live = next((e for e in self._queue if e == Posted(at, message)), None)
                if isinstance(live, Posted):
                    await self._take_message(at, live.message, LIVE)
                else:
                    await self._take_message(at, message, CATCH_UP)
                self._history_ends[at] = message.id
        return True

    async def _unread(self) -> list[tuple[Location, discord.abc.Messageable]]:
        source, client = self._shared.account.source, self._shared.client
        if self.guild_id is None:
            dm = Location(source, "dm", self._channel_id)
            return [(dm, client.get_partial_messageable(dm.id))]
        channel = client.get_channel(self._channel_id)
        if isinstance(channel, discord.abc.GuildChannel):
            return await unread_places(source, channel, self._position, self._shared.cursors.shared)
        # It was deleted, or its server is away. The reader falls behind again when that returns.
        self._drop_queued_messages()
        return []

    def _drop_queued_messages(self) -> None:
        self._queue = deque(event for event in self._queue if not isinstance(event, Posted))

    def _position(self, at: Location) -> int:
        return max(self._read.get(at, 0), self._shared.cursors.of(at))

    async def _take(self, event: Event) -> None:
        translator = self._shared.translator
        match event:
            case Posted(at, message) if message.id > self._history_ends.get(at, 0):
                await self._take_message(at, message, LIVE)
            case Edited(at, message):
                self._add(at, await translator.edit(at, message))
            case Deleted(at, message_id):
                self._add(at, await translator.deletion(message_id))
            case Engaged(at):
                self._heard.add(at)
            case Closed(at, cause):
                await self._take_closing(at, cause or await fate_of(self._shared.client, at.id))

    async def _take_message(self, at: Location, message: discord.Message, via: str) -> None:
        heard = at in self._heard
        self._add(at, await self._shared.translator.message(at, message, via, heard=heard))
        self._read[at] = max(message.id, self._read.get(at, 0))

    def _add(self, at: Location, trigger: Trigger | None) -> None:
        if trigger:
            self._triggers.append(trigger)
            self._heard.add(at)

    async def _take_closing(self, at: Location, cause: Literal["archived", "deleted"] | None) -> None:
        if cause is None:
            return
        store = self._shared.account.store
        if binding := await store.read(threads.binding_of, at.key):
            self._unbinds.append((at, Unbind(binding_id=binding.id, cause=cause)))
        elif cause == "deleted":
            subscribed = await store.read(threads.subscribed, [at.key])
            if subscribed or self._shared.cursors.has_own(at):
                self._unbinds.append((at, Unbind(cause=cause)))

    async def _submit(self) -> None:
        inbox, cursors = self._shared.inbox, self._shared.cursors
        if self._triggers:
            in_order = sorted(self._triggers, key=lambda it: (it.at, int(it.message_id or 0)))
            await inbox.submit(with_stops_joined(in_order))
            self._triggers = []
        for at in self._heard:
            cursors.advance(at, self._position(at))
        self._heard.clear()
        while self._unbinds:
            at, unbind = self._unbinds[0]
            await inbox.signal(at.key, unbind)
            self._unbinds.popleft()
            if unbind.cause == "deleted":
                cursors.forget(at)
        # What the saved positions have overtaken need not be remembered.
        self._read = {at: last for at, last in self._read.items() if last > cursors.of(at)}
        if not self._queue:
            self._history_ends = {at: end for at, end in self._history_ends.items() if at in self._read}
