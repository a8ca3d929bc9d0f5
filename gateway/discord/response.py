"""Acknowledges an interaction, and shows its response to its sender alone."""

from datetime import datetime, timedelta
from typing import Literal

import discord

from gateway.connector import Account
from gateway.discord.markup import MAX_MESSAGE_CHARS
from gateway.replies import wait_for_replies
from schemas.base import utcnow
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.settings.discord import DiscordSettings
from schemas.write import Reply
from store.db import StoreUnavailable
from workflows.rules.splitting import split

GRACE = timedelta(seconds=2)  # for a response that was held at the last instant, or by another clock

# Only about whether a Trigger got through. What became of it is the core's to say.
Notice = Literal["unavailable", "queued", "received", "unknown", "not_yours"]


class Response:
    def __init__(self, interaction: discord.Interaction, account: Account[DiscordSettings]) -> None:
        self._interaction = interaction
        self._account = account
        self._shown: list[tuple[discord.InteractionMessage | discord.WebhookMessage, str]] = []

    async def acknowledge(self, *, thinking: bool) -> None:
        """Without `thinking` nothing shows yet, and the pressed button's own message can be edited."""
        await self._interaction.response.defer(ephemeral=True, thinking=thinking)

    async def say(self, notice: Notice) -> None:
        await self._show(render(say(f"interaction_{notice}"), self._account.settings.language))

    async def collect(self, trigger_id: str, held_until: datetime) -> None:
        """Show every response that is held for this Source. Later ones are posted by the Channel."""
        replies: list[Reply] = []
        while (left := (held_until + GRACE - utcnow()).total_seconds()) > 0:
            try:
                replies = await wait_for_replies(self._account.store, trigger_id, left, after=len(replies))
            except StoreUnavailable:
                break
            if held := [reply for reply in replies if reply.held and reply.text]:
                # A receipt stands only until there is more to say.
                await self._show("\n".join(it.text for it in held if it.kind != "receipt") or held[0].text)
            elif replies:
                await self.say("received")
        if not self._shown:
            await self.say("queued")

    async def _show(self, text: str) -> None:
        interaction = self._interaction
        thinking = interaction.response.type is discord.InteractionResponseType.deferred_channel_message
        for index, part in enumerate(split(text, MAX_MESSAGE_CHARS)):
            if index < len(self._shown):
                message, before = self._shown[index]
                if part != before:
                    self._shown[index] = await message.edit(content=part), part
            elif index == 0 and thinking:
                self._shown.append((await interaction.edit_original_response(content=part), part))
            else:
                self._shown.append((await interaction.followup.send(part, ephemeral=True, wait=True), part))
