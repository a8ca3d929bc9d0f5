"""What a message says: its words as Markdown, its files, and whom it mentions."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from gateway.feishu.wire import UNREADABLE, Item
from schemas.trigger import Attachment

_PLACEHOLDER = re.compile(r"@_(?:user_\d+|all)")
_HEADINGS = ("header", "title")
_WORDS = ("title", "content", "text", "url", "href", "default_url")
_NOT_SHOWN = {"config", "value", "confirm", "options"}


class Content:
    """A mention of one of `agent_ids` is taken out of the text, and any other becomes a name."""

    def __init__(self, message: Item, agent_ids: Collection[str] = ()) -> None:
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
            case "interactive":
                return "\n".join(dict.fromkeys(filter(None, self._card(body)))) or "[card]"
        return f"[{kind}]"

    def _card(self, node: Any) -> Iterator[str]:
        """Cards come in several schemas, which all keep their words under the same few keys."""
        if isinstance(node, list):
            for child in node:
                yield from self._card(child)
        elif isinstance(node, dict):
            for key in sorted(
                node.keys() - _NOT_SHOWN, key=lambda key: (key not in _HEADINGS, [*node].index(key))
            ):
                if key in _WORDS and isinstance(node[key], str):
                    yield node[key].strip()
                else:
                    yield from self._card(node[key])

    def _element(self, element: Any) -> str:
        text: str = element.get("text", "")
        match element["tag"]:
            case "a":
                return text if text == element["href"] else f"[{text}]({element['href']})"
            case "at":
                return self._mention(element["user_id"], _as_word(element.get("user_name", "")))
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
        return _as_word(mention.name) if mention else unknown

    def _attach(self, kind: str, key: str, name: str) -> str:
        ref = {"message": self._message.message_id, "key": key, "type": kind}
        self.attachments.append(Attachment(name=_whole(name), ref=ref))
        return f"[{name}]"


def _as_word(name: str) -> str:
    """A `command` agent runs a request's text, and a person who is mentioned in it may choose their own name."""
    return "@" + "_".join(re.findall(r"\w+", name))


def _whole(text: str) -> str:
    """JSON can carry half of an emoji, which nothing could store."""
    return text.encode(errors="replace").decode()
