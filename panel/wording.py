"""Threadwork's own words in the reader's language, whichever language they were stored or posted in."""

import re
from collections.abc import Iterator
from typing import TypeVar

from sqlmodel import Session

from panel.chinese import STORED, VIAS
from panel.markdown import without_colours
from schemas.masking import Masker
from schemas.phrase import Phrase, say
from schemas.phrases import en, zh
from schemas.phrases.render import render
from schemas.settings.accounts import Language
from schemas.write import Reply, Write
from store import blobs, causes, ledger

MAX_SENTENCE_CHARS = 1_000

# These reach the store already in words: as a turn's Report.
_REPORTED = ("agent_gone", "over_budget", "queue_full", "stalled", "timed_out")
_REROUTED = tuple(phrases["rerouted"].removesuffix("{error}") for phrases in (en.PHRASES, zh.PHRASES))
_NESTED = ("by", "cause", "error")  # the parameters that can hold another sentence of ours

R = TypeVar("R", bound=Reply)
_Table = list[tuple[re.Pattern[str], str]]


def _table(templates: dict[str, str]) -> _Table:
    return [
        (re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.*)", re.escape(given))), wanted)
        for given, wanted in templates.items()
    ]


_VIAS = {"en": _table({}), "zh": _table(VIAS)}
_SENTENCES = {
    "en": _table({zh.PHRASES[key]: en.PHRASES[key] for key in _REPORTED}),
    "zh": _table({en.PHRASES[key]: zh.PHRASES[key] for key in _REPORTED} | STORED),
}


def stored(language: Language, text: str) -> str:
    """A text whose first line may be a sentence of ours. Any other line stays as it is."""
    line, newline, rest = text.partition("\n")
    return _translated(language, _SENTENCES[language], line) + newline + rest


def via(language: Language, text: str) -> str:
    return _translated(language, _VIAS[language], text)


def said(language: Language, phrase: Phrase) -> str:
    return render(phrase.model_copy(update={"params": _within(language, phrase.params)}), language)


def reworded(session: Session, writes: list[R], language: Language, mask: Masker) -> list[R]:
    """The ledger's text is in its account's language, so it is put together again from the write's phrases."""
    texts = ("\n".join(filter(None, _lines(session, write, language))) for write in writes)
    return [
        write.model_copy(update={"text": mask(without_colours(text))})
        for write, text in zip(writes, texts, strict=True)
    ]


def _lines(session: Session, entry: Reply, language: Language) -> Iterator[str]:
    if (row := ledger.get(session, entry.write_id)) is None:
        yield entry.text
        return
    if row.error and row.text.startswith(_REROUTED):
        yield said(language, say("rerouted", error=row.error).because(causes.of(row)))
    write = Write.model_validate_json(row.body)
    yield from (said(language, phrase) for phrase in (write.phrase, *write.lines) if phrase)
    text = blobs.whole_text(session, write.text, write.body)
    yield stored(language, text) if write.outcome == "failed" else text


def _translated(language: Language, table: _Table, line: str) -> str:
    if len(line) <= MAX_SENTENCE_CHARS:
        for pattern, template in table:
            if found := pattern.fullmatch(line):
                return template.format_map(_within(language, found.groupdict()))
    return line


def _within(language: Language, params: dict[str, str]) -> dict[str, str]:
    return {
        name: via(language, value) if name == "via" else stored(language, value) if name in _NESTED else value
        for name, value in params.items()
    }
