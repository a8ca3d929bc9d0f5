"""Slack's messages as it sends them, and as the kit reads them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from gateway.kit.events import Message, Place
from gateway.kit.markdown import read_mentions
from gateway.slack.text import as_typed, of_attachment, of_blocks
from schemas.mandate import Actor
from schemas.trigger import Attachment, Quote

POST, STATUS = "threadwork_post", "threadwork_status"  # types of metadata; one with a period would be dropped

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_MENTION = re.compile(r"<(?:@|!(?:subteam\^)?)(?P<id>\w+)(?:\|[^<>]*)?>")
_QUOTE = re.compile(r" *(?:(?:&gt;){3}(?s:.*)|&gt;.*)")


# A `ts` is a message's id in its channel, and its time. A position is that time in microseconds.


def position_of(ts: str) -> int:
    return int(ts.replace(".", ""))


def position_at(moment: datetime) -> int:
    return (moment - _EPOCH) // _TICK


def ts_of(position: int) -> str:
    return "{}.{:06}".format(*divmod(position, 10**6))


def time_of(ts: str) -> datetime:
    return _EPOCH + position_of(ts) * _TICK


def place_of(channel: str, thread: str | None = None) -> Place:
    return Place(channel, thread, direct=channel.startswith("D"))


def permalink(workspace: str, channel: str, ts: str | None = None, thread: str | None = None) -> str:
    link = f"{workspace}archives/{channel}" + (f"/p{position_of(ts)}" if ts else "")
    return f"{link}?thread_ts={thread}&cid={channel}" if thread else link


class Identity(BaseModel):
    """The bot, and the workspace in which it is installed."""

    user: str
    user_id: str
    bot_id: str
    team: str
    team_id: str
    url: str
    scopes: list[str]


class Posting(BaseModel):
    """A message, in an event or in the history."""

    ts: str
    text: str = ""
    subtype: str | None = None
    user: str | None = None
    user_team: str | None = None
    team: str | None = None
    bot_id: str | None = None
    bot_profile: dict[str, Any] = {}
    username: str | None = None
    client_msg_id: str | None = None
    thread_ts: str | None = None
    parent_user_id: str | None = None
    latest_reply: str = "0"
    edited: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    blocks: list[dict[str, Any]] = []
    attachments: list[dict[str, Any]] = []
    files: list[dict[str, Any]] = []

    @property
    def root(self) -> str | None:
        """None at the top level, where a message that has replies names itself."""
        return self.thread_ts if self.thread_ts != self.ts else None

    @property
    def is_spoken(self) -> bool:
        """Not a join, a new topic, or what a deleted root leaves behind."""
        return self.subtype in _SPOKEN and bool(self.user or self.bot_id)

    @property
    def forwards(self) -> list[Quote]:
        shared = (it for it in self.attachments if it.get("is_share") and not self.bot_id)
        return [
            Quote(relation="forward", author=it.get("author_name", ""), text=as_typed(it.get("text", "")))
            for it in shared
        ]

    def is_from(self, me: Identity) -> bool:
        return self.bot_id == me.bot_id or self.user == me.user_id

    def mark(self, kind: str, me: Identity) -> str | None:
        """The key in its metadata. Any app can read that and copy it, so only our own posts have one."""
        marked = self.is_from(me) and self.metadata.get("event_type") == kind
        return self.metadata.get("event_payload", {}).get("key") if marked else None

    def words(self, text: str | None = None) -> str:
        """A person's blocks only repeat their text, and their attachments are previews. A bot's are its message."""
        typed = as_typed(self.text if text is None else text)
        if not self.bot_id:
            return typed
        return "\n".join(
            filter(None, [of_blocks(self.blocks) or typed, *map(of_attachment, self.attachments)])
        )

    def read(self, channel: str, me: Identity) -> Message["Posting"]:
        mentions, who = (
            read_mentions(self.text, _MENTION, [me.user_id], _QUOTE),
            self.user or self.bot_id or "",
        )
        author = Actor(id=who, name=who)
        if self.bot_id:  # `allowBots` may have either of its ids
            name = self.username or self.bot_profile.get("name") or who
            author = Actor(id=who, name=name, kind="bot", roles=(self.bot_id,))
        # All replies hang on the root, so under one of our posts those that name somebody else answer them.
        parent = None if mentions.others and not mentions.agent else self.root
        return Message(
            native=self,
            place=place_of(channel, self.root),
            id=self.ts,
            position=position_of(self.ts),
            at=time_of(self.ts),
            author=author,
            text=self.words(mentions.text),
            own=self.is_from(me),
            to_agent=mentions.agent,
            to_others=mentions.others,
            parent=parent,
            parent_is_own=self.parent_user_id == me.user_id if parent and self.parent_user_id else None,
            edited_at=time_of(self.edited["ts"]) if self.edited else None,
            deleted=self.subtype == "tombstone",
            attachments=tuple(attachment_of(it) for it in self.files if it.get("mode") != "tombstone"),
            link=permalink(me.url, channel, self.ts, self.root),
            fingerprint=self.client_msg_id,
        )


def attachment_of(file: dict[str, Any]) -> Attachment:
    """In a channel that is shared with another workspace, an event may give only a file's id."""
    return Attachment(name=file.get("name") or file["id"], size=file.get("size"), ref={"id": file["id"]})
