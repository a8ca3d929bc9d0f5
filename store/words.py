"""Cuts text into the words that are indexed and searched for, so that both databases find the same."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

MAX_WORD_CHARS = 64
MIN_PREFIX_CHARS = 3

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}]--[{_UNSPACED}]]+)", regex.VERSION1)
_ACCENTS = regex.compile(r"\p{M}+")
_COLOUR = regex.compile(r"\x1b\[[0-9;]*m")  # or its last letter would begin the next word


class Term(NamedTuple):
    word: str
    prefix: bool = False  # longer words count too


def words_of(text: str) -> Iterator[str]:
    """A script without spaces gives each character with the one after it."""
    for unspaced, word in _runs(text):
        if word:
            yield word[:MAX_WORD_CHARS]
        yield from (unspaced[at : at + 2] for at in range(len(unspaced)))


def terms_of(query: str) -> Iterator[Term]:
    for unspaced, word in _runs(query):
        if word:
            yield Term(word[:MAX_WORD_CHARS], len(word) >= MIN_PREFIX_CHARS)
        elif len(unspaced) == 1:
            yield Term(unspaced, True)
        yield from (Term(unspaced[at : at + 2]) for at in range(len(unspaced) - 1))


def _runs(text: str) -> list[tuple[str, str]]:
    folded = unicodedata.normalize("NFKD", _COLOUR.sub(" ", text)).casefold()
    return _RUN.findall(unicodedata.normalize("NFC", _ACCENTS.sub("", folded)))
