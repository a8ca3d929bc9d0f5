"""Asks the database's own full-text index: FTS5 on SQLite, and GIN on PostgreSQL."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, column, false, literal_column, table, text
from sqlmodel import Session, col, select

from schemas.ids import own_id_of
from store import titles
from store.db import is_sqlite
from store.tables import SearchRow, TriggerRow
from store.words import Term, terms_of, words_of

MAX_QUERY_CHARS = 2_000
MAX_TERMS = 32
MAX_PLACES = 1_000
MAX_NAME_WORDS = 3

_FTS = table("search_words", column("rowid"))
_GIN = "array_to_tsvector(string_to_array(search.words, ' ')) @@ CAST(:query AS tsquery)"


def readings(session: Session, query: str) -> Iterator[ColumnElement[bool]]:
    """Conditions on SearchRow, to be tried in order until one finds something.

    A chat shows a mention as a name, which the stored text does not have. Nothing says where that name ends.
    """
    query, places = query[:MAX_QUERY_CHARS], _places_by_word(session)
    forms = [query]
    forms += [re.sub(rf"(?<!\w)@\S+(?: \S+){{0,{more}}}", " ", query) for more in range(MAX_NAME_WORDS)]
    found = [list(dict.fromkeys(terms_of(form)))[:MAX_TERMS] for form in dict.fromkeys(forms)]
    if not found[0]:
        yield false()
    for terms in filter(None, found):
        yield _matching(session, [[term, *places.get(term.word, ())] for term in terms])


def places(session: Session) -> Sequence[str]:
    """The channels and repositories that Triggers have come from."""
    return session.exec(select(TriggerRow.place).distinct().limit(MAX_PLACES)).all()


def _places_by_word(session: Session) -> dict[str, list[Term]]:
    """The index has a channel's id. Its name is looked up now, since it may change or be learnt later."""
    found: dict[str, list[Term]] = defaultdict(list)
    for place, title in titles.of_threads(session, places(session)).items():
        for word in words_of(title.channel or ""):
            found[word] += [Term(max(words_of(own_id_of(place)), key=len, default=word))]
    return found


def _matching(session: Session, wanted: list[list[Term]]) -> ColumnElement[bool]:
    """One of each group. A word has only letters and digits, so it needs no escaping."""
    if is_sqlite(session):
        groups = (" OR ".join(f'"{it.word}"' + "*" * it.prefix for it in group) for group in wanted)
        matches = literal_column(_FTS.name).match(" AND ".join(f"({group})" for group in groups))
        return col(SearchRow.id).in_(select(_FTS.c.rowid).where(matches))
    groups = (" | ".join(f"'{it.word}'" + ":*" * it.prefix for it in group) for group in wanted)
    return text(_GIN).bindparams(query=" & ".join(f"({group})" for group in groups))  # type: ignore[return-value]
