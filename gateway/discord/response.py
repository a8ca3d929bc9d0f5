"""Fills in the private message with which an interaction was acknowledged."""

from datetime import datetime, timedelta
from typing import Literal

import discord

from gateway.connector import Account
from gateway.replies import wait_for_replies
from schemas.base import clip, utcnow
from schemas.settings.discord import DiscordSettings
from schemas.write import Reply
from store.db import StoreUnavailable

MAX_MESSAGE_CHARS = 2_000
GRACE = timedelta(seconds=2)  # for a response that was held at the last instant, or by another clock

Notice = Literal["unavailable", "queued", "received", "unknown"]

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
    "unknown": {
        "en": "That command or button is no longer in use. Write a message instead.",
        "zh": "这个命令或按钮已不再使用。请直接发消息。",
    },
}


class Response:
    def __init__(self, interaction: discord.Interaction, account: Account[DiscordSettings]) -> None:
        self._interaction = interaction
        self._account = account
        self._shown = ""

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
        if text != self._shown:
            await self._interaction.edit_original_response(content=clip(text, MAX_MESSAGE_CHARS))
            self._shown = text
