"""Discord's write side. It sends, finds and classifies errors; the ledger decides on retries."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import aiohttp
import discord

from gateway.discord import errors, markup
from gateway.discord.components import choices_view, status_view
from gateway.discord.content import files_of
from gateway.discord.pacing import giving_way
from gateway.discord.readback import content_of, find_post, find_status
from gateway.discord.rest import Rest
from gateway.discord.threads import DiscordThreads
from gateway.discord.webhooks import Webhooks, bot_name, username
from gateway.kit.connector import ChatChannel
from gateway.kit.tables import without_tables
from gateway.proxies import proxy_for
from schemas.address import Address
from schemas.base import clip
from schemas.binding import BindingPlace, BindingTerms
from schemas.hooks import Subagent
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.trigger import Attachment
from schemas.write import Part, Persona, Sign, Status

log = logging.getLogger(__name__)

RECEIPT = "👀"
WAITING = "⏳"
DOWNLOAD_SECONDS = 120
DOWNLOAD_CHUNK_BYTES = 2**16
READ_HISTORY = "Read Message History"
# The message is out of reach, and a reaction or a status is not worth reopening a thread for.
_OUT_OF_REACH = (errors.UNKNOWN_MESSAGE, errors.UNKNOWN_CHANNEL, errors.THREAD_ARCHIVED)


class DiscordChannel(ChatChannel):
    max_chars = markup.MAX_MESSAGE_CHARS
    literal = staticmethod(markup.literal)
    time = staticmethod(markup.time)
    link = staticmethod(markup.link)
    render = staticmethod(without_tables)

    def __init__(self, rest: Rest, webhooks: Webhooks, threads: DiscordThreads) -> None:
        self._rest = rest
        self._webhooks = webhooks
        self._threads = threads

    async def send(self, part: Part) -> str:
        address = part.address
        needs = _send_permission(address) + (" and Attach Files" if part.file_name else "")
        async with self._rest.calling(address.channel, needs, long=bool(part.file_name)) as client:
            as_persona = address.persona and address.extra.get("place") != "dm"
            if as_persona and part.persona and (sent := await self._as_persona(client, part, part.persona)):
                return str(sent)
            with _ignoring(errors.UNKNOWN_MESSAGE):
                return str(await _as_bot(client, part))
            # That is Discord's answer to a nonce whose post was made, and which somebody has deleted.
            return f"deleted:{part.key}"

    async def _as_persona(self, client: discord.Client, part: Part, persona: Persona) -> int | None:
        address = part.address
        parent = address.extra.get("parent")

        async def send(webhook: discord.Webhook) -> int:
            message = await webhook.send(
                content_of(part),
                username=username(persona.label or bot_name(client)),
                avatar_url=persona.avatar_url,
                thread=discord.Object(address.channel) if parent else discord.utils.MISSING,
                wait=True,
                **_extras(part),
            )
            return message.id

        return await self._webhooks.post(client, parent or address.channel, send)

    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        async with self._rest.calling(part.address.channel, READ_HISTORY, long=True) as client:
            return await find_post(client, part, self._rest.on_discord_clock(since), known)

    async def receipt(self, address: Address) -> None:
        await self._react(address, RECEIPT)

    async def sign(self, address: Address, sign: Sign) -> None:
        if sign != "dropped":
            await self._react(address, WAITING if sign == "waiting" else RECEIPT)
        if sign != "waiting" and address.message:
            async with self._rest.calling(address.channel, READ_HISTORY) as client:
                with _ignoring(*_OUT_OF_REACH):
                    await client.http.remove_own_reaction(address.channel, address.message, WAITING)

    async def _react(self, address: Address, emoji: str) -> None:
        if address.message:
            async with self._rest.calling(address.channel, f"Add Reactions and {READ_HISTORY}") as client:
                with _ignoring(*_OUT_OF_REACH, errors.REACTION_BLOCKED):
                    await _message(client, address, address.message).add_reaction(emoji)

    async def show_status(self, status: Status, message_id: str | None) -> str | None:
        address, text, view = status.address, clip(status.text, self.max_chars), status_view(status)
        async with self._rest.calling(address.channel, _send_permission(address)) as client:
            with giving_way(), _ignoring(*_OUT_OF_REACH):
                if message_id:
                    message = _message(client, address, message_id)
                    await message.edit(
                        content=text, view=view, allowed_mentions=discord.AllowedMentions.none()
                    )
                else:
                    channel = client.get_partial_messageable(int(address.channel))
                    return str((await channel.send(text, view=view, nonce=status.key, silent=True)).id)
        return message_id

    async def find_status(self, address: Address, ticket_id: str) -> str | None:
        async with self._rest.calling(address.channel, READ_HISTORY, long=True) as client:
            return await find_status(client, address, ticket_id)

    async def clear_status(self, address: Address, message_id: str) -> None:
        async with self._rest.calling(address.channel, "View Channel") as client:
            with _ignoring(*_OUT_OF_REACH):
                await _message(client, address, message_id).delete()

    async def download(self, attachment: Attachment, to: Path) -> None:
        ref, files = attachment.ref, []
        # Links expire, so the message is read again for a fresh one.
        async with self._rest.calling(ref["channel"], READ_HISTORY) as client:
            with _ignoring(errors.UNKNOWN_MESSAGE):
                channel = client.get_partial_messageable(int(ref["channel"]))
                files = files_of(await channel.fetch_message(int(ref["message"])))
        if (file := discord.utils.get(files, id=int(ref["id"]))) is None:
            raise ChannelRefused(f"{attachment.name} was deleted from Discord; attach it again.")
        await _save(file, to)

    async def prepare_binding(self, subagent: Subagent, at: Address, terms: BindingTerms) -> BindingPlace:
        if at.extra.get("place") == "thread":
            return await self._threads.adopt(at)
        return await self._threads.create(subagent, at, at.message)


@contextmanager
def _ignoring(*codes: int) -> Iterator[None]:
    try:
        yield
    except discord.HTTPException as error:
        if error.code not in codes:
            raise


def _send_permission(address: Address) -> str:
    return "Send Messages in Threads" if address.extra.get("place") == "thread" else "Send Messages"


def _message(client: discord.Client, address: Address, message_id: str) -> discord.PartialMessage:
    return client.get_partial_messageable(int(address.channel)).get_partial_message(int(message_id))


def _extras(part: Part) -> dict[str, Any]:
    """Made anew for each request, since discord.py closes a file that it has sent."""
    extras: dict[str, Any] = {}
    if part.file_name:
        extras["file"] = discord.File(io.BytesIO(part.file_content or b""), part.file_name)
    if part.ping:
        person = discord.Object(part.ping)
        extras["allowed_mentions"] = discord.AllowedMentions(
            everyone=False, users=[person], roles=False, replied_user=False
        )
    if part.choices and part.ticket_id:
        extras["view"] = choices_view(part.ticket_id, part.choices)
    return extras


async def _as_bot(client: discord.Client, part: Part) -> int:
    channel = client.get_partial_messageable(int(part.address.channel))
    if part.address.message and part.index == 0:
        request = discord.MessageReference(
            message_id=int(part.address.message), channel_id=channel.id, fail_if_not_exists=False
        )
        try:
            return (
                await channel.send(content_of(part), nonce=part.key, reference=request, **_extras(part))
            ).id
        except discord.HTTPException as error:
            # The words matter more than their being a reply.
            if error.code == errors.REPLY_NEEDS_HISTORY:
                log.warning("The bot cannot reply in the channel %s; give it %s.", channel.id, READ_HISTORY)
            elif error.code != errors.INVALID_FORM or "message_reference" not in error.text:
                raise
    message: discord.Message = await channel.send(content_of(part), nonce=part.key, **_extras(part))
    return message.id


async def _save(file: discord.Attachment, to: Path) -> None:
    """Streamed, because discord.py would hold all of a file of hundreds of megabytes in memory."""
    try:
        timeout = aiohttp.ClientTimeout(DOWNLOAD_SECONDS)
        options: dict[str, Any] = {"timeout": timeout, "proxy": proxy_for(file.url)}
        async with aiohttp.request("GET", file.url, raise_for_status=True, **options) as response:
            with to.open("wb") as out:
                async for chunk in response.content.iter_chunked(DOWNLOAD_CHUNK_BYTES):
                    out.write(chunk)
    except (aiohttp.ClientError, TimeoutError) as error:
        to.unlink(missing_ok=True)
        raise ChannelUnavailable(
            f"Discord did not deliver {file.filename} ({type(error).__name__})."
        ) from None
