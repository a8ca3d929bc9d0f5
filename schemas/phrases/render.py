"""Puts Phrases into words."""

from collections import defaultdict
from collections.abc import Callable

from schemas.phrase import Phrase, say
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
    if cause := phrase.cause:
        params["error"] = render(cause, language)
    return template.format_map(defaultdict(str, params)).strip()


class Worded(str):
    """An error's message in English, which still has its Phrase."""

    phrase: Phrase


def worded(key: str, /, **params: object) -> Worded:
    phrase = say(key, **params)
    message = Worded(render(phrase))
    message.phrase = phrase
    return message


def cause_of(error: BaseException, mask: Callable[[str], str] = str) -> Phrase | None:
    message = error.args[0] if error.args else None
    return masked(message.phrase, mask) if isinstance(message, Worded) else None


def masked(phrase: Phrase, mask: Callable[[str], str]) -> Phrase:
    return say(phrase.key, **{name: mask(value) for name, value in phrase.params.items()})
