"""What a message says: its words as Markdown, its files, and whom it mentions."""

import json
import re
from collections.abc import Collection
from typing import Any

from gateway.feishu.wire import UNREADABLE, Message
from schemas.trigger import Attachment

_PLACEHOLDER = re.compile(r"@_(?:user_\d+|all)")


class Content:
    """A mention of one of `agent_ids` is taken out of the text, and any other becomes a name."""

    def __init__(self, message: Message, agent_ids: Collection[str] = ()) -> None:
        self._message, self._agent_ids = message, agent_ids
        self.attachments: list[Attachment] = []
        self.mentions_agent = self.mentions_others = False
        try:
            self.text = _whole(self._read(json.loads(message.content))).strip()
        except UNREADABLE:
            self.text = f"[{message.msg_type}]"

    def _read(self, body: Any) -> str:
        match kind := self._message.msg_type:
            case "text":
                return _PLACEHOLDER.sub(lambda found: self._mention(found[0], found[0]), body["text"])
            case "post":
                post: Any = body if "content" in body else next(iter(body.values()), {})  # under its locale
                paragraphs = ("".join(map(self._element, elements)) for elements in post["content"])
                return "\n".join([post.get("title") or "", *paragraphs])
            case "image":
                return self._attach("image", body["image_key"], "image.png")
            case "file" | "audio" | "media":
                return self._attach("file", body["file_key"], body.get("file_name") or kind)
        return f"[{kind}]"

    def _element(self, element: Any) -> str:
        text: str = element.get("text", "")
        match element["tag"]:
            case "a":
                return text if text == element["href"] else f"[{text}]({element['href']})"
            case "at":
                return self._mention(element["user_id"], f"@{element.get('user_name', '')}")
            case "img":
                return self._attach("image", element["image_key"], f"image{len(self.attachments) + 1}.png")
            case "media":
                return self._attach("file", element["file_key"], "video.mp4")
            case "code_block":
                return f"```{element.get('language', '').lower()}\n{text.rstrip()}\n```"
            case "emotion":
                return f":{element['emoji_type'].lower()}:"
            case "hr":
                return "---"
        return text

    def _mention(self, name: str, unknown: str) -> str:
        """`name` is a placeholder or an id."""
        if name in ("@_all", "all"):
            return "@all"
        mention = next((it for it in self._message.mentions if name in (it.key, it.id)), None)
        if (mention.id if mention else name) in self._agent_ids:
            self.mentions_agent = True
            return ""
        self.mentions_others |= mention is not None
        return f"@{mention.name}" if mention else unknown

    def _attach(self, kind: str, key: str, name: str) -> str:
        ref = {"message": self._message.message_id, "key": key, "type": kind}
        self.attachments.append(Attachment(name=_whole(name), ref=ref))
        return f"[{name}]"


def _whole(text: str) -> str:
    """JSON can carry half of an emoji, which nothing could store."""
    return text.encode(errors="replace").decode()
