"""Discord's write side against the loopback, with no Temporal."""

from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from gateway.connector import Account
from gateway.discord.connector import DiscordConnector
from schemas.address import Address
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.root import Settings
from store.db import Store
from tests.loopback.discord import model
from tests.loopback.discord.server import LoopbackDiscord

SOURCE = "discord:default"


class WriteSide(LoopbackDiscord):
    closing: AsyncExitStack
    store: Store

    def connector(self, bot=None, **keys):
        """Each is like a newly started worker's."""
        settings = Settings.model_validate({"channels": {"discord": self.config(bot) | keys}})
        deployment = Deployment(settings, Path(), Masker(()))
        made = DiscordConnector(Account(SOURCE, settings.accounts[SOURCE], deployment, self.store))
        self.closing.push_async_callback(made.close)
        return made

    def address(self, where, *, persona=False):
        """Of a message or a channel, as the read side gives it."""
        message = where.id if isinstance(where, model.Message) else None
        channel = where.channel if message else where
        place = (
            "thread" if channel.parent else {model.DM: "dm", model.FORUM: "forum"}.get(channel.type, "text")
        )
        extra = {"place": place} | ({} if place == "dm" else {"guild": self.guild_id})
        extra |= {"parent": channel.parent.id} if channel.parent else {}
        thread = f"{SOURCE}:{where.id if place == 'text' else channel.id}"
        return Address(thread=thread, channel=channel.id, message=message, persona=persona, extra=extra)


@pytest.fixture(name="discord")
async def write_side(migrated_store):
    async with WriteSide() as server, AsyncExitStack() as server.closing:
        server.store = migrated_store
        yield server
