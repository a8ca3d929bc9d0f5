"""Slack's markup, blocks and attachments as text, and text made safe to post."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gateway.kit.markdown import defused

MENTION = re.compile(r"<(@|#|!subteam\^)(\w+)>")

_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
# Slack has no switch against pings, and does not say that Markdown spares those in code.
_PING = re.compile(
    r"!(?=(?:here|channel|everyone|group)\\?[|>]|subteam\\?\^)"
    r"|(?<=<)\\?@(?=\w)|@(?=(?:here|channel|everyone)\b)",
    re.IGNORECASE,
)
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_INLINE = {
    "emoji": ":{name}:",
    "user": "<@{user_id}>",
    "channel": "<#{channel_id}>",
    "usergroup": "<!subteam^{usergroup_id}>",
    "broadcast": "@{range}",
    "date": "{fallback}",
}
_WRAPPED = {"rich_text_section": "{}", "rich_text_quote": "> {}", "rich_text_preformatted": "```\n{}\n```"}
_CONTAINERS = ("title", "subtitle", "text", "body", "fields", "elements", "accessory", "child_blocks")


def escaped(text: str) -> str:
    """For a `text` argument, in which nothing then pings."""
    return text.translate(str.maketrans(_ENTITIES))


def without_pings(markdown: str) -> str:
    return defused(markdown, _PING)


def as_typed(mrkdwn: str) -> str:
    """Without Slack's escapes and automatic links. Mentions keep only their ids, since people choose the names."""
    text = _MARKUP.sub(lambda match: _unmarked(match[1], match[2]), mrkdwn)
    for character, entity in reversed(_ENTITIES.items()):
        text = text.replace(entity, character)
    return text


def _unmarked(target: str, label: str | None) -> str:
    if MENTION.fullmatch(f"<{target}>"):
        return f"<{target}>"
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    return _link(target, label)


def _link(url: str, label: str | None) -> str:
    """Slack makes a link even of `setup.py`."""
    if label and label in (url, url.partition(":")[2].removeprefix("//")):
        return label
    return f"[{label}]({url})" if label else url


def of_blocks(blocks: Any) -> str:
    return "\n".join(filter(None, _lines(blocks)))


def _lines(node: Any) -> Iterator[str]:
    """Slack keeps adding kinds of block, so one that is not known here gives whatever text it holds."""
    if isinstance(node, list):
        for item in node:
            yield from _lines(item)
    elif isinstance(node, str):
        yield node
    elif isinstance(node, dict):
        match kind := node.get("type"):
            case "mrkdwn":
                yield as_typed(node.get("text", ""))
            case "rich_text_section" | "rich_text_quote" | "rich_text_preformatted":
                yield _WRAPPED[kind].format("".join(map(_inline, node.get("elements", ()))).rstrip("\n"))
            case "rich_text_list":
                yield from (f"- {of_blocks(item)}" for item in node.get("elements", ()))
            case "table":
                yield from (" | ".join(map(of_blocks, row)) for row in node.get("rows", ()))
            case "image":
                yield f"[image: {node.get('alt_text', '')}]"
            case "button":
                yield _link(node["url"], of_blocks(node.get("text"))) if "url" in node else ""
            case _:
                yield from _lines([node.get(key) for key in _CONTAINERS])


def _inline(element: dict[str, Any]) -> str:
    if "url" in element:
        return _link(element["url"], element.get("text"))
    text = _INLINE.get(element.get("type", ""), "{text}").format_map(defaultdict(str, element))
    return f"`{text}`" if element.get("style", {}).get("code") else text


def of_attachment(attachment: dict[str, Any]) -> str:
    """The older kind of card, which most alerts still use."""
    get = attachment.get
    title = _link(get("title_link") or "", get("title")) if get("title_link") else get("title")
    fields = [f"{field.get('title', '')}: {field.get('value', '')}" for field in get("fields", ())]
    marked = "\n".join(filter(None, [get("pretext"), title, get("text"), *fields, get("footer")]))
    return "\n".join(filter(None, [as_typed(marked), of_blocks(get("blocks"))])) or as_typed(
        get("fallback", "")
    )
