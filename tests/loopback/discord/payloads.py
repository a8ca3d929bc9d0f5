"""The JSON in which Discord describes things."""

import re
from urllib.parse import quote

from discord.utils import snowflake_time

from tests.loopback.discord.model import DM, FORUM, PERMISSIONS, THREAD_STARTER, VOICE, Bot, bits

JOINED_AT = "2020-01-01T00:00:00+00:00"


def user(who):
    return {"id": who.id, "username": who.name, "discriminator": "0", "avatar": None, "bot": who.bot}


def member(who):
    return {
        "user": user(who),
        "nick": who.nick,
        "roles": who.roles,
        "flags": 0,
        "joined_at": JOINED_AT,
        "deaf": False,
        "mute": False,
    }


def channel(world, it):
    data = {"id": it.id, "type": it.type, "last_message_id": it.messages[-1].id if it.messages else None}
    if it.type == DM:
        return data | {"recipients": [user(who) for who in it.members if not who.bot]}
    data |= {"guild_id": world.guild_id, "name": it.name, "flags": 16 if it.requires_tag else 0}
    if it.is_thread:
        return data | {
            "parent_id": it.parent.id,
            "owner_id": it.owner.id,
            "message_count": len(it.messages),
            "member_count": len(it.members),
            "applied_tags": it.tags,
            "thread_metadata": {
                "archived": it.archived,
                "locked": it.locked,
                "auto_archive_duration": it.auto_archive_minutes,
                "archive_timestamp": it.archive_changed_at.isoformat(),
            },
        }
    if it.type == FORUM:
        blank = {"moderated": False, "emoji_id": None, "emoji_name": None}
        data["available_tags"] = [{"id": tag, "name": f"tag-{tag}"} | blank for tag in it.tags]
        data["last_message_id"] = max((post.id for post in world.threads(it)), key=int, default=None)
    if it.type == VOICE:
        data |= {"bitrate": 64_000, "user_limit": 0}
    overwrites = [
        {"id": bot.id, "type": 1, "allow": "0", "deny": bits(names)} for bot, names in it.denied.items()
    ]
    if it.only_for is not None:
        view = bits(["view_channel"])
        overwrites.append({"id": world.guild_id, "type": 0, "allow": "0", "deny": view})
        overwrites += [{"id": bot.role_id, "type": 0, "allow": view, "deny": "0"} for bot in world.bots]
        overwrites += [{"id": who.id, "type": 1, "allow": view, "deny": "0"} for who in it.only_for]
    return data | {"position": 0, "parent_id": None, "permission_overwrites": overwrites}


def roles(world):
    everyones = bits(["view_channel", "read_message_history"])
    found = [{"id": world.guild_id, "name": "@everyone", "permissions": everyones}]
    found += [{"id": role_id, "name": name, "permissions": "0"} for role_id, name in world.roles.items()]
    granted = {"managed": True, "permissions": bits(PERMISSIONS)}
    return found + [{"id": b.role_id, "name": b.name, "tags": {"bot_id": b.id}} | granted for b in world.bots]


def guild(world, bot):
    return {
        "id": world.guild_id,
        "name": "Loopback",
        "unavailable": False,
        "member_count": len(world.users),
        "roles": roles(world),
        "members": [member(bot)],
        "channels": [channel(world, it) for it in world.guild_channels()],
        "threads": [channel(world, it) for it in world.threads() if not it.archived and it.visible_to(bot)],
    }


def webhook(world, it, viewer):
    application_id = it.creator.application_id if isinstance(it.creator, Bot) else None
    data = {"id": it.id, "type": 1, "name": it.name, "avatar": None, "user": user(it.creator)}
    data |= {"channel_id": it.channel.id, "guild_id": world.guild_id, "application_id": application_id}
    # Another application's token is withheld.
    return data | ({"token": it.token} if application_id in (None, viewer.application_id) else {})


def _attachment(world, it):
    url = f"{world.url}/attachments/{it.id}/{quote(it.name, safe='')}?ex={world.link_generation:x}"
    return {"id": it.id, "filename": it.name, "size": len(it.content), "url": url, "proxy_url": url}


def _body(world, it, readable):
    return {
        "type": it.type,
        "content": it.content if readable else "",
        "attachments": [_attachment(world, file) for file in it.attachments if readable],
        "components": it.components if readable else [],
        "embeds": it.embeds if readable else [],
        "sticker_items": [{"id": it.id, "name": name, "format_type": 1} for name in it.stickers],
        "flags": it.flags,
        "timestamp": snowflake_time(int(it.id)).isoformat(),
        "edited_timestamp": it.edited_at and it.edited_at.isoformat(),
        "mentions": [user(who) for who in it.mentions],
        "mention_roles": re.findall(r"<@&(\d+)>", it.content),
    }


def _reference(world, target, kind):
    data = {"type": kind, "message_id": target.id, "channel_id": target.channel.id}
    return data if target.channel.type == DM else data | {"guild_id": world.guild_id}


def message(world, it, viewer, *, content_intent=True, nested=False):
    """As REST gives it: with no guild id, member or nonce."""
    exempt = it.channel.type == DM or viewer in it.mentions or it.author is viewer
    readable = exempt or (viewer.message_content and content_intent)
    data = _body(world, it, readable) | {
        "id": it.id,
        "channel_id": it.channel.id,
        "author": user(it.author),
        "mention_everyone": "everyone" in it.pings,
        "pinned": False,
        "tts": False,
        "reactions": [
            {"emoji": {"id": None, "name": emoji}, "count": len(users), "me": viewer in users}
            for emoji, users in it.reactions.items()
        ],
    }
    data |= {key: getattr(it, key) for key in ("webhook_id", "application_id") if getattr(it, key)}
    if it.id in world.channels and it.id != it.channel.id:
        data["thread"] = channel(world, world.channels[it.id])
    if it.interaction:
        asked = it.interaction
        data["interaction_metadata"] = {"id": asked.id, "type": asked.type, "user": user(asked.user)}
    if it.forwarded:
        data["message_reference"] = _reference(world, it.forwarded, 1)
        data["message_snapshots"] = [{"message": _body(world, it.forwarded, readable)}]
    if target := it.reply_to:
        data["message_reference"] = _reference(world, target, 0)
        if not nested or it.type == THREAD_STARTER:
            data["referenced_message"] = target.channel.find(target.id) and message(
                world, target, viewer, content_intent=content_intent, nested=True
            )
    return data


def message_event(world, it, viewer, content_intent):
    data = message(world, it, viewer, content_intent=content_intent) | {"channel_type": it.channel.type}
    if it.channel.type != DM and not it.ephemeral:
        data["guild_id"] = world.guild_id
        if not it.webhook_id:
            data["member"] = {key: value for key, value in member(it.author).items() if key != "user"}
    return data


def interaction(world, it):
    data = {
        "id": it.id,
        "application_id": it.bot.application_id,
        "type": it.type,
        "token": it.token,
        "version": 1,
        "attachment_size_limit": 10 * 2**20,
        "channel_id": it.channel.id,
        "channel": channel(world, it.channel),
        "data": it.data,
        "locale": "en-US",
    }
    if it.message:
        data["message"] = message(world, it.message, it.bot)
    if it.channel.type == DM:
        return data | {"user": user(it.user), "context": 1}
    return data | {"guild_id": world.guild_id, "member": member(it.user) | {"permissions": "0"}, "context": 0}
