"""Keeps one connection's channel readers running, and knows when all of them have caught up."""

import asyncio
from collections.abc import Callable, Coroutine

import discord

from gateway.connector import Account
from gateway.discord.channel_reader import ChannelReader, Closed, Event, Posted, Shared
from gateway.discord.cursors import Cursors
from gateway.discord.dms import dms_of_listed
from gateway.discord.location import Location
from gateway.discord.scope import Scope
from gateway.discord.translate import Translator
from schemas.ports import Health, Inbox
from schemas.settings.discord import DiscordSettings
from store import threads

MAX_PARALLEL_CATCH_UPS = 8
MAX_DMS_CAUGHT_UP = 200  # older ones are caught up with their next message

Spawn = Callable[[Coroutine[object, object, None]], None]


class ConnectionReader:
    def __init__(
        self,
        account: Account[DiscordSettings],
        client: discord.Client,
        inbox: Inbox,
        health: Health,
        cursors: Cursors,
        spawn: Spawn,
    ) -> None:
        translator = Translator(account, client, Scope(account, client, cursors))
        slots = asyncio.Semaphore(MAX_PARALLEL_CATCH_UPS)
        self._shared = Shared(account, client, inbox, cursors, translator, slots, self._report)
        self._health = health
        self._spawn = spawn
        self._channels: dict[int, ChannelReader] = {}
        self._busy: set[ChannelReader] = set()
        self._absent_guilds: set[int] = set()
        self._connected = False
        self._was_away = not cursors.first_start  # as the next login will find it
        self._phase = "awaiting servers"  # then "probing", then "reading"
        self._last_message_id = 0
        self._shown: str | bool = False  # True is up; a text is why it is down

    def put(self, event: Event) -> None:
        reader = self._reader_of(event.at.channel_id, event.at.guild_id)
        reader.put(event)
        self._wake(reader)
        if isinstance(event, Posted):
            self._last_message_id = event.message.id
            # At a channel's top level, which Thread a stop means depends on what came before it.
            if event.at.is_thread and self._shared.translator.reads_as_stop(event.at, event.message):
                self._spawn(reader.send_stop_ahead(event))

    def logged_in(self) -> None:
        """A fresh session: whatever happened before it is in history only."""
        self._connected, self._phase = True, "awaiting servers"
        self._absent_guilds = {guild.id for guild in self._shared.client.guilds}
        for reader in self._channels.values():
            reader.fall_behind()
        for dm_id in self._shared.cursors.dms(MAX_DMS_CAUGHT_UP):
            self._wake(self._reader_of(dm_id, None))
        if self._was_away:
            self._spawn(self._look_for_first_dms())
        self._was_away = True
        if not self._absent_guilds:
            self.stop_awaiting_guilds()

    def resumed(self) -> None:
        """Discord has replayed what the connection missed."""
        self._connected = True
        self._report()

    def disconnected(self) -> None:
        self._connected = False
        self._report()

    def guild_arrived(self, guild: discord.Guild) -> None:
        for channel in guild.channels:
            if not isinstance(channel, discord.CategoryChannel):
                reader = self._reader_of(channel.id, guild.id)
                reader.fall_behind()
                self._wake(reader)
        self._absent_guilds.discard(guild.id)
        if self._phase == "reading":  # it is back from an outage
            self._spawn(self._probe_bindings())
        elif not self._absent_guilds:
            self.stop_awaiting_guilds()

    def guild_away(self, guild: discord.Guild) -> None:
        self._absent_guilds.add(guild.id)

    def guild_left(self, guild: discord.Guild) -> None:
        self._absent_guilds.discard(guild.id)

    def stop_awaiting_guilds(self) -> None:
        if self._phase == "awaiting servers":
            self._phase = "probing"
            self._spawn(self._probe_bindings())

    async def _look_for_first_dms(self) -> None:
        async for dm_id in dms_of_listed(self._shared.account, self._shared.client):
            self._wake(self._reader_of(dm_id, None))

    async def _probe_bindings(self) -> None:
        """Through its channel's reader, so that a thread's last messages reach its agent before it is unbound."""
        account = self._shared.account
        for binding in await account.store.read(threads.bindings, account.source):
            guild_id = int(binding.address.extra.get("guild", 0))
            if guild_id not in self._absent_guilds:
                ids = int(binding.thread_id), guild_id, int(binding.channel_id)
                self.put(Closed(Location(account.source, "thread", *ids), None))
        if self._phase == "probing":
            self._phase = "reading"
        self._report()

    def _reader_of(self, channel_id: int, guild_id: int | None) -> ChannelReader:
        if channel_id not in self._channels:
            self._channels[channel_id] = ChannelReader(self._shared, channel_id, guild_id)
        return self._channels[channel_id]

    def _wake(self, reader: ChannelReader) -> None:
        if reader not in self._busy:
            self._busy.add(reader)
            self._spawn(self._run(reader))

    async def _run(self, reader: ChannelReader) -> None:
        await reader.drain()
        self._busy.discard(reader)
        if self._phase == "reading" and not self._busy and not self._absent_guilds:
            self._shared.cursors.advance_all(self._last_message_id)

    def _report(self) -> None:
        trouble = next((reader.trouble for reader in self._busy if reader.trouble), None)
        if not self._connected:
            trouble = "The connection to Discord was lost, and is being made again."
        if trouble:
            if trouble != self._shown:
                self._shown = trouble
                self._health.down(trouble)
        elif self._shown is not True and self._phase == "reading" and all(x.caught_up for x in self._busy):
            self._shown = True
            self._health.up()
