"""How Threadwork's own Markdown is made harmless, and marked."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from gateway.kit.markdown import defused

_MARKDOWN = MarkdownIt().enable("table")
_BLOCKS = MarkdownIt().enable("table").disable("inline")  # which takes seconds on a comment full of brackets
_URL = r"https?://[\w.-]+/[\w./@-]*"
_VERBATIM = re.compile(rf"\\[\\`]|(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)|{_URL}")
# GitHub looks for mentions in the rendered text, so a character reference counts as the sign.
_SIGN = r"(?:@|&#0*64;?|&#x0*40;?|&commat;)(?=[a-z0-9&<\\])"
_ANY_SIGN = re.compile(_SIGN, re.IGNORECASE)
_LIVE_SIGN = re.compile(rf"(?<![a-z0-9]){_SIGN}", re.IGNORECASE | re.ASCII)
_MARKER = re.compile(r"^<!-- threadwork:(\w+) -->")


def defuse(text: str) -> str:
    """The text with a zero-width space in each mention. Code is left alone, so that it can be copied."""
    gentle = _in_prose(text, lambda prose: defused(prose, _LIVE_SIGN))
    # Backticks that only look like code, as across a table's cells, would let a mention through.
    if any(_LIVE_SIGN.search(re.sub(_URL, "", prose)) for prose in _rendered(gentle)):
        return defused(text, _ANY_SIGN)
    return gentle


def marked(key: str, text: str, ping: str | None = None) -> str:
    """The marker comes first, where no text can put one of its own or open a block around it."""
    return f"<!-- threadwork:{key} -->\n\n{f'@{ping} ' if ping else ''}{defuse(text)}"


def marker_of(body: str) -> str | None:
    match = _MARKER.match(body)
    return match[1] if match else None


def unmarked(body: str) -> str:
    return _MARKER.sub("", body, 1).lstrip("\n")


def _in_prose(text: str, change: Callable[[str], str]) -> str:
    """Change what is outside code blocks, code spans and URLs."""
    lines = re.split(r"\r\n?|\n", text)
    blocks = (
        token.map for token in _BLOCKS.parse(text) if token.type in ("fence", "code_block") and token.map
    )
    skipped = {number for start, end in blocks for number in range(start, end)}
    return "\n".join(
        line if number in skipped else "".join(_changed(line, change)) for number, line in enumerate(lines)
    )


def _changed(line: str, change: Callable[[str], str]) -> Iterator[str]:
    position = 0
    for match in _VERBATIM.finditer(line):
        yield change(line[position : match.start()]) + match[0]
        position = match.end()
    yield change(line[position:])


def _rendered(text: str) -> Iterator[str]:
    for block in _MARKDOWN.parse(text):
        for token in block.children or [block]:
            if token.type in ("text", "html_block"):
                yield token.content
        if any(
            a.type == "text" and b.type == "code_inline" and _ends_in_url(a.content)
            for a, b in pairwise(block.children or ())
        ):
            yield block.content  # GitHub takes that backtick for a part of the link


def _ends_in_url(text: str) -> bool:
    word = text.rpartition(" ")[2]
    return "://" in word or "www." in word
