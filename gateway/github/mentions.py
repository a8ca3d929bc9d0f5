"""Whom a text speaks to. As on GitHub, that is decided in the rendered text."""

import re
import secrets
from collections import Counter
from functools import lru_cache
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from gateway.kit.markdown import Mentions

MAX_BRACKETS = 1_000  # past this, looking for links can take seconds
MAX_REMEMBERED = 256  # a conversation is read whole at each change

_MARKDOWN = MarkdownIt().enable("table")
_WITHOUT_LINKS = MarkdownIt().enable("table").disable(["link", "image"])
_MENTION = re.compile(r"(?<![\w/])@([a-z0-9][\w-]*+(?:\[bot\]|/[\w-]+)?+)(?!\.\w)", re.IGNORECASE | re.ASCII)
_BARE_URL = re.compile(r"(?:https?://|www\.)\S+")
# Code, links, another's words, and what is folded away or never shown.
_SILENT = {"code", "pre", "tt", "kbd", "samp", "a", "blockquote", "q", "details", "script", "style"}


class _Prose(HTMLParser):
    """What a reader sees as the writer's own words. Comments and attributes are never data."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: Counter[str] = Counter()
        self.feed(html)  # with no close(), so a comment that never ends hides the rest

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._open[tag] = max(0, self._open[tag] - 1)

    def handle_data(self, data: str) -> None:
        if not any(self._open[tag] for tag in _SILENT):
            self.pieces.append(_BARE_URL.sub("", data))


def read_mentions(body: str, login: str) -> Mentions:
    body = re.sub(r"\r\n?", "\n", body)
    own, found = {login.lower(), login.lower().removesuffix("[bot]")}, set()

    def take(match: re.Match[str]) -> str:
        if match.start() not in _spoken(body):
            return match[0]
        found.add(match[1].lower())
        return "" if match[1].lower() in own else match[0]

    text = _MENTION.sub(take, body).strip()
    return Mentions(text, bool(found & own), bool(found - own))


@lru_cache(MAX_REMEMBERED)
def _spoken(body: str) -> set[int]:
    """Where the mentions that count begin. Each is labelled with its place, to be known again once rendered."""
    label = secrets.token_hex(8)
    labelled = _MENTION.sub(lambda match: f"@{label}{match.start()}x", body)
    markdown = _MARKDOWN if body.count("[") <= MAX_BRACKETS else _WITHOUT_LINKS
    # To a browser `<![` begins a comment, and HTMLParser raises on most of them.
    prose = _Prose(markdown.render(labelled).replace("<![", "<!") + "<br>")
    return {int(place) for place in re.findall(rf"@{label}(\d+)x", " ".join(prose.pieces))}
