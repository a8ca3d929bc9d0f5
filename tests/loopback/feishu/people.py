"""The loopback Feishu's state, and what people do to it in Feishu's own app."""

import time

from tests.harness.waiting import eventually
from tests.loopback.feishu.connection import Push
from tests.loopback.feishu.model import Chat, Message, User, new_id

GROUP_MESSAGES = "im:message.group_msg"


class People:
    def __init__(self):
        self.clock_offset, self._last_ms = 0, 0
        self.chats, self.messages, self.connections, self.pushes = {}, {}, [], []
        self.missing_scopes, self.losing_events = set(), False
        self.bot, self.alice, self.bob = User("Threadwork", "cli_loopback"), User("Alice"), User("Bob")
        self.general = self.add_group(self.alice, self.bob)

    def now(self):
        return time.time() + self.clock_offset

    def advance(self, seconds):
        self.clock_offset += seconds

    def changed(self):
        """Faults call this; waits here look for themselves."""

    async def until(self, condition, timeout=60):
        return await eventually(condition, seconds=timeout)

    def add_user(self, name):
        return User(name)

    def add_bot(self, name):
        return User(name, new_id("cli"))

    def add_group(self, *members, mode="group", has_topics=True):
        chat = Chat(mode, [self.bot, *members], has_topics)
        return self.chats.setdefault(chat.id, chat)

    def dm_chat(self, user):
        known = (chat for chat in self.chats.values() if chat.mode == "p2p" and user in chat.members)
        return next(known, None) or self.add_group(user, mode="p2p")

    def send(self, author, where, kind, content, *, in_topic=False, **fields):
        """`where` is a chat, or the message to reply to."""
        parent = where if isinstance(where, Message) else None
        chat = parent.chat if parent else where
        self._last_ms = max(self._last_ms + 1, int(self.now() * 1000))
        message = Message(chat, author, kind, content, self._last_ms, **fields)
        if parent and (in_topic or parent.topic):
            parent.topic = message.topic = parent.topic or new_id("omt")
            message.root = message.parent = next(it for it in chat.messages if it.topic == parent.topic)
        elif parent:
            message.root, message.parent = parent.root or parent, parent
        elif chat.mode == "topic":
            message.topic = new_id("omt")
        chat.messages.append(message)
        self.messages[message.id] = message
        in_scope = (
            chat.mode == "p2p" or self.bot in message.mentions or GROUP_MESSAGES not in self.missing_scopes
        )
        if in_scope and not author.app_id and self.bot in chat.members:
            self.emit_message(message)
        return message

    def post(self, user, where, text, *, mentions=(), in_topic=False):
        """`@_user_1` in the text stands for the first of `mentions`."""
        return self.send(user, where, "text", {"text": text}, mentions=list(mentions), in_topic=in_topic)

    def mention(self, user, where, text, *, in_topic=False):
        return self.post(user, where, f"@_user_1 {text}", mentions=[self.bot], in_topic=in_topic)

    def dm(self, user, text):
        return self.post(user, self.dm_chat(user), text)

    def attach(self, user, where, name, content):
        key = new_id("file")
        return self.send(user, where, "file", {"file_key": key, "file_name": name}, files={key: content})

    def forward(self, user, where, *messages):
        return self.send(user, where, "merge_forward", {"content": "Merged"}, forwarded=list(messages))

    def edit(self, message, text, *, mentions=()):
        """No event tells of it."""
        self._last_ms = message.edited = max(self._last_ms + 1, int(self.now() * 1000))
        message.content, message.mentions = {"text": text}, list(mentions)

    def recall(self, message):
        message.deleted = True
        self.emit("im.message.recalled_v1", {"message_id": message.id, "chat_id": message.chat.id})

    def emit_message(self, message, **changes):
        """Also for tests: the event again, under a new event id. A field that is changed to None is left out."""
        event = message.event()
        event["message"] = {key: it for key, it in (event["message"] | changes).items() if it is not None}
        return self.emit("im.message.receive_v1", event)

    def emit(self, kind, event):
        """With no connection it is lost, which is the worst that Feishu may do."""
        header = {"event_id": new_id("event"), "event_type": kind, "app_id": self.bot.app_id, "token": ""}
        self.pushes.append(Push({"schema": "2.0", "header": header, "event": event}))
        if self.connections and not self.losing_events:
            self.connections[-1].push(self.pushes[-1])
        return self.pushes[-1]
