"""What the panel's forms send, and how a request is turned down."""

from typing import Annotated, Self
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import AfterValidator, BaseModel, Field, model_validator

from schemas.ids import digest
from schemas.trigger import MAX_ARGUMENT_CHARS, MAX_TEXT_CHARS

MAX_BODY_BYTES = 12 * MAX_TEXT_CHARS + 4096  # a form can spell one character in twelve bytes
KEY_PATTERN = r"^[A-Za-z0-9_-]{8,64}$"


class Refusal(Exception):
    """`sentence` is a key of `panel.chinese`, which `params` fill in."""

    def __init__(self, status: int, sentence: str, detail: str = "", **params: object) -> None:
        self.status, self.sentence, self.detail, self.params = status, sentence, detail, params


def _said(text: str) -> str:
    if not text.replace("\0", "").strip():
        raise Refusal(422, "The text is blank.")
    if len(text) > MAX_TEXT_CHARS:
        raise Refusal(422, "The text is over {limit:,} characters. Send a shorter one.", limit=MAX_TEXT_CHARS)
    return text


Name = Annotated[str, Field(max_length=MAX_ARGUMENT_CHARS, pattern=r"^[^\x00]*$")]


class Action(BaseModel):
    key: Annotated[str, Field(pattern=KEY_PATTERN)]  # made with the form, so a double click acts once


class Typed(Action):
    text: Annotated[str, AfterValidator(_said)]

    @model_validator(mode="after")
    def _keyed_by_its_words(self) -> Self:
        """A browser's Back button can bring a form back with its key, and other words are no repeat."""
        self.key = digest(self.model_dump_json(exclude_defaults=True), length=24)
        return self


class Spawn(Typed):
    agent: Name = ""


class Answer(Typed):
    question: Name  # the digest of the Attention that was on the page


class Unbind(Action):
    thread: str
    binding: Name


async def fields_of(request: Request) -> dict[str, str]:
    if hasattr(request.state, "fields"):
        return dict(request.state.fields)
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise Refusal(413, "The body is over {limit:,} bytes; send a shorter text.", limit=MAX_BODY_BYTES)
    body = data.decode(errors="replace")
    # Browsers send a line break as CR LF, and a shell would take the CR for part of the command.
    request.state.fields = found = {name: value.replace("\r\n", "\n") for name, value in parse_qsl(body)}
    return found
