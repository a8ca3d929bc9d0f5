"""Personas: posts under an agent's name, through one reused webhook for each channel."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import discord

from gateway.discord import errors
from gateway.discord.pacing import BucketEmpty
from schemas.base import clip

log = logging.getLogger(__name__)

WEBHOOK_NAME = "Threadwork"
MAX_USERNAME_CHARS = 80
ASK_AGAIN_SECONDS = 300  # Discord bans a host that collects too many 403s

_FORBIDDEN = re.compile(r"c(?=lyde)|d(?=iscord)|`(?=``)|^e(?=veryone$)|^h(?=ere$)", re.IGNORECASE)


def username(label: str) -> str:
    """The label, with a dot inside each word that Discord forbids in a name."""
    mended = _FORBIDDEN.sub(r"\g<0>·", " ".join(label.split()))
    return clip(mended, MAX_USERNAME_CHARS) or WEBHOOK_NAME


def bot_name(client: discord.Client) -> str:
    return client.user.display_name if client.user else WEBHOOK_NAME


class Webhooks:
    """Their tokens live only here. After a restart they are read from Discord again."""

    def __init__(self) -> None:
        self._known: dict[str, discord.Webhook] = {}
        self._refused_until: dict[str, float] = {}
        self._looking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, client: discord.Client, channel_id: str) -> discord.Webhook | None:
        """None where none can be had."""
        async with self._looking[channel_id]:
            if channel_id not in self._known and self._refused_until.get(channel_id, 0) <= time.monotonic():
                try:
                    self._known[channel_id] = await _find_or_create(client, channel_id)
                except BucketEmpty as empty:  # the words matter more than the name on them
                    self._refused_until[channel_id] = time.monotonic() + empty.seconds
                except discord.HTTPException as error:
                    if errors.will_pass(error) or error.status == 401:
                        raise
                    self._refused_until[channel_id] = time.monotonic() + ASK_AGAIN_SECONDS
                    log.warning(
                        "Agents post as the bot in the Discord channel %s (%s); for their own names, "
                        "give the bot Manage Webhooks there and keep it under 15 webhooks.",
                        channel_id,
                        error.text,
                    )
            return self._known.get(channel_id)

    async def post(
        self, client: discord.Client, channel_id: str, send: Callable[[discord.Webhook], Awaitable[int]]
    ) -> int | None:
        """The post's id. None: certainly nothing was posted, and the bot should speak instead."""
        for _ in ("the known one", "a new one"):
            if (webhook := await self.of(client, channel_id)) is None:
                break
            try:
                return await send(webhook)
            except discord.HTTPException as error:
                if errors.will_pass(error):
                    raise
                if error.code not in (errors.UNKNOWN_WEBHOOK, errors.BAD_WEBHOOK_TOKEN):
                    log.warning("Discord refused a persona's post in %s: %s", channel_id, error.text)
                    break
                if self._known.get(channel_id) is webhook:
                    del self._known[channel_id]
        return None


async def _find_or_create(client: discord.Client, channel_id: str) -> discord.Webhook:
    if found := await _oldest(client, channel_id):
        return found
    made = await client.http.create_webhook(channel_id, name=WEBHOOK_NAME)
    own = _webhook(client, made)
    # Workers that each made one at the same moment all take the oldest, so nobody uses the others.
    found = await _oldest(client, channel_id) or own
    if found.id != own.id:
        await own.delete(prefer_auth=False)
    return found


async def _oldest(client: discord.Client, channel_id: str) -> discord.Webhook | None:
    # The raw payloads, because discord.py's Webhook drops `application_id`.
    listed = await client.http.channel_webhooks(channel_id)
    ours = [it for it in listed if it.get("application_id") == str(client.application_id) and it.get("token")]
    found = min(ours, key=lambda it: int(it["id"]), default=None)
    return _webhook(client, found) if found else None


def _webhook(client: discord.Client, payload: Mapping[str, Any]) -> discord.Webhook:
    webhook = discord.Webhook.partial(int(payload["id"]), payload["token"], client=client)
    webhook.proxy = client.http.proxy  # which it does not take from the client
    return webhook
