"""What the panel's forms send, and how a request is turned down."""

import hashlib
import re
from typing import Annotated, NamedTuple, Self
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from schemas.ids import digest
from schemas.trigger import MAX_ARGUMENT_CHARS, MAX_TEXT_CHARS

MAX_BODY_BYTES = 12 * MAX_TEXT_CHARS + 4096  # a form can spell one character in twelve bytes
MAX_FILES = 10
MAX_FILE_BYTES = 25 * 2**20  # together; they pass through the store, which every host can read
KEY_PATTERN = r"^[A-Za-z0-9_-]{8,64}$"

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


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
    files: tuple[str, ...] = ()  # their digests

    @model_validator(mode="after")
    def _keyed_by_its_words(self) -> Self:
        """A browser's Back button can bring a form back with its key, and other words are no repeat."""
        self.key = digest(self.model_dump_json(exclude_defaults=True), length=24)
        return self


class Spawn(Typed):
    agent: Name = ""
    repo: Name = ""
    model: Name = ""
    after: Name = ""  # a Ticket that can go on no more, which the new one is told of


class Answer(Typed):
    question: Name  # the digest of the Attention that was on the page


class Unbind(Action):
    thread: str
    binding: Name


class Dismiss(BaseModel):
    failures: dict[Name, AwareDatetime] = {}  # by the id of a Ticket or a write, the time that was shown
    up_to: AwareDatetime | None = None  # every failed Ticket's until then

    @classmethod
    def of(cls, fields: dict[str, str]) -> Self:
        chosen = {name.removeprefix("of:"): at for name, at in fields.items() if name.startswith("of:")}
        return cls.model_validate({"failures": chosen, "up_to": fields.get("up_to")})


class Upload(NamedTuple):
    name: str
    content: bytes

    @property
    def digest(self) -> str:
        return digest(self.name, hashlib.sha256(self.content).hexdigest())


async def read_uploads(request: Request) -> None:
    """Only for a request that is signed in, since it may be large. `fields_of` then gives its other fields."""
    request.state.uploads = uploads = list[Upload]()
    if not request.headers.get("content-type", "").startswith("multipart/"):
        return
    too_much = Refusal(
        413,
        "Attach at most {count} files, of {size} MiB together.",
        count=MAX_FILES,
        size=MAX_FILE_BYTES >> 20,
    )
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_FILE_BYTES + MAX_BODY_BYTES:
        raise too_much
    try:
        async with request.form(max_part_size=MAX_BODY_BYTES) as form:
            request.state.fields = {name: _lines(it) for name, it in form.items() if isinstance(it, str)}
            files = [it for _, it in form.multi_items() if isinstance(it, UploadFile) and it.filename]
            if len(files) > MAX_FILES or sum(it.size or 0 for it in files) > MAX_FILE_BYTES:
                raise too_much
            uploads += [Upload(it.filename or "", await it.read()) for it in files]
    except HTTPException as error:
        raise Refusal(400, "The form could not be read.", error.detail) from None


def own_path(fields: dict[str, str]) -> str:
    """Where a form asks to go next, if that is on this site."""
    return fields["next"] if _OWN_PATH.fullmatch(fields.get("next", "")) else "/"


def _lines(value: str) -> str:
    """Browsers send a line break as CR LF, and a shell would take the CR for part of the command."""
    return value.replace("\r\n", "\n")


async def fields_of(request: Request) -> dict[str, str]:
    if hasattr(request.state, "fields"):
        return dict(request.state.fields)
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise Refusal(413, "The body is over {limit:,} bytes; send a shorter text.", limit=MAX_BODY_BYTES)
    body = data.decode(errors="replace")
    request.state.fields = found = {name: _lines(value) for name, value in parse_qsl(body)}
    return found
