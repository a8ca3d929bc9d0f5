"""Markdown as chats read it: whom a text speaks to, and how words are made to show as written."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

# Unlike CommonMark's, a chat's quote ends with its line, unless three signs make it last to the end.
QUOTE = re.compile(r" *(?:>>> (?s:.*)|> .*)")
ZERO_WIDTH_SPACE = "\u200b"

_GAP_AFTER_OPENING = re.compile(r" *\n?")
_DOCUMENT = MarkdownIt().enable(["table", "strikethrough"])


@dataclass(frozen=True)
class Mentions:
    text: str  # without the mentions of the agent
    agent: bool
    others: bool


def read_mentions(
    text: str, mention: re.Pattern[str], agent_ids: Collection[str], quote: re.Pattern[str] = QUOTE
) -> Mentions:
    """`mention` starts with `<` or `@`, and has a group `id`. One inside a quote or code speaks to nobody."""
    kept, position, agent, others = "", 0, False, False
    for match in spoken(text, mention, quote):
        if match["id"] not in agent_ids:
            others = True
            continue
        agent = True
        kept += text[position : match.start()]
        position = match.end()
        # The space that set the mention apart goes with it.
        if not kept and (gap := _GAP_AFTER_OPENING.match(text, position)):
            position = gap.end()
        elif kept.endswith(" "):
            kept = kept[:-1]
    return Mentions(kept + text[position:], agent, others)


def spoken(text: str, pattern: re.Pattern[str], quote: re.Pattern[str] = QUOTE) -> list[re.Match[str]]:
    """The matches outside quotes and code. Chats open and close code anywhere in a line, as inline code does."""
    env: dict[str, Any] = {"pattern": pattern, "quote": quote, "found": []}
    _CHAT.inline.parse(text, _CHAT, env, [])
    return list(env["found"])


def _quote_or_match(state: StateInline, silent: bool) -> bool:
    starts_line = state.pos == 0 or state.src[state.pos - 1] == "\n"
    match = state.env["quote"].match(state.src, state.pos) if starts_line else None
    if not match and (match := state.env["pattern"].match(state.src, state.pos)):
        state.env["found"].append(match)
    if match:
        state.pos = match.end()
    return bool(match)


_CHAT = MarkdownIt("zero").enable(["backticks", "escape"])
_CHAT.inline.ruler.before("text", "quote_or_match", _quote_or_match)


def escaped(text: str, marks: str = "\\`*_~[]<") -> str:
    return re.sub(f"[{re.escape(marks)}]", r"\\\g<0>", text)


def defused(text: str, ping: re.Pattern[str]) -> str:
    """With a zero-width space after each match, in code too, for a service that has no switch against pings."""
    return ping.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def with_tables_as(text: str, show: Callable[[list[list[str]]], str]) -> str:
    """For a service that has no tables. `show` gets a table's rows of plain cells, the header first."""
    lines = re.split(r"\r\n?|\n", text)
    tables = list(_tables(_DOCUMENT.parse(text))) if "|" in text else []
    for (start, end), rows in reversed(tables):
        lines[start:end] = [show(rows)]
    return "\n".join(lines) if tables else text


def _tables(tokens: list[Token]) -> Iterator[tuple[list[int], list[list[str]]]]:
    span, rows = None, list[list[str]]()
    for token in tokens:
        if token.type == "table_open":
            span, rows = token.map, []
        elif span and token.type == "tr_open":
            rows.append([])
        elif span and token.type == "inline":
            rows[-1].append("".join(_words(token.children or [])))
        elif span and token.type == "table_close":
            yield span, rows
            span = None


def _words(tokens: list[Token]) -> Iterator[str]:
    address = None
    for token in tokens:
        if token.type == "link_open" and token.markup != "autolink":
            address = token.attrs["href"]
        elif token.type == "link_close" and address:
            yield f" ({address})"
            address = None
        yield token.content
