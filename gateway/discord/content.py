"""What a Discord message holds besides its own words: its files, stickers, embeds, and other messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import discord

from schemas.trigger import Attachment, Quote

UNKNOWN_AUTHOR = "someone"  # Discord does not say who wrote a forwarded message


def attachments_of(message: discord.Message) -> tuple[Attachment, ...]:
    where = {"channel": str(message.channel.id), "message": str(message.id)}
    return tuple(
        Attachment(name=file.filename, size=file.size, ref=where | {"id": str(file.id)})
        for file in files_of(message)
    )


def files_of(message: discord.Message) -> list[discord.Attachment]:
    forwarded = (file for snapshot in message.message_snapshots for file in snapshot.attachments)
    return [*message.attachments, *forwarded]


def stickers_of(message: discord.Message | discord.MessageSnapshot) -> str:
    """Only the words of their names, which someone else chose: a `command` agent runs what it is given."""
    names = (" ".join(re.findall(r"\w+", sticker.name)) for sticker in message.stickers)
    return " ".join(f"[sticker: {name}]" for name in names)


def text_of(message: discord.Message) -> str:
    """All that a reader sees of it, but its files."""
    return _joined(message.content, stickers_of(message), *(item.text for item in enclosures(message)))


def quote(relation: Literal["reply", "opener"], message: discord.Message) -> Quote:
    text = _joined(text_of(message), *(f"[file: {file.filename}]" for file in files_of(message)))
    return Quote(relation=relation, author=message.author.display_name, text=text)


def enclosures(message: discord.Message) -> Iterator[Quote]:
    """What it forwards, its poll, and a bot's embeds and components: an alert often has no other text."""
    for snapshot in message.message_snapshots:
        text = _joined(snapshot.content, stickers_of(snapshot), *_layout(snapshot))
        yield Quote(relation="forward", author=UNKNOWN_AUTHOR, text=text)
    # A person's embeds are only previews of their links.
    details = list(_layout(message)) if message.author.bot or message.webhook_id else []
    if poll := message.poll:
        details.append(f"[poll: {poll.question}] {' / '.join(answer.text for answer in poll.answers)}")
    if text := _joined(*details):
        yield Quote(relation="detail", author=message.author.display_name, text=text)


def _layout(message: discord.Message | discord.MessageSnapshot) -> Iterator[str | None]:
    for embed in message.embeds:
        yield from (embed.author.name, embed.title, embed.description, embed.url)
        yield from (f"{field.name}: {field.value}" for field in embed.fields)
        yield from (embed.image.url, embed.footer.text)
    yield from _component_lines(message.components)


def _component_lines(components: Sequence[discord.Component]) -> Iterator[str | None]:
    for component in components:
        match component:
            case discord.TextDisplay(content=text):
                yield text
            case discord.SectionComponent(children=children, accessory=accessory):
                yield from _component_lines([*children, accessory])
            case discord.Container(children=children) | discord.ActionRow(children=children):
                yield from _component_lines(children)
            case discord.Button(url=str(url), label=label):
                yield f"{label}: {url}" if label else url
            case discord.MediaGalleryComponent(items=items):
                yield from (_joined(item.description, item.media.url) for item in items)
            case discord.FileComponent(media=media):
                yield media.url


def _joined(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))
