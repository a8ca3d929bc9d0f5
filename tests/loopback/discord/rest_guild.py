"""REST: the bot itself, the guild, channels and threads."""

from datetime import datetime

from tests.loopback.discord import model, payloads
from tests.loopback.discord.calls import route
from tests.loopback.discord.model import ApiError, check_length, invalid
from tests.loopback.discord.rest_messages import channel_for, draft
from tests.loopback.discord.world import EVERYBODY


@route("GET", "/users/@me")
def me(world, call):
    return payloads.user(call.bot)


@route("GET", r"/users/{user_id:\d+}")
def get_user(world, call, user_id):
    if user_id not in world.users:
        raise ApiError(404, 10013, "Unknown User")
    return payloads.user(world.users[user_id])


@route("GET", "/applications/@me")
@route("GET", "/oauth2/applications/@me")
def application(world, call):
    return {
        "id": call.bot.application_id,
        "name": call.bot.name,
        "description": "",
        "icon": None,
        "bot_public": False,
        "bot_require_code_grant": False,
        "owner": payloads.user(world.alice),
        "verify_key": "",
        "flags": 1 << 19 if call.bot.message_content else 0,
    }


@route("POST", "/users/@me/channels")
def open_dm(world, call):
    if (user := world.users.get(str(call.body["recipient_id"]))) is None:
        raise ApiError(400, 50033, "Invalid Recipient(s)")
    return payloads.channel(world, world.dm_channel(user, call.bot))


def check_guild(world, guild_id):
    if guild_id != world.guild_id:
        raise ApiError(404, 10004, "Unknown Guild")


@route("GET", "/users/@me/guilds")
def own_guilds(world, call):
    return [{"id": world.guild_id, "name": "Loopback"}] if call.bot.in_guild else []


@route("GET", "/guilds/{guild_id}")
def get_guild(world, call, guild_id):
    check_guild(world, guild_id)
    return {"id": guild_id, "name": "Loopback", "owner_id": world.alice.id, "roles": payloads.roles(world)}


@route("GET", "/guilds/{guild_id}/channels")
def guild_channels(world, call, guild_id):
    check_guild(world, guild_id)
    return [payloads.channel(world, channel) for channel in world.guild_channels()]


@route("GET", "/guilds/{guild_id}/members/{user_id}")
def get_member(world, call, guild_id, user_id):
    check_guild(world, guild_id)
    user = world.users.get(user_id)
    if user is None or not user.in_guild:
        raise ApiError(404, 10007, "Unknown Member")
    return payloads.member(user)


@route("GET", "/channels/{channel_id}")
def get_channel(world, call, channel_id):
    return payloads.channel(world, channel_for(world, call, channel_id))


@route("GET", "/guilds/{guild_id}/threads/active")
def active_threads(world, call, guild_id):
    check_guild(world, guild_id)
    found = [it for it in reversed(world.threads()) if not it.archived and it.visible_to(call.bot)]
    return {"threads": [payloads.channel(world, it) for it in found], "members": []}


def _page(world, call, threads):
    limit = int(call.query.get("limit", 50))
    if not 2 <= limit <= 100:
        raise invalid("limit", "Must be between 2 and 100.")
    page = [payloads.channel(world, it) for it in threads[:limit]]
    return {"threads": page, "members": [], "has_more": len(threads) > limit}


def _archived(world, call, channel_id, kind):
    channel = channel_for(world, call, channel_id)
    channel.require(call.bot, "read_message_history")
    return [it for it in world.threads(channel) if it.archived and it.type == kind]


@route("GET", "/channels/{channel_id}/threads/archived/{kind:public|private}")
def archived_threads(world, call, channel_id, kind):
    found = _archived(
        world, call, channel_id, model.PUBLIC_THREAD if kind == "public" else model.PRIVATE_THREAD
    )
    if kind == "private":
        world.channels[channel_id].require(call.bot, "manage_threads")
    if before := call.query.get("before"):
        found = [it for it in found if it.archive_changed_at < datetime.fromisoformat(before)]
    return _page(world, call, sorted(found, key=lambda it: it.archive_changed_at, reverse=True))


@route("GET", "/channels/{channel_id}/users/@me/threads/archived/private")
def joined_archived_threads(world, call, channel_id):
    found = _archived(world, call, channel_id, model.PRIVATE_THREAD)
    before = int(call.query.get("before", 2**64))
    return _page(
        world, call, [it for it in reversed(found) if call.bot in it.members and int(it.id) < before]
    )


def _minutes(body, default):
    minutes = body.get("auto_archive_duration") or default
    if minutes not in (60, 1440, 4320, 10080):
        raise invalid("auto_archive_duration", "Value must be one of (60, 1440, 4320, 10080).")
    return minutes


def _new_thread(world, call, parent, **fields):
    name = (call.body.get("name") or "").strip()
    check_length("name", name, 1, 100)
    return world.add_thread(parent, call.bot, name, auto_archive_minutes=_minutes(call.body, 4320), **fields)


@route("POST", "/channels/{channel_id}/messages/{message_id}/threads")
def thread_from_message(world, call, channel_id, message_id):
    parent = channel_for(world, call, channel_id)
    parent.require(call.bot, "create_public_threads")
    return payloads.channel(world, _new_thread(world, call, parent, message=parent.message(message_id)))


@route("POST", "/channels/{channel_id}/threads")
def thread_without_message(world, call, channel_id):
    parent = channel_for(world, call, channel_id)
    if parent.type != model.FORUM:
        private = call.body.get("type", model.PRIVATE_THREAD) == model.PRIVATE_THREAD
        parent.require(call.bot, "create_private_threads" if private else "create_public_threads")
        return payloads.channel(world, _new_thread(world, call, parent, private=private))
    parent.require(call.bot, "send_messages")
    if "message" not in call.body:
        raise invalid("message", "This field is required")
    tags = [str(tag) for tag in call.body.get("applied_tags") or ()]
    if parent.requires_tag and not set(tags) & set(parent.tags):
        raise ApiError(400, 40067, "A tag is required to create a forum post in this channel")
    fields = draft(call.body["message"], call.files, EVERYBODY)
    post = _new_thread(world, call, parent, tags=tags)
    first = world.add_message(post, call.bot, id=post.id, **fields)
    return payloads.channel(world, post) | {"message": payloads.message(world, first, call.bot)}


@route("PATCH", "/channels/{channel_id}")
def edit_thread(world, call, channel_id):
    thread = channel_for(world, call, channel_id)
    if not thread.is_thread:
        raise ApiError(403, 50013, "Missing Permissions")
    changes = {key: call.body[key] for key in ("name", "archived", "locked") if key in call.body}
    only_unarchives = call.body == {"archived": False}
    if thread.locked or "locked" in changes or not (thread.owner is call.bot or only_unarchives):
        thread.require(call.bot, "manage_threads")
    if changes.get("archived") is not False:
        thread.require_active()
    check_length("name", changes.get("name", thread.name), 1, 100)
    world.update_thread(
        thread, auto_archive_minutes=_minutes(call.body, thread.auto_archive_minutes), **changes
    )
    return payloads.channel(world, thread)


@route("PUT", "/channels/{channel_id}/thread-members/{user_id}")
def join_thread(world, call, channel_id, user_id):
    thread = channel_for(world, call, channel_id)
    thread.require_active()
    user = call.bot if user_id == "@me" else world.users[user_id]
    if user not in thread.members:
        thread.members.append(user)


@route("GET", "/channels/{channel_id}/thread-members/{user_id}")
def get_thread_member(world, call, channel_id, user_id):
    thread = channel_for(world, call, channel_id)
    if world.users.get(user_id) not in thread.members:
        raise ApiError(404, 10007, "Unknown Member")
    return {"id": thread.id, "user_id": user_id, "join_timestamp": payloads.JOINED_AT, "flags": 0}
