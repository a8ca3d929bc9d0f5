"""Discord's read side: one gateway connection, whose events are translated and handed to the Inbox."""

import asyncio
import sys
from collections.abc import Coroutine
from typing import Any, Literal

import discord

from gateway.connector import Account
from gateway.discord.channel_reader import Closed, Deleted, Edited, Posted
from gateway.discord.cursors import Cursors
from gateway.discord.endpoints import Client
from gateway.discord.interactions import Interactions
from gateway.discord.location import Location
from gateway.discord.reader import ConnectionReader
from gateway.discord.slash import register_commands
from schemas.ports import Health, Inbox, SourceFailure
from schemas.settings.discord import DiscordSettings

INTENTS = discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True)
PORTAL = "https://discord.com/developers/applications"
CANCEL_AGAIN_SECONDS = 1
CLOSED_FOR_BAD_TOKEN = 4004
CLOSED_FOR_SHARDING = 4011


class DiscordSource:
    def __init__(self, account: Account[DiscordSettings]) -> None:
        self._account = account

    async def run(self, inbox: Inbox, health: Health) -> None:
        account = self._account
        cursors = await Cursors.load(account.store, account.source)
        try:
            async with _Connection(account, inbox, health, cursors) as connection:
                await connection.serve()
        except discord.DiscordException as error:
            if fix := self._fix_for(error):
                raise SourceFailure(fix) from None
            raise
        finally:
            await cursors.save()

    def _fix_for(self, error: discord.DiscordException) -> str | None:
        key = self._account.deployment.settings.key_of(self._account.source)
        closed_for = error.code if isinstance(error, discord.ConnectionClosed) else None
        if isinstance(error, discord.PrivilegedIntentsRequired):
            return (
                "Discord refused the connection because the bot lacks an intent: "
                f"turn on Message Content Intent under Bot at {PORTAL}."
            )
        if (
            isinstance(error, discord.LoginFailure)
            or (isinstance(error, discord.HTTPException) and error.status == 401)
            or closed_for == CLOSED_FOR_BAD_TOKEN
        ):
            return (
                f"Discord refused the bot's token: use Reset Token under Bot at {PORTAL}, "
                f"and put the new one in {key}.token."
            )
        if closed_for == CLOSED_FOR_SHARDING:
            return "The bot is in too many servers for one connection: divide them among several accounts."
        return None


class _Connection(Client):
    """discord.py starts each event's handler in the order of arrival, and the handlers keep that order."""

    def __init__(
        self, account: Account[DiscordSettings], inbox: Inbox, health: Health, cursors: Cursors
    ) -> None:
        super().__init__(
            account.settings, intents=INTENTS, heartbeat_timeout=account.settings.silence_seconds
        )
        self._account = account
        self._cursors = cursors
        self._reader = ConnectionReader(account, self, inbox, health, cursors, self._spawn)
        self._interactions = Interactions(account, self, inbox, self._reader.put)
        self._in_order = asyncio.Lock()
        self._jobs: set[asyncio.Task[None]] = set()
        self._over: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def serve(self) -> None:
        """Until cancelled, or until any part fails: the next run catches up on what that part held."""
        token = self._account.settings.token
        await self.login(token.get_secret_value() if token else "")
        self._spawn(self._cursors.keep_saving())
        self._spawn(register_commands(self))
        self._spawn(self._stay_connected())
        try:
            await self._over
        finally:
            # discord.py loses a cancellation that arrives just as an attempt to connect fails.
            while self._jobs:
                for job in self._jobs:
                    job.cancel()
                await asyncio.wait(self._jobs, timeout=CANCEL_AGAIN_SECONDS)

    async def _stay_connected(self) -> None:
        try:
            await self.connect()
        except AttributeError:
            # When the very first attempt fails, discord.py tries to resume a socket that it never had.
            if self.ws is not None:
                raise
        raise ConnectionError(f"Discord's gateway at {self._account.settings.gateway_url} does not answer.")

    def _spawn(self, work: Coroutine[object, object, None]) -> None:
        if self._over.done():
            work.close()
            return
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._job_done)

    def _job_done(self, job: asyncio.Task[None]) -> None:
        self._jobs.discard(job)
        if not job.cancelled():
            self._fail(job.exception())

    def _fail(self, error: BaseException | None) -> None:
        if error and not self._over.done():
            self._over.set_exception(error)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # discord.py's timer for `ready` outlives a connection that closed soon after it was made.
        if not self._over.done():
            super().dispatch(event, *args, **kwargs)

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        self._fail(sys.exception())

    async def on_connect(self) -> None:
        self._reader.logged_in()

    async def on_ready(self) -> None:
        self._reader.stop_awaiting_guilds()

    async def on_resumed(self) -> None:
        self._reader.resumed()

    async def on_disconnect(self) -> None:
        self._reader.disconnected()

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._reader.guild_arrived(guild)

    on_guild_join = on_guild_available

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._reader.guild_away(guild)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._reader.guild_left(guild)

    async def on_message(self, message: discord.Message) -> None:
        # Discord echoes our private responses with no server's id, which would make their place seem a DM.
        if message.flags.ephemeral:
            return
        async with self._in_order:
            if at := await self._locate(message.channel.id, message.guild.id if message.guild else None):
                self._reader.put(Posted(at, message))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if event.message.flags.ephemeral:
            return
        async with self._in_order:
            if at := await self._locate(event.channel_id, event.guild_id):
                self._reader.put(Edited(at, event.message))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event.channel_id, event.guild_id, {event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event.channel_id, event.guild_id, event.message_ids)

    async def on_raw_thread_update(self, event: discord.RawThreadUpdateEvent) -> None:
        if event.data["thread_metadata"]["archived"]:
            await self._closed(event, "archived")

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._closed(event, "deleted")

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        # Not through its channel's reader: Discord allows three seconds, whatever else is waiting.
        self._spawn(self._interactions.handle(interaction))

    async def _deleted(self, channel_id: int, guild_id: int | None, message_ids: set[int]) -> None:
        async with self._in_order:
            if at := await self._locate(channel_id, guild_id):
                for message_id in sorted(message_ids):
                    self._reader.put(Deleted(at, message_id))

    async def _closed(
        self,
        event: discord.RawThreadUpdateEvent | discord.RawThreadDeleteEvent,
        cause: Literal["archived", "deleted"],
    ) -> None:
        at = Location(self._account.source, "thread", event.thread_id, event.guild_id, event.parent_id)
        async with self._in_order:
            self._reader.put(Closed(at, cause))

    async def _locate(self, channel_id: int, guild_id: int | None) -> Location | None:
        """None for a place that is gone. discord.py forgets archived threads, so those cost a request."""
        if guild_id is None:
            return Location(self._account.source, "dm", channel_id)
        try:
            channel = self.get_channel(channel_id) or await self.fetch_channel(channel_id)
        except (discord.NotFound, discord.Forbidden):
            return None
        return Location.of(self._account.source, channel, guild_id)
