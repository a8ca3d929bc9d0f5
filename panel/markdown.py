"""An agent's Markdown as HTML that loads nothing and runs nothing."""

import re
from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache, cached
from markupsafe import Markup, escape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_HIGHLIGHTED_CHARS = 20_000  # of one block; a longer one is shown plain
MAX_CACHED_CHARS = 4_000_000  # an open page asks for the same texts every few seconds
PAGE_HEADINGS = 2  # levels that the page itself uses

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")
_ABSOLUTE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_OUTSIDE = {"rel": "noreferrer", "target": "_blank"}


def without_colours(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


@cached(LRUCache(MAX_CACHED_CHARS, getsizeof=lambda html: len(html) + 1), lock=Lock())
def markdown(text: str) -> Markup:
    return Markup(_parser().render(without_colours(text)))


def highlighted(code: str, language: str) -> Markup:
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    if len(code) > MAX_HIGHLIGHTED_CHARS or language.lower() not in _languages():
        return escape(code)
    lexer = get_lexer_by_name(language, stripnl=False)
    return Markup(highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="h-")))


@cache
def _languages() -> set[str]:
    from pygments.lexers import get_all_lexers

    return {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """A relative link would lead into the panel."""
            return bool(_ABSOLUTE_LINK.match(url))

    parser = Parser("gfm-like", {"html": False})
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # or setup.py would be a site
    for name, rule in _RULES.items():
        parser.add_render_rule(name, rule)
    return parser


def _code(_renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    code = highlighted(tokens[at].content, next(iter(tokens[at].info.split()), ""))
    return str(Markup('<pre tabindex="0"><code>{}</code></pre>').format(code))


def _image(_renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    address = tokens[at].attrs["src"]
    link = Markup('<a class="image" href="{}" rel="noreferrer" target="_blank">{}</a>')
    return str(link.format(address, tokens[at].content or address))


def _tag(renderer: Any, tokens: Sequence["Token"], at: int, *rest: Any) -> str:
    token = tokens[at]
    if token.type.startswith("heading"):
        token.tag = f"h{min(6, int(token.tag[1]) + PAGE_HEADINGS)}"
    elif token.type == "link_open":
        token.attrs.update(_OUTSIDE)
    elif token.type == "table_open":
        token.attrs["tabindex"] = 0  # it may scroll
    elif style := token.attrs.pop("style", None):  # which the content security policy forbids
        token.attrs["class"] = str(style).removeprefix("text-align:")
    return str(renderer.renderToken(tokens, at, *rest))


_RULES = {
    "fence": _code,
    "code_block": _code,
    "image": _image,
    **dict.fromkeys(("softbreak", "hardbreak"), lambda *_: "<br>"),
    **dict.fromkeys(("heading_open", "heading_close", "link_open", "table_open", "th_open", "td_open"), _tag),
}
