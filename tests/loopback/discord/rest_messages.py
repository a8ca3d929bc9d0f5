"""REST: messages and reactions."""

from tests.loopback.discord import model, payloads
from tests.loopback.discord.calls import route
from tests.loopback.discord.model import ApiError, check_length, invalid
from tests.loopback.discord.world import EVERYBODY

MAX_FILE_BYTES = 10 * 2**20
MESSAGES = "/channels/{channel_id}/messages"


def channel_for(world, call, channel_id):
    channel = world.channels.get(channel_id)
    if channel is None:
        raise ApiError(404, 10003, "Unknown Channel")
    if not channel.visible_to(call.bot):
        raise ApiError(403, 50001, "Missing Access")
    return channel


def _checked_components(rows):
    if len(rows) > 5 or any(not 1 <= len(row["components"]) <= 5 for row in rows):
        raise invalid("components", "At most 5 rows of 1 to 5.")
    buttons = [button for row in rows for button in row["components"]]
    for button in buttons:
        check_length("components", button.get("label"), 1, 80)
        check_length("components", button.get("custom_id"), 1, 100)
    if len({button["custom_id"] for button in buttons}) < len(buttons):
        raise invalid("components", "Component custom id cannot be duplicated")
    return rows


def draft(body, files, default_mentions):
    """Check a new message, and give the arguments for `World.add_message`."""
    content = body.get("content") or ""
    check_length("content", content, 0, 2000)
    if not (content.strip() or files or body.get("embeds") or body.get("components")):
        raise ApiError(400, 50006, "Cannot send an empty message")
    if any(len(data) > MAX_FILE_BYTES for _, data in files):
        raise ApiError(413, 40005, "Request entity too large")
    return {
        "content": content.strip(),  # Discord trims it
        "files": files,
        "allowed": _allowed(body, default_mentions),
        "components": _checked_components(body.get("components") or []),
        "flags": body.get("flags") or 0,
    }


def _allowed(body, default):
    return default if body.get("allowed_mentions") is None else body["allowed_mentions"]


def apply_edit(world, message, body, default_mentions):
    content = (body["content"] or "") if "content" in body else message.content
    check_length("content", content, 0, 2000)
    if not message.ephemeral:
        message.channel.require_active()
    if "components" in body:
        message.components = _checked_components(body["components"] or [])
    message.flags &= ~model.LOADING
    world.edit(message, content.strip(), _allowed(body, default_mentions))


def _replied_to(call, channel):
    if not (reference := call.body.get("message_reference")):
        return None
    if not channel.allows(call.bot, "read_message_history"):
        raise ApiError(403, 160002, "Cannot reply without permission to read message history")
    target = channel.find(reference["message_id"])
    if target is None and reference.get("fail_if_not_exists", True):
        raise invalid("message_reference", "Unknown message")
    if target and target.type in (model.THREAD_CREATED, model.THREAD_STARTER):
        raise invalid("message_reference", "Cannot reply to a system message")
    return target


@route("POST", MESSAGES)
def create_message(world, call, channel_id):
    channel, bot = channel_for(world, call, channel_id), call.bot
    channel.require(bot, "send_messages_in_threads" if channel.is_thread else "send_messages")
    if call.files:
        channel.require(bot, "attach_files")
    if channel.locked and not channel.allows(bot, "manage_threads"):
        raise ApiError(403, 160005, "Thread is locked")
    fields = draft(call.body, call.files, EVERYBODY)
    nonce = str(call.body.get("nonce") or "")
    check_length("nonce", nonce, 0, 25)
    if call.body.get("enforce_nonce") and (first := world.nonces.get((bot, nonce))):
        message = first.channel.message(first.id)
    else:
        target = _replied_to(call, channel)
        kind = model.REPLY if target else model.DEFAULT
        message = world.add_message(channel, bot, reply_to=target, type=kind, **fields)
        if nonce:
            world.nonces[bot, nonce] = message
    return payloads.message(world, message, bot) | ({"nonce": nonce} if nonce else {})


@route("GET", MESSAGES)
def history(world, call, channel_id):
    channel = channel_for(world, call, channel_id)
    limit = int(call.query.get("limit", 50))
    if not 1 <= limit <= 100:
        raise invalid("limit", "Must be between 1 and 100.")
    cursors = {key: int(call.query[key]) for key in ("before", "after", "around") if key in call.query}
    if len(cursors) > 1 or any(value < 0 for value in cursors.values()):
        raise invalid("after", "Give one snowflake: before, after or around.")
    found = channel.messages if channel.allows(call.bot, "read_message_history") else []
    if "after" in cursors:
        page = [it for it in found if int(it.id) > cursors["after"]][:limit]
    elif "around" in cursors:
        start = max(0, sum(int(it.id) < cursors["around"] for it in found) - limit // 2)
        page = found[start : start + limit]
    else:
        page = [it for it in found if int(it.id) < cursors.get("before", 2**64)][-limit:]
    return [payloads.message(world, it, call.bot) for it in reversed(page)]


@route("GET", MESSAGES + "/{message_id}")
def get_message(world, call, channel_id, message_id):
    channel = channel_for(world, call, channel_id)
    channel.require(call.bot, "read_message_history")
    return payloads.message(world, channel.message(message_id), call.bot)


@route("PATCH", MESSAGES + "/{message_id}")
def edit_message(world, call, channel_id, message_id):
    message = channel_for(world, call, channel_id).message(message_id)
    if message.author is not call.bot:
        raise ApiError(403, 50005, "Cannot edit a message authored by another user")
    apply_edit(world, message, call.body, EVERYBODY)
    return payloads.message(world, message, call.bot)


@route("DELETE", MESSAGES + "/{message_id}")
def delete_message(world, call, channel_id, message_id):
    channel = channel_for(world, call, channel_id)
    message = channel.message(message_id)
    if message.author is not call.bot:
        raise ApiError(403, 50013, "Missing Permissions")
    world.delete(message)


@route("PUT", MESSAGES + "/{message_id}/reactions/{emoji}/@me")
def react(world, call, channel_id, message_id, emoji):
    channel = channel_for(world, call, channel_id)
    message = channel.message(message_id)
    channel.require(
        call.bot, "read_message_history", *([] if emoji in message.reactions else ["add_reactions"])
    )
    channel.require_active()
    if emoji.isascii():
        raise ApiError(400, 10014, "Unknown Emoji")
    if call.bot not in message.reactions.setdefault(emoji, []):
        message.reactions[emoji].append(call.bot)


@route("DELETE", MESSAGES + "/{message_id}/reactions/{emoji}/@me")
def unreact(world, call, channel_id, message_id, emoji):
    channel = channel_for(world, call, channel_id)
    message = channel.message(message_id)
    channel.require_active()
    if others := [user for user in message.reactions.pop(emoji, []) if user is not call.bot]:
        message.reactions[emoji] = others
