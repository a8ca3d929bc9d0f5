"""Discord's places and messages, as the kit's."""

import re
from contextlib import suppress

import discord

from gateway.discord.content import attachments_of, stickers_of
from gateway.kit.events import Message, Place
from gateway.kit.markdown import read_mentions
from schemas.mandate import Actor

MENTION = re.compile(r"<@[!&]?(?P<id>[0-9]{1,20})>")
SPOKEN_TYPES = (discord.MessageType.default, discord.MessageType.reply)


def place_of(channel: discord.abc.Snowflake, guild_id: int | None) -> Place:
    if guild_id is None:
        return Place(str(channel.id), direct=True)
    extra = {"guild": str(guild_id)}
    if isinstance(channel, discord.Thread):
        return Place(str(channel.parent_id), str(channel.id), private=channel.is_private(), extra=extra)
    if isinstance(channel, discord.ForumChannel):
        extra["place"] = "forum"
    return Place(str(channel.id), extra=extra)


def id_of(place: Place) -> int:
    return int(place.thread or place.channel)


def link_to(place: Place, *message_id: int) -> str:
    path = place.extra.get("guild", "@me"), id_of(place), *message_id
    return f"https://discord.com/channels/{'/'.join(map(str, path))}"


def actor_of(user: discord.User | discord.Member) -> Actor:
    """A webhook's post has a bot for its author too."""
    return Actor(id=str(user.id), name=user.display_name, kind="bot" if user.bot else "person")


def is_own(client: discord.Client, message: discord.Message) -> bool:
    """The bot's, or one of its webhooks': Discord marks those, so no memory of them is needed."""
    by_persona = message.webhook_id is not None and message.application_id == client.application_id
    return by_persona or message.author == client.user


def replied_to(message: discord.Message) -> discord.Message | None:
    """None also once that has been deleted."""
    is_reply = message.type is discord.MessageType.reply
    found = message.reference.resolved if is_reply and message.reference else None
    return found if isinstance(found, discord.Message) else None


def read(
    client: discord.Client, channel: discord.abc.Snowflake, place: Place, message: discord.Message
) -> Message[discord.Message]:
    # Discord's picker often offers the bot's managed role in place of the bot.
    agents = client.user, message.guild and message.guild.self_role
    mentions = read_mentions(message.content, MENTION, {str(agent.id) for agent in agents if agent})
    parent, is_reply = replied_to(message), message.type is discord.MessageType.reply
    owner_id = channel.owner_id if isinstance(channel, discord.Thread) else None
    return Message(
        native=message,
        place=place,
        id=str(message.id),
        position=message.id,
        at=message.created_at,
        author=actor_of(message.author),
        text=mentions.text or stickers_of(message),
        own=is_own(client, message),
        to_agent=mentions.agent,
        to_others=mentions.others or (parent is not None and parent.author.id != message.author.id),
        parent=str(message.reference.message_id) if is_reply and message.reference else None,
        parent_is_own=is_own(client, parent) if parent else None,
        in_own_thread=client.user is not None and owner_id == client.user.id,
        edited_at=message.edited_at,  # an update for a pin or a link's preview sets none
        attachments=attachments_of(message),
        link=link_to(place, message.id),
    )


async def opener_of(client: discord.Client, place: Place, *, in_forum: bool) -> discord.Message | None:
    """It has its thread's id. A forum keeps it inside the thread, a channel outside."""
    opener = discord.utils.get(client.cached_messages, id=id_of(place))
    if opener is None:
        with suppress(discord.NotFound, discord.Forbidden):
            holder = client.get_partial_messageable(id_of(place) if in_forum else int(place.channel))
            opener = await holder.fetch_message(id_of(place))
    return opener if opener and not opener.is_system() else None
