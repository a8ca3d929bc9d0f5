"""A message, in one shape whether an event or the history brought it."""

import logging
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator

from schemas.ids import digest

log = logging.getLogger(__name__)

UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Mention(BaseModel):
    key: str  # its placeholder in the text
    id: str
    name: str = ""


class Item(BaseModel):
    message_id: str
    chat_id: str = ""
    root_id: str | None = None
    parent_id: str | None = None
    thread_id: str | None = None  # its topic
    create_time: int  # milliseconds
    update_time: Annotated[int, BeforeValidator(lambda given: given or 0)] = 0
    msg_type: str
    content: str  # JSON
    sender: str  # a person's open_id, or an app's id
    by_person: bool
    mentions: list[Mention]
    direct: bool = False
    outside_topic: bool = False  # its chat listed it, so any topic of its is one that it opened
    updated: bool = False
    deleted: bool = False

    @classmethod
    def pushed(cls, event: Any) -> Self:
        message, sender = event["message"], event["sender"]
        own = {
            "msg_type": message["message_type"],
            "sender": sender["sender_id"]["open_id"],
            "by_person": sender["sender_type"] == "user",
            "mentions": [it | {"id": it["id"].get("open_id") or ""} for it in message.get("mentions") or ()],
            "direct": message["chat_type"] == "p2p",
        }
        return cls.model_validate(message | own)

    @classmethod
    def listed(cls, item: Any) -> Self:
        sender = item.get("sender") or {}
        own = {
            "content": (item.get("body") or {}).get("content", ""),
            "sender": sender.get("id", ""),
            "by_person": sender.get("sender_type") == "user",
            "mentions": item.get("mentions") or [],
        }
        return cls.model_validate(item | own)

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.create_time / 1000, UTC)

    @property
    def changed_at(self) -> datetime:
        return datetime.fromtimestamp(max(self.create_time, self.update_time) / 1000, UTC)

    @property
    def fingerprint(self) -> str:
        """Feishu has been known to push a message again under a new id."""
        return digest(self.sender, self.chat_id, str(self.create_time), ascii(self.content))


class Recall(BaseModel):
    message_id: str
    chat_id: str


def milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def read_items(items: Any) -> list[Item]:
    """One that cannot be read is left out, or it would stop every later reading of its chat."""
    found = []
    for item in items or ():
        try:
            found.append(Item.listed(item))
        except UNREADABLE as error:
            log.warning("feishu.unreadable_message error=%s", type(error).__name__)
    return found


def read_event(envelope: Any) -> Item | Recall | None:
    """None for any other event that the app subscribes to."""
    match envelope["header"]["event_type"]:
        case "im.message.receive_v1":
            return Item.pushed(envelope["event"])
        case "im.message.recalled_v1":
            return Recall.model_validate(envelope["event"])
    return None
