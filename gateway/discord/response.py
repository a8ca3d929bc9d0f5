"""Acknowledges an interaction, and shows its response to its sender alone."""

import discord

from gateway.connector import Account
from gateway.discord.markup import MAX_MESSAGE_CHARS
from gateway.kit.buttons import Notice, responses, worded
from schemas.settings.discord import DiscordSettings
from schemas.trigger import Trigger
from workflows.rules.splitting import split


class Response:
    def __init__(self, interaction: discord.Interaction, account: Account[DiscordSettings]) -> None:
        self._interaction = interaction
        self._account = account
        self._shown: list[tuple[discord.InteractionMessage | discord.WebhookMessage, str]] = []

    async def acknowledge(self, *, thinking: bool) -> None:
        """Without `thinking` nothing shows yet, and the pressed button's own message can be edited."""
        await self._interaction.response.defer(ephemeral=True, thinking=thinking)

    async def say(self, notice: Notice) -> None:
        await self._show(worded(notice, self._account))

    async def collect(self, trigger: Trigger) -> None:
        """Show every response that is held for this Source. Later ones are posted by the Channel."""
        async for replies in responses(self._account, trigger):
            if held := [reply for reply in replies if reply.held and reply.text]:
                # A receipt stands only until there is more to say.
                await self._show("\n".join(it.text for it in held if it.kind != "receipt") or held[0].text)
            else:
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
