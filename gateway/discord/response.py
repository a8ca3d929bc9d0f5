"""Acknowledges an interaction, and shows its response to its sender alone."""

from datetime import datetime, timedelta
from typing import Literal

import discord

from gateway.connector import Account
from gateway.replies import wait_for_replies
from schemas.base import utcnow
from schemas.settings.discord import DiscordSettings
from schemas.write import Reply
from store.db import StoreUnavailable
from workflows.rules.splitting import split

MAX_MESSAGE_CHARS = 2_000
GRACE = timedelta(seconds=2)  # for a response that was held at the last instant, or by another clock

Notice = Literal["unavailable", "queued", "received", "unknown", "not_yours"]

# Only about whether a Trigger got through. What became of it is the core's to say.
_NOTICES: dict[Notice, dict[str, str]] = {
    "unavailable": {
        "en": "Threadwork cannot reach Temporal or its store, so nothing was done. Try again in a moment.",
        "zh": "Threadwork 暂时连不上 Temporal 或数据库。没有执行任何操作。请稍后再试。",
    },
    "queued": {
        "en": "This is queued, but no worker has answered yet. The answer will be posted here when one does.",
        "zh": "已排队。目前还没有 worker 响应。有结果后会发在这里。",
    },
    "received": {"en": "Received.", "zh": "已收到。"},
    "not_yours": {
        "en": "Only the person who asked for this work, or someone in allowFrom, can answer with a button.",
        "zh": "只有发起人或 allowFrom 中的成员可以用按钮回答。",
    },
    "unknown": {
        "en": "That command or button is no longer in use. Write a message instead.",
        "zh": "这个命令或按钮已不再使用。请直接发消息。",
    },
}


class Response:
    def __init__(self, interaction: discord.Interaction, account: Account[DiscordSettings]) -> None:
        self._interaction = interaction
        self._account = account
        self._shown: list[tuple[discord.InteractionMessage | discord.WebhookMessage, str]] = []

    async def acknowledge(self, *, thinking: bool) -> None:
        """Without `thinking` nothing shows yet, and the pressed button's own message can be edited."""
        await self._interaction.response.defer(ephemeral=True, thinking=thinking)

    async def say(self, notice: Notice) -> None:
        await self._show(_NOTICES[notice][self._account.settings.language])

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
