"""Recognises our own posts where the ledger does not have their ids."""

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import discord
from sqlmodel import Session

from gateway.discord.components import first_button
from gateway.discord.markup import MAX_MESSAGE_CHARS
from gateway.discord.webhooks import bot_name, username
from gateway.kit import posts
from gateway.kit.buttons import ChoiceButton, StopButton, parse_button
from gateway.kit.events import TOP_LEVEL
from gateway.kit.posts import OwnPost
from gateway.kit.tables import without_tables
from schemas.address import Address
from schemas.write import Part
from store import tickets
from store.tables import WriteRow
from workflows.rules.splitting import split

MAX_MESSAGES_READ = 2_000
MAX_READ_FOR_STATUS = 300
CLOCK_SLACK = timedelta(seconds=5)  # between the worker that sent and the one that reads back

_PING = re.compile(r"\A<@\d+> ")


def content_of(part: Part) -> str:
    return f"<@{part.ping}> {part.text}" if part.ping else part.text


async def find_post(client: discord.Client, part: Part, since: datetime, known: Sequence[str]) -> str | None:
    """`since` is on Discord's clock."""
    channel = client.get_partial_messageable(int(part.address.channel))
    empty = True
    async for message in channel.history(after=since - CLOCK_SLACK, limit=MAX_MESSAGES_READ):
        empty = False
        if str(message.id) not in known and _same_sender(client, message, part) and _same_post(message, part):
            return str(message.id)
    if empty and part.persona and part.address.persona:
        # History that may not be read looks empty, and a webhook has no nonce to stop a second post.
        # Asking for a single message tells the two apart, with a 403.
        with contextlib.suppress(discord.NotFound):
            await channel.fetch_message(channel.id)
    return None


async def find_status(client: discord.Client, address: Address, ticket_id: str) -> str | None:
    channel = client.get_partial_messageable(int(address.channel))
    async for message in channel.history(limit=MAX_READ_FOR_STATUS):
        if message.author == client.user and first_button(message) == StopButton(ticket_id).custom_id:
            return str(message.id)
    return None


def unrecorded_post(session: Session, at: Address, message: discord.Message) -> OwnPost | None:
    """A status, which is in no ledger, or a post whose sending has not been noted yet."""
    if not isinstance(button := parse_button(first_button(message) or ""), StopButton):
        return posts.unconfirmed(session, at, lambda write: _is_of(message, write))
    if (ticket := tickets.get(session, button.ticket_id)) is None:
        return None
    if at.extra["place"] != TOP_LEVEL:
        return OwnPost(at.thread, ticket.id)
    asked_at = ticket.request.reply_to
    return OwnPost(asked_at.thread, ticket.id) if asked_at.destination == at.destination else None


def _is_of(message: discord.Message, write: WriteRow) -> bool:
    request = Address.model_validate_json(write.address).message
    if message.reference and str(message.reference.message_id) != request:
        return False
    # Discord trims text. A very long one goes as a file, under other words.
    parts = [part.split() for part in split(without_tables(write.text), MAX_MESSAGE_CHARS) or [""]]
    sizes = [file.size for file in message.attachments]
    return _PING.sub("", message.content).split() in parts or sizes == [len(write.text.encode())]


def _same_sender(client: discord.Client, message: discord.Message, part: Part) -> bool:
    if message.webhook_id is None:  # a persona's part too may have gone out as the bot
        return message.author == client.user and not message.is_system()
    # By application and not by webhook, which may have been deleted and made again since.
    ours = message.application_id == client.application_id and message.interaction_metadata is None
    return (
        ours
        and part.persona is not None
        and message.author.name == username(part.persona.label or bot_name(client))
    )


def _same_post(message: discord.Message, part: Part) -> bool:
    expected_button = ChoiceButton(part.ticket_id, 0).custom_id if part.choices and part.ticket_id else None
    # Discord trims text and rewrites file names, so neither is compared exactly.
    return (
        message.content.split() == content_of(part).split()
        and [file.size for file in message.attachments]
        == ([len(part.file_content or b"")] if part.file_name else [])
        and first_button(message) == expected_button
        and (message.reference is None or str(message.reference.message_id) == part.address.message)
    )
