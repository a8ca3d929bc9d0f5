"""Something for Threadwork itself to say. Histories hold the key; the words are chosen at delivery."""

from schemas.base import Value, clip

MAX_PARAM_CHARS = 1_000

_CAUSE = "error:phrase"


class Phrase(Value):
    key: str
    params: dict[str, str] = {}

    def because(self, cause: "Phrase | None") -> "Phrase":
        """With the Phrase that its `error` is the English of. An older release shows that English."""
        if cause is None:
            return self
        nested = {f"{_CAUSE}.{name}": value for name, value in cause.params.items()}
        return Phrase(key=self.key, params=self.params | nested | {_CAUSE: cause.key})

    @property
    def cause(self) -> "Phrase | None":
        nested = {
            name.partition(".")[2]: it for name, it in self.params.items() if name.startswith(f"{_CAUSE}.")
        }
        return Phrase(key=self.params[_CAUSE], params=nested) if _CAUSE in self.params else None


def say(key: str, /, **params: object) -> Phrase:
    return Phrase(key=key, params={name: clip(str(value), MAX_PARAM_CHARS) for name, value in params.items()})
