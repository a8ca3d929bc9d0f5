"""`@alice` and `#general`, as people see them, in place of Discord's markup."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import discord

from gateway.discord.members import REMEMBER_SECONDS, Membership, membership
from gateway.discord.pacing import giving_way
from gateway.discord.rest import Rest
from gateway.kit.markdown import spoken
from gateway.kit.people import Remembered
from schemas.ports import ChannelRefused, ChannelUnavailable

MAX_LOOK_UPS = 20  # for one text
KEEP_SECONDS = 300

_MARKUP = re.compile(
    r"<(?:(?P<kind>@[!&]?|#)(?P<id>[0-9]{1,19})|a?(?P<emoji>:\w+:)[0-9]+|t:(?P<time>[0-9]{1,10})(?::\w)?)>"
)
_NO_QUOTES = re.compile("(?!)")  # a quote shows names too. Only code shows the markup


class Names:
    def __init__(self, rest: Rest) -> None:
        self._rest = rest
        self.members = Remembered(self._member, REMEMBER_SECONDS)
        self._users = Remembered(self._user, KEEP_SECONDS)
        self._roles = Remembered(self._roles_of, KEEP_SECONDS)
        self._channels = Remembered(self._channel, KEEP_SECONDS)

    def occur_in(self, text: str) -> bool:
        return _MARKUP.search(text) is not None

    def note(self, message: discord.Message) -> None:
        """A message brings the own names of its people, though not their nicknames."""
        self._users.known.update({user.id: user.display_name for user in (message.author, *message.mentions)})

    async def of_sender(self, user: discord.abc.User, guild_id: int | None) -> str:
        return await self._nickname(user.id, guild_id) or user.display_name

    async def written_out(self, text: str, guild_id: int | None) -> str:
        found = spoken(text, _MARKUP, _NO_QUOTES)
        names: dict[str, str | None] = {}
        for match in found:
            if match[0] not in names and len(names) < MAX_LOOK_UPS:
                names[match[0]] = None
                with suppress(ChannelRefused, ChannelUnavailable):
                    names[match[0]] = await self._name(match, guild_id)
        for match in reversed(found):
            text = text[: match.start()] + (names.get(match[0]) or match[0]) + text[match.end() :]
        return text

    async def _name(self, match: re.Match[str], guild_id: int | None) -> str | None:
        if match["time"]:
            return f"{datetime.fromtimestamp(int(match['time']), UTC):%Y-%m-%d %H:%M} UTC"
        if match["emoji"]:
            return match["emoji"]
        own_id = int(match["id"])
        if match["kind"] == "#":
            home, name = await self._channels(own_id)
            name = name if home == guild_id else None  # another server's is not for these people
        elif match["kind"] == "@&":
            name = (await self._roles(guild_id)).get(own_id) if guild_id else None
        else:
            name = await self._nickname(own_id, guild_id) or await self._users(own_id)
        return name and match["kind"][0] + name

    async def _nickname(self, user_id: int, guild_id: int | None) -> str | None:
        """Each costs a request, and none is worth waiting for."""
        with suppress(ChannelUnavailable), giving_way():
            return (await self.members((guild_id, user_id))).name if guild_id else None
        return None

    async def _member(self, ids: tuple[int, int]) -> Membership:
        async with self._rest.calling("", "") as client:
            return await membership(client, *ids)

    async def _user(self, user_id: int) -> str | None:
        async with self._rest.calling("", "") as client:
            with suppress(discord.NotFound):
                return (await client.fetch_user(user_id)).display_name
        return None

    async def _roles_of(self, guild_id: int) -> dict[int, str]:
        async with self._rest.calling("", "") as client:
            guild = await client.fetch_guild(guild_id, with_counts=False)
        return {role.id: role.name.removeprefix("@") for role in guild.roles}

    async def _channel(self, channel_id: int) -> tuple[int | None, str | None]:
        """Its server and its name. Any member can list a server's channels, but not its private threads."""
        async with self._rest.calling("", "") as client:
            with suppress(discord.NotFound, discord.Forbidden):
                found = await client.fetch_channel(channel_id)
                if isinstance(found, discord.abc.GuildChannel) or (
                    isinstance(found, discord.Thread) and not found.is_private()
                ):
                    return found.guild.id, found.name
        return None, None
