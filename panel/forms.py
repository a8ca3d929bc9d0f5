"""What the panel's forms send, and how a request is turned down."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import AfterValidator, BaseModel, Field

from schemas.trigger import MAX_ARGUMENT_CHARS, MAX_TEXT_CHARS

MAX_BODY_BYTES = 12 * MAX_TEXT_CHARS + 4096  # a form can spell one character in twelve bytes
KEY_PATTERN = r"^[A-Za-z0-9_-]{8,64}$"


class Refusal(Exception):
    """`sentence` is a key of `panel.chinese`; `detail` is shown as it is."""

    def __init__(self, status: int, sentence: str, detail: str = "") -> None:
        self.status, self.sentence, self.detail = status, sentence, detail


def _said(text: str) -> str:
    if not text.replace("\0", "").strip():
        raise ValueError("it is blank")
    return text


Name = Annotated[str, Field(max_length=MAX_ARGUMENT_CHARS, pattern=r"^[^\x00]*$")]
Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS), AfterValidator(_said)]


class Action(BaseModel):
    key: Annotated[str, Field(pattern=KEY_PATTERN)]  # made with the form, so a double click acts once


class Spawn(Action):
    text: Text
    agent: Name = ""


class Answer(Action):
    text: Text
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
            detail = f"The body is over {MAX_BODY_BYTES:,} bytes; send a shorter text."
            raise Refusal(413, "A value cannot be used. Correct it, and try again.", detail)
    body = data.decode(errors="replace")
    # Browsers send a line break as CR LF, and a shell would take the CR for part of the command.
    request.state.fields = found = {name: value.replace("\r\n", "\n") for name, value in parse_qsl(body)}
    return found
