"""The loopback Feishu's REST handlers. Each gets the world and the Call, and returns the answer's `data`."""

import json

from tests.loopback.feishu.model import ApiError, new_id
from tests.loopback.feishu.people import GROUP_MESSAGES

ROUTES = []
HOUR = 3600
MAX_BYTES = {"text": 150_000, "post": 30_000, "file": 30_000}
CARDS = "card_msg_content_type"
PAGING = ("page_size", "page_token")


def route(method, path, scope, *query):
    def register(handler):
        ROUTES.append((method, path, scope, set(query), handler))
        return handler

    return register


def require(condition, code=230001, message="Your request contains an invalid request parameter."):
    if not condition:
        raise ApiError(code, message)


def page(world, call, items, most):
    size, token = int(call.query.get("page_size", 20)), call.query.get("page_token")
    require(1 <= size <= most)
    start = [it.id for it in items].index(token) if token else 0
    end = start + min(size, world.page_size)
    more = {"has_more": True, "page_token": items[end].id} if end < len(items) else {"has_more": False}
    return items[start:end], more


def joined(world, chat):
    require(chat is not None)
    require(world.bot in chat.members, 230002, "The bot can not be outside the group.")
    return chat


def present(world, message_id):
    message = world.messages.get(message_id)
    require(message is not None)
    require(not message.deleted, 230011, "The message was withdrawn.")
    joined(world, message.chat)
    return message


@route("GET", "/im/v1/chats", "im:chat:read", *PAGING)
def list_chats(world, call):
    groups = [it for it in world.chats.values() if it.mode != "p2p" and world.bot in it.members]
    chats, more = page(world, call, groups, 100)
    return {"items": [{"chat_id": chat.id, "name": chat.name} for chat in chats]} | more


@route("GET", "/im/v1/chats/{id}", "im:chat:read")
def get_chat(world, call, id):
    chat = joined(world, world.chats.get(id))
    return {"chat_mode": chat.mode} | ({} if chat.mode == "p2p" else {"name": chat.name})


@route("GET", "/im/v1/chats/{id}/members", "im:chat.members:read", "member_id_type", *PAGING)
def list_members(world, call, id):
    people = [user for user in joined(world, world.chats.get(id)).members if not user.app_id]
    members, more = page(world, call, people, 100)
    return {"items": [{"member_id": user.id, "name": user.name} for user in members]} | more


@route(
    "GET",
    "/im/v1/messages",
    "im:message:readonly",
    *("container_id_type", "container_id", "start_time", "end_time", "sort_type", CARDS, *PAGING),
)
def list_messages(world, call):
    query = call.query
    if query["container_id_type"] == "thread":
        require("start_time" not in query and "end_time" not in query)
        found = [it for it in world.messages.values() if it.topic == query["container_id"]]
        require(found, 230019, "The topic does not exist.")
        chat = joined(world, found[0].chat)
    else:
        chat, since = joined(world, world.chats.get(query["container_id"])), int(query.get("start_time", 0))
        outside_topics = (
            it for it in chat.messages if not (it.topic and it.root and it.root.topic == it.topic)
        )
        until = float(query.get("end_time", "inf"))
        found = [it for it in outside_topics if since * 1000 <= it.created <= until * 1000]
    lacking = chat.mode != "p2p" and GROUP_MESSAGES in world.missing_scopes
    require(not lacking, 230027, f"Lack of necessary permissions, ext=need scope: {GROUP_MESSAGES}")
    order = {"ByCreateTimeAsc": 1, "ByCreateTimeDesc": -1}[query.get("sort_type", "ByCreateTimeAsc")]
    messages, more = page(world, call, found[::order], 50)
    return {"items": [message.item(query.get(CARDS)) for message in messages]} | more


@route("GET", "/im/v1/messages/{id}", "im:message:readonly", CARDS)
def get_message(world, call, id):
    require(id in world.messages)
    message = world.messages[id]
    joined(world, message.chat)
    cards = call.query.get(CARDS)
    forwarded = (it.item(cards) | {"upper_message_id": id} for it in message.forwarded)
    return {"items": [message.item(cards), *forwarded]}


@route("GET", "/im/v1/messages/{id}/resources/{key}", "im:message:readonly", "type")
def get_resource(world, call, id, key):
    files = present(world, id).files
    require(key in files and call.query["type"] == ("image" if key.startswith("img") else "file"), 234003)
    return files[key]


@route("POST", "/im/v1/files", "im:resource")
def upload(world, call):
    require(call.body["file_type"] == "stream" and call.body["file"], 234001)
    key = new_id("file")
    world.uploads[key] = (call.body["file_name"], call.body["file"])
    return {"file_key": key}


@route("POST", "/im/v1/messages/{id}/reactions", "im:message.reactions:write_only")
def react(world, call, id):
    present(world, id).reactions.add(call.body["reaction_type"]["emoji_type"])
    return {"reaction_id": new_id("reaction")}


@route("POST", "/im/v1/messages", "im:message:send_as_bot", "receive_id_type")
def create(world, call):
    require(call.query["receive_id_type"] == "chat_id")
    chat = joined(world, world.chats.get(call.body["receive_id"]))
    return _send(world, call, chat, chat, "receive_id")


@route("POST", "/im/v1/messages/{id}/reply", "im:message:send_as_bot")
def reply(world, call, id):
    parent = present(world, id)
    require(parent.chat.has_topics or not call.body.get("reply_in_thread"), 230071, "No topics here.")
    return _send(world, call, parent.chat, parent, "reply_in_thread")


def _send(world, call, chat, where, own_key):
    body, uuid = call.body, call.body.get("uuid")
    require(set(body) <= {"msg_type", "content", "uuid", own_key} and len(uuid or "") <= 50)
    require(not chat.muted, 230035, "Send Message Permission deny.")
    kind, content, files = body["msg_type"], json.loads(body["content"]), {}
    require(len(json.dumps(body, ensure_ascii=False).encode()) <= MAX_BYTES[kind], 230025, "Too long.")
    if kind == "post":
        needed = {"md": "text", "at": "user_id"}
        require(all(it[needed[it["tag"]]] for [it] in content["zh_cn"]["content"]))
        require("![" not in body["content"], message="The image key is invalid.")
    elif kind == "file":
        content["file_name"], files[content["file_key"]] = world.uploads[content["file_key"]]
    sent_at, message = world.uuids.get(uuid, (0, None))
    if uuid is None or world.now() - sent_at > HOUR:
        lately = [it for it in world.posts(chat) if it.created > (world.now() - 1) * 1000]
        require(len(lately) < world.posts_per_second, 230020, "This operation triggers the frequency limit.")
        message = world.send(
            world.bot, where, kind, content, in_topic=body.get("reply_in_thread"), files=files
        )
        world.uuids[uuid] = (world.now(), message)
    return message.item()
