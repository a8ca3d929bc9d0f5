"""Something for Threadwork itself to say. Histories hold the key; the words are chosen at delivery."""

from schemas.base import Value, clip

MAX_PARAM_CHARS = 1_000


class Phrase(Value):
    key: str
    params: dict[str, str] = {}


def say(key: str, /, **params: object) -> Phrase:
    return Phrase(key=key, params={name: clip(str(value), MAX_PARAM_CHARS) for name, value in params.items()})
