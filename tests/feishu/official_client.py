"""Run by the Python that has lark-oapi, with the domain, the app's id and its secret.

For the first message that it is pushed, it makes every request that Threadwork makes, and prints what it read.
"""

import io
import json
import sys

import lark_oapi as lark
from lark_oapi.api.im import v1 as im

domain, app_id, secret = sys.argv[1:]
api = lark.Client.builder().app_id(app_id).app_secret(secret).domain(domain).build().im.v1


def built(kind, **fields):
    builder = kind.builder()
    for name, value in fields.items():
        getattr(builder, name)(value)
    return builder.build()


def ask(method, name, body=None, **fields):
    if body:
        fields["request_body"] = built(getattr(im, f"{name}RequestBody"), **body)
    return method(built(getattr(im, f"{name}Request"), **fields))


def pages(**query):
    token = {}
    while True:
        page = ask(
            api.message.list, "ListMessage", sort_type="ByCreateTimeDesc", page_size=1, **query, **token
        ).data
        yield from page.items
        if not page.has_more:
            return
        token = {"page_token": page.page_token}


def received(data):
    message, sender = data.event.message, data.event.sender
    here, chat = {"message_id": message.message_id}, {"chat_id": message.chat_id}
    ask(
        api.message_reaction.create,
        "CreateMessageReaction",
        {"reaction_type": built(im.Emoji, emoji_type="OnIt")},
        **here,
    )
    post = json.dumps({"zh_cn": {"content": [[{"tag": "md", "text": "**answer**"}]]}})
    body = {"msg_type": "post", "content": post, "reply_in_thread": True, "uuid": "once"}
    replies = [ask(api.message.reply, "ReplyMessage", body, **here).data for _ in range(2)]

    form = {"file_type": "stream", "file_name": "a.txt", "file": io.BytesIO(b"bytes")}
    file = {"file_key": ask(api.file.create, "CreateFile", form).data.file_key}
    body = {"msg_type": "file", "content": json.dumps(file), "receive_id": message.chat_id}
    sent = {
        "message_id": ask(
            api.message.create, "CreateMessage", body, receive_id_type="chat_id"
        ).data.message_id
    }

    [fetched] = ask(api.message.get, "GetMessage", **here).data.items
    topic = pages(container_id_type="thread", container_id=replies[0].thread_id)
    history = pages(container_id_type="chat", container_id=message.chat_id, start_time="1")
    members = ask(api.chat_members.get, "GetChatMembers", member_id_type="open_id", **chat).data.items
    report = {
        "event": [sender.sender_id.open_id, message.chat_type, json.loads(message.content)["text"]],
        "mentions": [message.mentions[0].id.open_id, fetched.mentions[0].id],
        "replies": [it.message_id for it in replies],
        "topic": [[it.message_id, it.root_id, it.sender.id, it.sender.sender_type] for it in topic],
        "history": [it.msg_type for it in history],
        "file": ask(api.message_resource.get, "GetMessageResource", type="file", **sent, **file)
        .file.read()
        .decode(),
        "chats": [it.chat_id for it in ask(api.chat.list, "ListChat").data.items],
        "mode": ask(api.chat.get, "GetChat", **chat).data.chat_mode,
        "members": {it.member_id: it.name for it in members},
        "refusal": ask(api.chat.get, "GetChat", chat_id="oc_unknown").code,
    }
    print("read", json.dumps(report), flush=True)


def recalled(data):
    print("recalled", data.event.message_id, flush=True)


events = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(received)
events = events.register_p2_im_message_recalled_v1(recalled).build()
lark.ws.Client(app_id, secret, event_handler=events, domain=domain, auto_reconnect=False).start()
