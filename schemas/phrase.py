"""Something for Threadwork itself to say. Histories hold the key; the words are chosen at delivery."""

from schemas.base import Value


class Phrase(Value):
    key: str
    params: dict[str, str] = {}


def say(key: str, /, **params: object) -> Phrase:
    return Phrase(key=key, params={name: str(value) for name, value in params.items()})
