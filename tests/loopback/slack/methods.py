"""The loopback Slack's Web API. Each method gets the world and its arguments, and returns the answer's fields."""

import asyncio
import base64
import inspect
import json
import re
from decimal import Decimal

from tests.loopback.slack.model import TEAM, ApiError, new_id, objects_in

METHODS = {}
CALLS_PER_MINUTE = {1: 1, 2: 20, 3: 50, 4: 100, "special": 300}
CONVERSATION_TYPES = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}
SCOPES = {
    *(f"{kind}:{right}" for kind in ("channels", "groups", "im", "mpim") for right in ("history", "read")),
    *("app_mentions:read", "chat:write", "chat:write.customize", "reactions:write"),
    *("files:read", "files:write", "users:read", "usergroups:read"),
}


def method(name, tier, scope=None):
    """An argument that the handler does not name is refused, where Slack would ignore it."""

    def register(handler):
        METHODS[name] = (tier, scope, inspect.signature(handler), handler)
        return handler

    return register


def require(condition, error="invalid_arguments", **more):
    if not condition:
        raise ApiError(error, **more)


def require_scope(world, scope):
    require(scope not in world.missing_scopes, "missing_scope", needed=scope, provided=world.scopes)


def is_true(value):
    return value in (True, "1", "true")


def decoded(value):
    """A form carries JSON as text."""
    return json.loads(value) if isinstance(value, str) else value


def page(world, items, key, limit, cursor):
    """A page may be shorter than was asked for, and still not be the last."""
    require(1 <= int(limit) <= 1000, "invalid_limit")
    keys = [base64.b64encode(f"next:{key(it)}".encode()).decode() for it in items]
    require(not cursor or cursor in keys, "invalid_cursor")
    start = keys.index(cursor) if cursor else 0
    end = start + min(int(limit), world.page_size)
    return items[start:end], {"response_metadata": {"next_cursor": keys[end] if end < len(items) else ""}}


def visible(world, channel_id, right=None):
    channel = world.channels.get(channel_id)
    require(channel and (channel.type == "channel" or world.bot in channel.members), "channel_not_found")
    if right:
        require_scope(world, f"{channel.scope}:{right}")
    return channel


def joined(world, channel_id, right=None):
    channel = visible(world, channel_id, right)
    require(world.bot in channel.members, "not_in_channel")
    return channel


def find(channel, ts):
    return next((it for it in channel.messages if it.ts == ts), None)


def writable(world, channel_id, thread_ts=None):
    """Where a post goes. With a `thread_ts` that names nothing, Slack posts at the top level."""
    user = world.users.get(channel_id)
    channel = world.dm_channel(user) if user else joined(world, channel_id)
    require(not channel.archived, "is_archived")
    require(not channel.read_only, "restricted_action")
    require(thread_ts is None or (isinstance(thread_ts, str) and re.fullmatch(r"\d+\.\d{6}", thread_ts)))
    return channel, find(channel, thread_ts) or channel


@method("auth.test", "special")
def auth_test(world):
    own = {"url": "https://loopback.slack.com/", "team": "Loopback", "team_id": TEAM}
    return own | {"user": world.bot.name, "user_id": world.bot.id, "bot_id": world.bot.bot_id}


@method("apps.connections.open", 3)
def open_connection(world):
    world.tickets.append(new_id("ticket"))
    return {"url": f"ws{world.url[4:]}/link/?ticket={world.tickets[-1]}"}


@method("users.info", 4, "users:read")
def user_info(world, user):
    require(found := world.users.get(user), "user_not_found")
    own = {"id": found.id, "team_id": found.team, "name": found.name, "is_bot": bool(found.bot_id)}
    profile = {"display_name": found.name, "real_name": found.name.title()}
    return {"user": own | {"is_restricted": found.is_guest, "profile": profile}}


@method("usergroups.users.list", 2, "usergroups:read")
def group_members(world, usergroup):
    require(usergroup in world.groups, "no_such_subteam")
    return {"users": [it.id for it in world.groups[usergroup].members]}


@method("usergroups.list", 2, "usergroups:read")
def list_groups(world):
    return {"usergroups": [{"id": it.id, "handle": it.handle} for it in world.groups.values()]}


@method("users.conversations", 3)
def own_conversations(world, types="public_channel", exclude_archived=False, limit=100, cursor=None):
    kinds = [CONVERSATION_TYPES[it] for it in types.split(",")]
    for kind in kinds:
        require_scope(world, {"channel": "channels", "group": "groups"}.get(kind, kind) + ":read")
    own = [it for it in world.channels.values() if it.type in kinds and world.bot in it.members]
    shown = [it for it in own if not (it.archived and is_true(exclude_archived))]
    channels, more = page(world, shown, lambda it: it.id, limit, cursor)
    items = [it.item(world.bot) for it in channels]
    return {"channels": [{key: it[key] for key in it if key != "is_member"} for it in items]} | more


@method("conversations.info", 3)
def conversation_info(world, channel):
    return {"channel": visible(world, channel, "read").item(world.bot)}


@method("conversations.members", 4)
def conversation_members(world, channel, limit=100, cursor=None):
    members, more = page(world, visible(world, channel, "read").members, lambda it: it.id, limit, cursor)
    return {"members": [it.id for it in members]} | more


def _listed(
    world,
    messages,
    first,
    oldest=None,
    latest=None,
    inclusive=False,
    include_all_metadata=False,
    limit=100,
    cursor=None,
):
    for name, ts in (("oldest", oldest), ("latest", latest)):
        require(ts is None or re.fullmatch(r"\d+(\.\d{1,6})?", ts), f"invalid_ts_{name}")
    low, high = Decimal(oldest or 0), Decimal(latest or "Infinity")
    edges = (low, high) if is_true(inclusive) else ()
    within = [it for it in messages if low < Decimal(it.ts) < high or Decimal(it.ts) in edges]
    shown, more = page(world, within, lambda it: it.ts, limit, cursor)
    items = [it.item(with_metadata=is_true(include_all_metadata)) for it in first + shown]
    return {"messages": items, "has_more": bool(more["response_metadata"]["next_cursor"])} | more


@method("conversations.history", 3)
def history(world, channel, **window):
    messages = joined(world, channel, "history").messages
    return _listed(
        world, [it for it in messages[::-1] if not it.root or it.subtype == "thread_broadcast"], [], **window
    )


@method("conversations.replies", 3)
def replies(world, channel, ts, **window):
    """The message that `ts` names heads every page, whatever the window."""
    require(root := find(joined(world, channel, "history"), ts), "thread_not_found")
    return _listed(world, root.replies, [root], **window)


def _content(text, blocks, markdown_text):
    if markdown_text is not None:
        require(text is None and blocks is None, "markdown_text_conflict")
        require(len(markdown_text) <= 12_000, "msg_too_long")
        text, blocks = markdown_text, [{"type": "markdown", "text": markdown_text}]
    blocks = decoded(blocks) or []
    require(text or blocks, "no_text")
    require(len(blocks) <= 50, "invalid_blocks")
    require(
        sum(len(it["text"]) for it in blocks if it["type"] == "markdown") <= 12_000, "msg_blocks_too_long"
    )
    for it in objects_in(blocks):
        if it["type"] in ("markdown", "mrkdwn", "plain_text"):
            require(it["text"] and (it["type"] == "markdown" or len(it["text"]) <= 3000), "invalid_blocks")
        elif it["type"] == "actions":
            ids = [button["action_id"] for button in it["elements"]]
            require(1 <= len(ids) <= 25 and len(set(ids)) == len(ids), "invalid_blocks")
        elif it["type"] == "button":
            require(it["text"]["type"] == "plain_text" and len(it["text"]["text"]) <= 75, "invalid_blocks")
            require(len(it["action_id"]) <= 255 and 1 <= len(it.get("value", "-")) <= 2000, "invalid_blocks")
    return {"raw": (text or "")[:40_000], "blocks": blocks}


def _metadata(metadata):
    """One whose type has a period is dropped with only a warning."""
    if metadata := decoded(metadata):
        require(set(metadata) == {"event_type", "event_payload"}, "invalid_metadata_format")
        if "." in metadata["event_type"]:
            return None, {"warning": "invalid_metadata_schema"}
    return metadata, {}


@method("chat.postMessage", "special", "chat:write")
def post_message(
    world, channel, text=None, blocks=None, markdown_text=None, thread_ts=None, metadata=None, username=None,
    icon_url=None, icon_emoji=None, link_names=False, unfurl_links=True, unfurl_media=True,
):  # fmt: skip
    channel, where = writable(world, channel, thread_ts)
    fields, (metadata, warning) = _content(text, blocks, markdown_text), _metadata(metadata)
    world.spend(channel.id, per_minute=60, burst=world.post_burst)
    if (username or icon_url or icon_emoji) and "chat:write.customize" not in world.missing_scopes:
        fields |= {"username": username, "icon": icon_url or icon_emoji, "subtype": "bot_message"}
    fields |= {"links_names": is_true(link_names), "unfurls": is_true(unfurl_links) or is_true(unfurl_media)}
    message = world.send(world.bot, where, metadata=metadata, **fields)
    return {"channel": channel.id, "ts": message.ts, "message": message.item()} | warning


@method("chat.postEphemeral", 4, "chat:write")
def post_ephemeral(world, channel, user, text=None, blocks=None, markdown_text=None, thread_ts=None):
    channel, where = writable(world, channel, thread_ts)
    require(world.users.get(user) in channel.members, "user_not_in_channel")
    fields = _content(text, blocks, markdown_text)
    return {"message_ts": world.send(world.bot, where, only_for=world.users[user], **fields).ts}


def _own(world, channel_id, ts, error):
    message = find(joined(world, channel_id), ts)
    require(message and not message.deleted, "message_not_found")
    require(message.author is world.bot, error)
    return message


@method("chat.update", 3, "chat:write")
def update(world, channel, ts, text=None, blocks=None, markdown_text=None, metadata=None):
    message = _own(world, channel, ts, "cant_update_message")
    require(not message.channel.archived, "is_inactive")
    require(len(text or "") <= 4000, "msg_too_long")
    fields = _content(text, blocks, markdown_text) | {"metadata": _metadata(metadata)[0] or message.metadata}
    world.change(message, edited=world.next_ts(), **fields)
    return {"channel": channel, "ts": ts}


@method("chat.delete", 3, "chat:write")
def delete(world, channel, ts):
    message = _own(world, channel, ts, "cant_delete_message")
    require(not message.username, "cant_delete_message")  # the worse reading of Slack's page
    world.delete(message)
    return {"channel": channel, "ts": ts}


def _reactions(world, channel_id, ts, name):
    message = find(joined(world, channel_id), ts)
    require(message and not message.deleted, "message_not_found")
    require(re.fullmatch(r"[a-z0-9_+-]+", name), "invalid_name")
    return message.reactions


@method("reactions.add", 3, "reactions:write")
def react(world, channel, timestamp, name):
    reactions = _reactions(world, channel, timestamp, name)
    require(name not in reactions, "already_reacted")
    reactions.add(name)
    return {}


@method("reactions.remove", 2, "reactions:write")
def unreact(world, channel, timestamp, name):
    reactions = _reactions(world, channel, timestamp, name)
    require(name in reactions, "no_reaction")
    reactions.remove(name)
    return {}


@method("files.info", 4, "files:read")
def file_info(world, file):
    require((found := world.files.get(file)) and found.content is not None, "file_not_found")
    require(not (found.message and found.message.deleted), "file_deleted")
    return {"file": found.item()}


@method("files.getUploadURLExternal", 4, "files:write")
def begin_upload(world, filename, length):
    require(filename and int(length) > 0)
    file = world.add_file(filename, None)
    return {"file_id": file.id, "upload_url": f"{world.url}/upload/v1/{file.id}"}


@method("files.completeUploadExternal", 4, "files:write")
def complete_upload(world, files, channel_id, thread_ts=None, initial_comment=""):
    """The message comes a little later, so the answer cannot name it."""
    _, where = writable(world, channel_id, thread_ts)
    shared = [world.files.get(it["id"]) for it in decoded(files)]
    require(all(it and it.content is not None and not it.completed for it in shared), "file_not_found")
    for file in shared:
        file.completed = True

    def share():
        world.send(world.bot, where, initial_comment, files=shared, subtype="file_share")

    asyncio.get_running_loop().call_later(world.sharing_seconds, share)
    return {"files": [{"id": it.id, "title": it.name} for it in shared]}
