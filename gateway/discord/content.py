"""What a Discord message holds besides its own words: its files, and other messages."""

from collections.abc import Iterator
from typing import Literal

import discord

from schemas.trigger import Attachment, Quote

UNKNOWN_AUTHOR = "someone"  # Discord does not say who wrote a forwarded message


def attachments_of(message: discord.Message) -> tuple[Attachment, ...]:
    forwarded = (file for snapshot in message.message_snapshots for file in snapshot.attachments)
    where = {"channel": str(message.channel.id), "message": str(message.id)}
    return tuple(
        Attachment(name=file.filename, size=file.size, ref=where | {"id": str(file.id)})
        for file in (*message.attachments, *forwarded)
    )


def quote(relation: Literal["reply", "opener"], message: discord.Message) -> Quote:
    words = [message.content, *(item.text for item in enclosures(message))]
    return Quote(relation=relation, author=message.author.display_name, text="\n".join(filter(None, words)))


def enclosures(message: discord.Message) -> Iterator[Quote]:
    """What it forwards, and a bot's embeds: an alert often has no other text."""
    for snapshot in message.message_snapshots:
        text = "\n".join(filter(None, (snapshot.content, *_embed_lines(snapshot.embeds))))
        yield Quote(relation="forward", author=UNKNOWN_AUTHOR, text=text)
    if message.author.bot and (text := "\n".join(_embed_lines(message.embeds))):
        yield Quote(relation="detail", author=message.author.display_name, text=text)


def _embed_lines(embeds: list[discord.Embed]) -> Iterator[str]:
    for embed in embeds:
        yield from filter(None, (embed.title, embed.description, embed.url))
        yield from (f"{field.name}: {field.value}" for field in embed.fields)
