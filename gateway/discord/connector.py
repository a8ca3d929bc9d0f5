"""One Discord bot account."""

from gateway.connector import Account, Connector
from gateway.discord.channel import DiscordChannel
from gateway.discord.hooks import DiscordHooks
from gateway.discord.rest import Rest
from gateway.discord.threads import DiscordThreads
from gateway.discord.webhooks import Webhooks
from schemas.hooks import Hooks
from schemas.ports import Channel, Source
from schemas.settings.discord import DiscordSettings
from schemas.settings.root import Settings


class DiscordConnector(Connector[DiscordSettings]):
    settings_type = DiscordSettings

    def __init__(self, account: Account[DiscordSettings]) -> None:
        super().__init__(account)
        self._rest = Rest(account.settings, Settings.key_of(account.source))
        webhooks = Webhooks()
        threads = DiscordThreads(self._rest, webhooks)
        self._channel = DiscordChannel(self._rest, webhooks, threads)
        self._hooks = DiscordHooks(account.source, account.deployment.settings, threads)

    def source(self) -> Source:
        from gateway.discord.source import DiscordSource  # a worker never needs the read side

        return DiscordSource(self.account)

    def channel(self) -> Channel:
        return self._channel

    def hooks(self) -> Hooks:
        return self._hooks

    async def close(self) -> None:
        await self._rest.close()
