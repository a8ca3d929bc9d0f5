"""The two kinds of model. Both read and write camelCase JSON."""

import re
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&:@]")


class State(BaseModel):
    """Mutable, with one writer.

    Payloads omit None, so a field that may be None must default to it. Unknown keys are ignored, so that
    processes of two releases can share a task queue during an upgrade.
    """

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    def snapshot(self) -> Self:
        """A deep copy, many times quicker than `deepcopy`."""
        return self.model_validate_json(self.model_dump_json(exclude_none=True))


class Value(State):
    """Immutable."""

    model_config = ConfigDict(frozen=True)


def build_models(base: type[State] = State) -> None:
    """Models are built at first use, which keeps commands quick. A workflow task is no place for that."""
    for model in base.__subclasses__():
        model.model_rebuild()
        build_models(model)


def utcnow() -> datetime:
    return datetime.now(UTC)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def headline(text: str, limit: int = 60) -> str:
    """The start of a text on one line, for labels and summaries."""
    return clip(" ".join(_CONTROL.sub(" ", text[: limit * 4]).split()), limit)


def last_line(text: str, limit: int = 60) -> str:
    """The end of a text on one line, which is where an error has its cause."""
    line = " ".join(_CONTROL.sub(" ", text[-limit * 4 :]).split())
    return line if len(line) <= limit else "…" + line[1 - limit :]


def plain(text: str, limit: int = 60) -> str:
    """People's text for the Temporal UI, where it can then make no link, image or markup."""
    return _MARKDOWN.sub(r"\\\g<0>", headline(text, limit))


def clip_bytes(text: str, limit: int) -> str:
    """By its size in a payload, where one character takes up to six bytes."""
    text = clip(text, limit)
    while (excess := len(to_json(text)) - limit) > 0:
        text = clip(text, len(text) - 1 - excess // 6)
    return text


def scrub(text: str) -> str:
    """PostgreSQL and process arguments cannot hold a NUL, and UTF-8 cannot hold half a surrogate pair."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text.replace("\0", ""))


Scrubbed = Annotated[str, AfterValidator(scrub)]
