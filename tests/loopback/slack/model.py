"""The loopback Slack's objects, and the shape in which a message leaves it."""

import re
import secrets
from dataclasses import dataclass, field
from uuid import uuid4

TEAM, APP = "T0LOOPBACK", "A0LOOPBACK"
PING = re.compile(r"<[@!]([UW][A-Z0-9]+|here|channel|everyone|subteam\^\w+)(?:\|[^>]*)?>")
BARE_PING = re.compile(r"(?<![\w/])@(here|channel|everyone)\b")


def new_id(prefix):
    return prefix + "0" + secrets.token_hex(5).upper()[:9]


def escaped(text):
    """As Slack's own app sends what a person types. Mentions and links keep their brackets."""
    parts = re.split(r"(<(?:[@#!]|https?://|mailto:)[^<>]*>)", text)
    parts[::2] = [it.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") for it in parts[::2]]
    return "".join(parts)


def objects_in(value):
    """Every JSON object in `value`, at any depth."""
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(inner)


def rich_text(text):
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "block_id": new_id("b"), "elements": [section]}


class ApiError(Exception):
    def __init__(self, error, status=200, headers=None, **more):
        self.body, self.status, self.headers = {"ok": False, "error": error} | more, status, headers


@dataclass(eq=False)
class User:
    name: str
    team: str = TEAM
    bot_id: str | None = None
    id: str | None = field(default_factory=lambda: new_id("U"))  # a webhook has none
    is_guest: bool = False

    @property
    def mention(self):
        return f"<@{self.id}>"


@dataclass(eq=False)
class Group:
    handle: str
    members: list
    id: str = field(default_factory=lambda: new_id("S"))


@dataclass(eq=False)
class Channel:
    name: str
    members: list = field(repr=False)
    type: str  # "channel", "group" (a private one), "im" or "mpim"
    id: str
    archived: bool = False
    read_only: bool = False  # the bot may not post
    messages: list = field(default_factory=list, repr=False)  # with replies, and without deleted ones

    @property
    def scope(self):
        return {"channel": "channels", "group": "groups"}.get(self.type, self.type)

    @property
    def is_shared(self):
        return any(it.team != TEAM for it in self.members)

    def item(self, bot):
        own = {"id": self.id, "is_im": self.type == "im", "is_archived": self.archived}
        if self.type == "im":
            return own | {"user": next(it.id for it in self.members if it is not bot)}
        kinds = {"is_mpim": self.type == "mpim", "is_private": self.type != "channel"}
        return (
            own
            | kinds
            | {"name": self.name, "is_member": bot in self.members, "is_ext_shared": self.is_shared}
        )


@dataclass(eq=False)
class File:
    name: str
    content: bytes | None = field(repr=False)
    base_url: str = field(repr=False)
    id: str = field(default_factory=lambda: new_id("F"))
    completed: bool = False
    message: "Message | None" = field(default=None, repr=False)

    def item(self):
        url = f"{self.base_url}/files-pri/{TEAM}-{self.id}/file"
        kind = "image/png" if self.name.endswith(".png") else "text/plain"
        return {
            "id": self.id,
            "name": self.name,
            "size": len(self.content),
            "mimetype": kind,
            "url_private": url,
        }


@dataclass(eq=False)
class Message:
    channel: Channel = field(repr=False)
    author: User
    ts: str  # unique only in its channel
    raw: str  # the `text` field
    root: "Message | None" = field(default=None, repr=False)
    subtype: str | None = None
    blocks: list = field(default_factory=list, repr=False)
    attachments: list = field(default_factory=list, repr=False)
    files: list = field(default_factory=list)
    metadata: dict | None = None
    username: str | None = None  # a persona's
    icon: str | None = None
    only_for: User | None = None  # it is ephemeral
    links_names: bool = False
    unfurls: bool = False
    reactions: set = field(default_factory=set)
    edited: str | None = None
    deleted: bool = False
    client_id: str = field(default_factory=lambda: str(uuid4()), repr=False)

    @property
    def id(self):
        """As the product names it."""
        return f"{self.channel.id}:{self.ts}"

    @property
    def position(self):
        return int(self.ts.replace(".", ""))

    @property
    def link(self):
        thread = f"?thread_ts={self.root.ts}&cid={self.channel.id}" if self.root else ""
        return f"https://loopback.slack.com/archives/{self.channel.id}/p{self.position}{thread}"

    @property
    def replies(self):
        return [it for it in self.channel.messages if it.root is self]

    @property
    def text(self):
        """What people read: the blocks, if it has any."""
        shown = [it["text"] for it in objects_in(self._prose) if isinstance(it.get("text"), str)]
        return "\n".join(shown) or self.raw

    @property
    def _prose(self):
        return [it for it in self.blocks if it["type"] != "actions"]

    @property
    def buttons(self):
        """By label."""
        return {it["text"]["text"]: it for it in objects_in(self.blocks) if it.get("type") == "button"}

    @property
    def pings(self):
        """Slack does not say what pings in Markdown, so there everything does, even in code."""
        parsed = [it for it in objects_in(self.blocks) if it.get("type") in ("markdown", "mrkdwn")]
        linked = [it["text"] for it in parsed if not it.get("verbatim")] + [self.raw] * self.links_names
        texts = [self.raw, *(it["text"] for it in parsed)]
        return sorted({*PING.findall("\n".join(texts)), *BARE_PING.findall("\n".join(linked))})

    def item(self, *, with_metadata=True):
        if self.deleted:  # a root that has replies leaves this behind
            own = {
                "subtype": "tombstone",
                "text": "This message was deleted.",
                "user": "USLACKBOT",
                "hidden": True,
            }
            return {"type": "message", "ts": self.ts} | own | self._thread()
        author = self.author
        # Markdown comes back as rich text, without its marks or its block id.
        blocks = [
            rich_text(re.sub("[*`]", "", it["text"])) if it["type"] == "markdown" else it
            for it in self.blocks
        ]
        own = {
            "subtype": self.subtype,
            "user": None if self.subtype == "bot_message" else author.id,
            "bot_id": author.bot_id,
            "bot_profile": author.bot_id and author.id and {"id": author.bot_id, "name": author.name},
            "username": self.username,
            "client_msg_id": None if author.bot_id else self.client_id,
            "team": None if self.files else author.team,
            "user_team": author.team if self.channel.is_shared and not self.files else None,
            "blocks": blocks,
            "attachments": self.attachments,
            "files": [it.item() for it in self.files],
            "edited": self.edited and {"user": author.id, "ts": self.edited},
            "metadata": self.metadata and (self.metadata if with_metadata else None),
            "reactions": [{"name": name, "count": 1} for name in sorted(self.reactions)],
        }
        present = {key: value for key, value in own.items() if value}
        return {"type": "message", "ts": self.ts, "text": self.raw} | present | self._thread()

    def _thread(self):
        if self.root:
            return {"thread_ts": self.root.ts, "parent_user_id": self.root.author.id}
        if replies := self.replies:
            return {"thread_ts": self.ts, "reply_count": len(replies), "latest_reply": replies[-1].ts}
        return {}
