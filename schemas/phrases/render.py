"""Puts Phrases into words."""

from collections import defaultdict

from schemas.phrase import Phrase
from schemas.phrases import en, zh

_LANGUAGES = {"en": en.PHRASES, "zh": zh.PHRASES}
_VALUES = {"zh": zh.VALUES}


def render(phrase: Phrase, language: str = "en") -> str:
    """A phrase from another release still says something: an unknown key or parameter is no error."""
    template = _LANGUAGES.get(language, {}).get(phrase.key) or en.PHRASES.get(phrase.key)
    if template is None:
        return " ".join([phrase.key, *phrase.params.values()])
    values = _VALUES.get(language, {})
    params = {name: values.get(name, {}).get(value, value) for name, value in phrase.params.items()}
    return template.format_map(defaultdict(str, params)).strip()
