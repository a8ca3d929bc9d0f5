"""Discord's read side, as the kit asks for it."""

import logging
from collections.abc import AsyncIterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

import aiohttp
import discord

from gateway.discord import messages
from gateway.discord.catch_up import recent_channels
from gateway.discord.connection import Connection
from gateway.discord.content import attachments_of, enclosures, quote
from gateway.discord.interactions import Interactions
from gateway.discord.members import Senders
from gateway.discord.readback import unrecorded_post
from gateway.kit.errors import PlaceGone
from gateway.kit.events import Fate, Message, Place
from gateway.kit.posts import OwnPost
from gateway.kit.service import ChatService
from schemas.mandate import Actor
from schemas.trigger import Trigger
from workflows.rules.commands import is_typed_command

if TYPE_CHECKING:
    from gateway.kit.feed import Feed

log = logging.getLogger(__name__)


class DiscordService(ChatService[discord.Message]):
    gapless = True
    threads_are_channels = True
    history_lag = timedelta(minutes=1)

    @property
    def ids_unique_in(self) -> Literal["account"]:
        return "account"

    async def listen(self, feed: "Feed") -> None:
        self._positions, self._client = feed.positions, Connection(self.account, feed)
        self._senders = Senders(self.account, self._client)
        self._listed: dict[Place, discord.abc.Messageable] = {}  # discord.py keeps no archived thread
        await self._client.serve(Interactions(self, feed, self._senders).handle)

    def position_at(self, moment: datetime) -> int:
        return discord.utils.time_snowflake(moment)

    def is_outage(self, error: BaseException) -> bool:
        if isinstance(error, discord.HTTPException):
            return error.status >= 500 or error.status == 429
        return isinstance(error, aiohttp.ClientError | OSError) or super().is_outage(error)

    async def unread(self, channel: Place, followed: Sequence[Place]) -> Sequence[Place]:
        if channel.direct:
            return [channel]
        found = self._client.get_channel(int(channel.channel))
        if not isinstance(found, discord.abc.GuildChannel):
            raise PlaceGone(f"The channel {channel.channel} was deleted, or its server is away.")
        unread = {}
        for each in await recent_channels(self.account.source, found, self._positions.shared):
            place = messages.place_of(each, found.guild.id)
            if (each.last_message_id or 0) > self._positions.of(place):
                unread[place] = each
        self._listed |= unread
        return list(unread)

    async def messages_after(self, place: Place, position: int) -> AsyncIterator[Message[discord.Message]]:
        channel = self._listed.get(place) or self._client.get_partial_messageable(messages.id_of(place))
        try:
            async for message in channel.history(after=discord.Object(position), limit=None):
                if message.type in messages.SPOKEN_TYPES:
                    yield messages.read(self._client, message.channel, place, message)
        except (discord.Forbidden, discord.NotFound) as error:
            log.warning("%s cannot catch up on %s: %s", self.account.source, self.stream(place), error.text)
        self._listed.pop(place, None)

    async def fate_of(self, place: Place) -> Fate | None:
        try:
            found = await self._client.channel(messages.id_of(place))
        except discord.NotFound:
            return "deleted"
        except discord.Forbidden:
            return None
        return "archived" if isinstance(found, discord.Thread) and found.archived else None

    async def actor(self, message: Message[discord.Message], *, urgent: bool) -> Actor:
        if message.native.webhook_id:
            return message.author.model_copy(update={"kind": "bot"})
        guild = message.place.extra.get("guild")
        return await self._senders.actor(message.native.author, int(guild) if guild else None)

    async def unrecorded_post(self, message: Message[discord.Message], post_id: str) -> OwnPost | None:
        at = self.address(message.place, self.thread_key(message.place))
        post = messages.replied_to(message.native)
        return await self.account.store.read(unrecorded_post, at, post) if post else None

    async def with_context(self, trigger: Trigger, message: Message[discord.Message]) -> Trigger:
        """The message that it replies to or else, for a request, its thread's opener."""
        place, context, files = message.place, [], trigger.attachments
        if parent := messages.replied_to(message.native):
            context.append(quote("reply", parent))
            if trigger.addressed and not message.parent_is_own:  # "what is this?", to a screenshot
                files += attachments_of(parent)
        elif (trigger.addressed or is_typed_command(trigger.text)) and place.thread not in (None, message.id):
            in_forum = isinstance(self._client.get_channel(int(place.channel)), discord.ForumChannel)
            if opener := await messages.opener_of(self._client, place, in_forum=in_forum):
                context.append(quote("opener", opener))
        context += enclosures(message.native)
        return trigger.model_copy(update={"context": tuple(context), "attachments": files})
