"""The loopback Feishu's objects, and the two shapes in which a message leaves it."""

import json
import re
import secrets
from dataclasses import dataclass, field


def new_id(prefix):
    return f"{prefix}_{secrets.token_hex(16)}"


class ApiError(Exception):
    def __init__(self, code, message, status=400, headers=None):
        self.code, self.message, self.status, self.headers = code, message, status, headers


@dataclass(eq=False)
class User:
    name: str
    app_id: str | None = None  # of a bot
    id: str = field(default_factory=lambda: new_id("ou"))


@dataclass(eq=False)
class Chat:
    mode: str  # "p2p", "group", or "topic", where every message opens one
    members: list
    has_topics: bool = True
    muted: bool = False  # the bot may not speak
    name: str = "General"
    id: str = field(default_factory=lambda: new_id("oc"))
    messages: list = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Message:
    chat: Chat = field(repr=False)
    author: User
    type: str
    content: dict
    created: int
    mentions: list = field(default_factory=list)
    root: "Message | None" = field(default=None, repr=False)
    parent: "Message | None" = field(default=None, repr=False)
    topic: str | None = None
    files: dict = field(default_factory=dict, repr=False)  # by key
    forwarded: list = field(default_factory=list)
    reactions: set = field(default_factory=set)
    edited: int | None = None
    deleted: bool = False
    id: str = field(default_factory=lambda: new_id("om"))

    @property
    def text(self):
        """As its author wrote it."""
        if self.type != "post":
            return self.content.get("text", "")
        post = self.content.get("zh_cn", self.content)
        return "\n".join("".join(it.get("text", "") for it in line) for line in post["content"])

    @property
    def pings(self):
        lines = self.content.get("zh_cn", {}).get("content", [])
        tagged = [it["user_id"] for line in lines for it in line if it["tag"] == "at"]
        return tagged + re.findall(r"""<at\s+(?:user_id|id|email)=["']?([^"'>\s]+)""", self.text)

    def _common(self):
        links = {"root_id": self.root and self.root.id, "parent_id": self.parent and self.parent.id}
        own = {"message_id": self.id, "chat_id": self.chat.id, "create_time": str(self.created)}
        return own | {key: value for key, value in (links | {"thread_id": self.topic}).items() if value}

    def _mentions(self, name):
        each = enumerate(self.mentions, 1)
        found = [{"key": f"@_user_{number}", "name": user.name} | name(user) for number, user in each]
        return {"mentions": found} if found else {}

    def event(self):
        own = {"chat_type": "p2p" if self.chat.mode == "p2p" else "group", "message_type": self.type}
        own |= self._mentions(lambda user: {"id": {"open_id": user.id, "user_id": None}})
        return {
            "sender": {"sender_id": {"open_id": self.author.id}, "sender_type": "user"},
            "message": self._common() | own | {"content": json.dumps(self.content)},
        }

    def item(self, cards=None):
        def named(user):
            return {"id": user.app_id or user.id, "id_type": "app_id" if user.app_id else "open_id"}

        content = self.content
        if self.type == "post" and self.author.app_id:  # Markdown comes back as rich text, without its marks
            lines = re.sub(r"[*`]", "", self.text).split("\n")
            content = {"title": "", "content": [[{"tag": "text", "text": line}] for line in lines]}
        if self.type == "interactive" and cards != "user_card_content":
            title = content.get("header", {}).get("title", {}).get("content")
            content = {"title": title, "elements": [[{"tag": "text", "text": "请升级至最新版本客户端"}]]}
        own = {
            "msg_type": self.type,
            "deleted": self.deleted,
            "updated": self.edited is not None,
            "update_time": str(self.edited or self.created),
            "sender": named(self.author) | {"sender_type": "app" if self.author.app_id else "user"},
            "body": {"content": "This message was recalled" if self.deleted else json.dumps(content)},
        }
        return self._common() | own | self._mentions(lambda user: {"id": user.id, "id_type": "open_id"})
