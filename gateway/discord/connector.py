"""One Discord bot account."""

from collections.abc import Sequence

import discord

from gateway.connector import Account
from gateway.discord.access import may_read
from gateway.discord.channel import DiscordChannel
from gateway.discord.check import DiscordCheck
from gateway.discord.messages import place_of
from gateway.discord.names import Names
from gateway.discord.rest import Rest
from gateway.discord.scrollback import DiscordScrollback
from gateway.discord.service import DiscordService
from gateway.discord.threads import DiscordThreads
from gateway.discord.webhooks import Webhooks
from gateway.kit.connector import ChatConnector
from schemas.address import Address
from schemas.conversation import Scrollback
from schemas.finding import Finding
from schemas.hooks import Hooks
from schemas.ids import ThreadKey, scoped
from schemas.mandate import Mandate
from schemas.ports import Channel, ChannelRefused
from schemas.settings.discord import DiscordSettings
from schemas.settings.root import Settings


class DiscordConnector(ChatConnector[DiscordSettings]):
    settings_type = DiscordSettings

    def __init__(self, account: Account[DiscordSettings]) -> None:
        super().__init__(account)
        self._rest = Rest(account.settings, Settings.key_of(account.source))
        webhooks, names = Webhooks(), Names(self._rest)
        self._threads = DiscordThreads(account, self._rest, webhooks, names)
        self._channel = DiscordChannel(self._rest, webhooks, self._threads)
        self._scrollback = DiscordScrollback(account.source, self._rest, names)

    def service(self) -> DiscordService:
        return DiscordService(self.account)

    def scrollback(self) -> Scrollback:
        return self._scrollback

    def channel(self) -> Channel:
        return self._channel

    async def address(self, channel: str, occasion: str) -> Address:
        if not (channel.isascii() and channel.isdigit()):
            raise ChannelRefused(f"{channel!r} is not a Discord channel's id; use Copy Channel ID.")
        async with self._rest.calling(channel, "View Channel") as client:
            found = await client.fetch_channel(int(channel))
        if not isinstance(found, discord.abc.Messageable):
            raise ChannelRefused(f"{channel} is a forum or a category; name a text channel or a thread.")
        guild = getattr(found, "guild", None)
        place, service = place_of(found, guild.id if guild else None), self.service()
        home = scoped(self.account.source, occasion) if place.is_top_level else service.thread_key(place)
        return service.address(place, home)

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        user = mandate.sender.id if mandate.source.startswith("discord:") else None
        return await may_read(self._rest, await self.channel_of(thread), user)

    def hooks(self) -> Hooks:
        return self._threads

    async def check(self) -> Sequence[Finding]:
        return [finding async for finding in DiscordCheck(self.account, self._rest).findings()]

    async def close(self) -> None:
        await self._rest.close()
