"""Puts Phrases into words."""

from collections import defaultdict

from schemas.phrase import Phrase
from schemas.phrases import en

_LANGUAGES = {"en": en.PHRASES}


def render(phrase: Phrase, language: str = "en") -> str:
    """A phrase from another release still says something: an unknown key or parameter is no error."""
    template = _LANGUAGES.get(language, {}).get(phrase.key) or en.PHRASES.get(phrase.key)
    if template is None:
        return " ".join([phrase.key, *phrase.params.values()])
    return template.format_map(defaultdict(str, phrase.params)).strip()
