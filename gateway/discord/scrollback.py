"""What was said in a channel, a thread or a DM, for an agent to read."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import discord

from gateway.discord import errors, messages
from gateway.discord.content import attachments_of, text_of
from gateway.discord.members import MAX_SERVERS_ASKED
from gateway.discord.names import Names
from gateway.discord.rest import Rest
from gateway.kit.events import Place
from gateway.kit.people import Remembered
from schemas.base import headline
from schemas.conversation import Linked, Message, Places, Scrollback, ThreadTitle
from schemas.ids import SourceId, scoped
from schemas.mandate import Actor
from schemas.ports import ChannelRefused

PAGE = 100
REMEMBER_SECONDS = 60
NEEDS = "View Channel and Read Message History"

_LINK = re.compile(
    r"https://(?:(?:ptb|canary|www)\.)?discord(?:app)?\.com/channels/(?:[0-9]+|@me)"
    r"/(?P<channel>[0-9]{1,19})(?:/(?P<message>[0-9]{1,19}))?/?(?:[?#].*)?"
)


@dataclass(frozen=True)
class _Room:
    place: Place
    name: str | None
    is_forum: bool

    @property
    def guild_id(self) -> int | None:
        return None if self.place.direct else int(self.place.extra["guild"])


class DiscordScrollback(Scrollback):
    def __init__(self, source: SourceId, rest: Rest, names: Names) -> None:
        self._source, self._rest, self._names = source, rest, names
        self._rooms = Remembered(self._look_up, REMEMBER_SECONDS)

    async def earlier(self, places: Places, until: datetime) -> AsyncIterator[Message]:
        room, before = await self._rooms(places[0]), discord.utils.time_snowflake(until, high=True) + 1
        while not room.is_forum:
            page = await self._page(room, before)
            for message in page:
                if not message.is_system():
                    yield await self._message(room, message)
            if len(page) < PAGE:
                return
            before = page[-1].id

    async def opener(self, places: Places) -> Message | None:
        room = await self._rooms(places[0])
        if room.place.thread is None:
            return None
        in_forum = (await self._rooms(room.place.channel)).is_forum
        async with self._rest.calling(places[0], NEEDS) as client:
            opener = await messages.opener_of(client, room.place, in_forum=in_forum)
        return await self._message(room, opener) if opener else None

    async def linked(self, url: str) -> Linked | None:
        if not (link := _LINK.fullmatch(url)):
            return None
        found = None
        async with self._rest.calling(link["channel"], NEEDS) as client:
            try:
                room = _room_of(await client.fetch_channel(int(link["channel"])))
                if link["message"] and not room.is_forum:
                    channel = client.get_partial_messageable(int(link["channel"]))
                    found = await channel.fetch_message(int(link["message"]))
            except discord.NotFound:
                return None
        places = tuple(filter(None, (room.place.thread, room.place.channel)))
        message = await self._message(room, found) if found else await self._start_of(room, places)
        thread = scoped(self._source, places[0])
        return Linked(thread=thread, places=places, message=message) if message else None

    async def title(self, places: Places) -> ThreadTitle:
        room = await self._rooms(places[0])
        top = await self._rooms(room.place.channel)
        return ThreadTitle(
            name=room.name if room.place.thread else None,
            channel=top.name and f"{'@' if top.place.direct else '#'}{top.name}",
            link=messages.link_to(room.place),
        )

    async def with_names(self, text: str, places: Places) -> str:
        if not self._names.occur_in(text):
            return text
        return await self._names.written_out(text, (await self._rooms(places[0])).guild_id)

    async def with_roles(self, sender: Actor, places: Places) -> Actor:
        guild_id = (await self._rooms(places[0])).guild_id
        guild_ids = [guild_id] if guild_id else await self._servers()  # in a DM, as in a Trigger
        roles = [role for it in guild_ids for role in (await self._names.members((it, int(sender.id)))).roles]
        return sender.model_copy(update={"roles": tuple(roles)})

    async def _servers(self) -> list[int]:
        async with self._rest.calling("", "") as client:
            return [guild.id async for guild in client.fetch_guilds(limit=MAX_SERVERS_ASKED)]

    async def _look_up(self, channel_id: str) -> _Room:
        if not (channel_id.isascii() and channel_id.isdigit()):
            raise ChannelRefused(f"{channel_id!r} is not a Discord channel's id; use Copy Channel ID.")
        async with self._rest.calling(channel_id, NEEDS) as client:
            return _room_of(await client.fetch_channel(int(channel_id)))

    async def _page(self, room: _Room, before: int) -> list[discord.Message]:
        """Discord does not refuse what it withholds: it leaves out the messages, or their words."""
        own_id = messages.id_of(room.place)
        async with self._rest.calling(str(own_id), NEEDS) as client:
            if not (room.place.direct or await _reads_content(client)):
                raise ChannelRefused(errors.NO_INTENT)
            channel = client.get_partial_messageable(own_id)
            page = [it async for it in channel.history(limit=PAGE, before=discord.Object(before))]
            try:
                with suppress(discord.NotFound):
                    if not page:
                        await channel.fetch_message(own_id)
            except discord.Forbidden:
                name = headline((await self._rooms(room.place.channel)).name or "")
                raise ChannelRefused(
                    f"The bot lacks Read Message History in #{name}; allow that under Edit Channel, Permissions."
                ) from None
        return page

    async def _start_of(self, room: _Room, places: Places) -> Message | None:
        """For a link to a whole thread, which need not hang from a message."""
        if (opener := await self.opener(places)) or room.place.thread is None:
            return opener
        async with self._rest.calling(places[0], NEEDS) as client:
            first = client.get_partial_messageable(int(places[0])).history(limit=PAGE, oldest_first=True)
            found = await discord.utils.find(lambda message: not message.is_system(), first)
        return await self._message(room, found) if found else None

    async def _message(self, room: _Room, message: discord.Message) -> Message:
        sender, guild_id = messages.actor_of(message.author), room.guild_id
        self._names.note(message)
        if message.webhook_id is None:
            sender = sender.model_copy(update={"name": await self._names.of_sender(message.author, guild_id)})
        async with self._rest.calling(str(message.channel.id), NEEDS) as client:
            own = messages.is_own(client, message)
        # A thread's opener is in the channel above it.
        inside = message.channel.id == messages.id_of(room.place)
        place = room.place if inside else Place(room.place.channel, extra=room.place.extra)
        return Message(
            id=scoped(self._source, message.id),
            message_id=str(message.id),
            sender=sender,
            at=message.created_at,
            text=text_of(message),
            link=messages.link_to(place, message.id),
            attachments=attachments_of(message),
            own=own,
        )


def _room_of(channel: discord.abc.Snowflake) -> _Room:
    if isinstance(channel, discord.abc.GuildChannel | discord.Thread):
        place = messages.place_of(channel, channel.guild.id)
        return _Room(place, channel.name, is_forum=not isinstance(channel, discord.abc.Messageable))
    person = channel.recipient if isinstance(channel, discord.DMChannel) else None
    return _Room(messages.place_of(channel, None), person.display_name if person else None, is_forum=False)


async def _reads_content(client: discord.Client) -> bool:
    """As of the login, unless that says no: it may have been turned on since."""
    assert client.application, "a login fetches it"
    return errors.has_intent(client.application) or errors.has_intent(await client.application_info())
