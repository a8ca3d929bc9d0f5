"""One gateway connection. It puts each event into the feed, and says when there is history to catch up on."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

import discord

from gateway.connector import Account
from gateway.discord import errors, messages
from gateway.discord.dms import dms_of_listed
from gateway.discord.endpoints import Client
from gateway.discord.slash import register_commands
from gateway.kit.events import Closed, Deleted, Edited, Event, Fate, Place, Posted
from schemas.ports import SourceFailure
from schemas.settings.discord import DiscordSettings
from schemas.settings.root import Settings
from store import threads

if TYPE_CHECKING:
    from gateway.kit.feed import Feed

INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)
MAX_DMS_CAUGHT_UP = 200  # older ones are caught up with their next message


class Connection(Client):
    """discord.py starts each event's handler in the order of arrival, and the handlers keep that order."""

    def __init__(self, account: Account[DiscordSettings], feed: "Feed") -> None:
        settings = account.settings
        super().__init__(settings, intents=INTENTS, heartbeat_timeout=settings.silence_seconds)
        self._account, self._feed = account, feed
        self._in_order = asyncio.Lock()
        self._absent_guilds: set[int] = set()
        self._awaiting_guilds = True
        self._online = False
        self._was_away = not feed.positions.first_start  # as the next login will find it

    async def serve(self, interact: Callable[[discord.Interaction], Coroutine[Any, Any, None]]) -> None:
        self._interact, settings = interact, self._account.settings
        try:
            async with self:
                await self.login(settings.token.get_secret_value() if settings.token else "")
                self._feed.spawn(register_commands(self))
                await self.connect()
        except discord.DiscordException as error:
            if fix := errors.fix_for_connecting(error, Settings.key_of(self._account.source)):
                raise SourceFailure(fix) from None
            raise
        except AttributeError:
            # When the very first attempt fails, discord.py tries to resume a socket that it never had.
            if self.ws is not None:
                raise
        raise ConnectionError(f"Discord's gateway at {settings.gateway_url} does not answer.")

    async def channel(self, channel_id: int) -> discord.abc.Snowflake:
        """discord.py forgets archived threads, so those cost a request."""
        return self.get_channel(channel_id) or await self.fetch_channel(channel_id)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # discord.py's timer for `ready` outlives a connection that closed soon after it was made.
        if not self._feed.tasks.over:
            super().dispatch(event, *args, **kwargs)

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        self._feed.tasks.fail(sys.exception())

    # The session, and its servers.

    async def on_connect(self) -> None:
        """A fresh session: whatever happened before it is in history only."""
        self._online = self._awaiting_guilds = True
        self._absent_guilds = {guild.id for guild in self.guilds}
        self._feed.fall_behind()
        for dm_id in self._feed.positions.latest("dm:", MAX_DMS_CAUGHT_UP):
            self._feed.catch_up(Place(dm_id, direct=True))
        if self._was_away:
            self._feed.spawn(self._look_for_first_dms())
        self._was_away = True
        self._guilds_changed()

    async def on_ready(self) -> None:
        """discord.py has given up on the servers that are still absent."""
        if self._awaiting_guilds:
            self._awaiting_guilds = False
            self._guilds_changed()

    async def on_resumed(self) -> None:
        self._online = True
        self._feed.resumed()
        self._guilds_changed()

    async def on_disconnect(self) -> None:
        self._online = False
        self._feed.disconnected("The connection to Discord was lost, and is being made again.")

    async def on_guild_available(self, guild: discord.Guild) -> None:
        for channel in guild.channels:
            if not isinstance(channel, discord.CategoryChannel):
                self._feed.catch_up(messages.place_of(channel, guild.id))
        await self.on_guild_remove(guild)

    on_guild_join = on_guild_available

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._absent_guilds.add(guild.id)
        self._say_ready()

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._absent_guilds.discard(guild.id)
        self._guilds_changed()

    def _guilds_changed(self) -> None:
        self._awaiting_guilds &= bool(self._absent_guilds)
        if not self._awaiting_guilds:
            self._feed.spawn(self._probe_bindings())

    def _say_ready(self) -> None:
        if self._online and not self._awaiting_guilds:
            self._feed.ready(everywhere=not self._absent_guilds)

    async def _probe_bindings(self) -> None:
        """Through the feed, so that a thread's last messages reach its agent before it is unbound."""
        for binding in await self._account.store.read(threads.bindings, self._account.source):
            if int(binding.address.extra.get("guild", 0)) not in self._absent_guilds:
                self._feed.put(Closed(Place(binding.channel_id, binding.thread_id), None))
        self._say_ready()

    async def _look_for_first_dms(self) -> None:
        async for dm_id in dms_of_listed(self._account, self):
            self._feed.catch_up(Place(str(dm_id), direct=True))

    # What people do.

    async def on_message(self, message: discord.Message) -> None:
        await self._said(Posted, message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        await self._said(Edited, event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event.channel_id, event.guild_id, event.message_id)

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        for message_id in sorted(event.message_ids):
            await self._deleted(event.channel_id, event.guild_id, message_id)

    async def on_raw_thread_update(self, event: discord.RawThreadUpdateEvent) -> None:
        if event.data["thread_metadata"]["archived"]:
            await self._closed_thread(event.parent_id, event.thread_id, "archived")

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._closed_thread(event.parent_id, event.thread_id, "deleted")

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        # Not through the feed: Discord allows three seconds, whatever else is waiting.
        self._feed.spawn(self._interact(interaction))

    async def _said(self, kind: type[Posted | Edited], message: discord.Message) -> None:
        # Discord echoes our private responses with no server's id, which would make their place seem a DM.
        if message.type in messages.SPOKEN_TYPES and not message.flags.ephemeral:
            await self._put(
                message.channel.id,
                message.guild.id if message.guild else None,
                lambda channel, place: kind(messages.read(self, channel, place, message)),
            )

    async def _deleted(self, channel_id: int, guild_id: int | None, message_id: int) -> None:
        await self._put(channel_id, guild_id, lambda _, place: Deleted(place, str(message_id)))

    async def _closed_thread(self, parent_id: int, thread_id: int, fate: Fate) -> None:
        async with self._in_order:
            self._feed.put(Closed(Place(str(parent_id), str(thread_id)), fate))

    async def _put(
        self, channel_id: int, guild_id: int | None, event: Callable[[discord.abc.Snowflake, Place], Event]
    ) -> None:
        async with self._in_order:
            try:
                channel = await self.channel(channel_id) if guild_id else discord.Object(channel_id)
            except (discord.NotFound, discord.Forbidden):
                return
            self._feed.put(event(channel, messages.place_of(channel, guild_id)))
