"""What the API takes and gives. The command line imports this, so it stays light."""

from collections.abc import Mapping
from typing import Annotated, Any
from uuid import uuid4

from pydantic import AfterValidator, ConfigDict, Field

from schemas.base import Value, headline
from schemas.settings.http import HttpSettings
from schemas.trigger import MAX_TEXT_CHARS

API_PREFIX = "/v1"
MAX_NAME_CHARS = 128
MAX_WAIT_SECONDS = 60
MAX_LISTED_TICKETS = 1_000
MAX_BODY_BYTES = 12 * MAX_TEXT_CHARS + 4096  # JSON can spell one character in twelve bytes

_LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def base_url(settings: HttpSettings) -> str:
    """Where a client on this machine finds the gateway."""
    host = _LOOPBACK.get(settings.host, settings.host)
    return f"http://[{host}]:{settings.port}" if ":" in host else f"http://{host}:{settings.port}"


def new_id() -> str:
    return uuid4().hex


def _not_blank(text: str) -> str:
    if not text.replace("\0", "").strip():
        raise ValueError("it is blank")
    return text


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("it has a line break or another control character")
    return name


Name = Annotated[
    str, Field(max_length=MAX_NAME_CHARS), AfterValidator(_not_blank), AfterValidator(_printable)
]


class Submission(Value):
    # FastAPI warns about a body whose model is built late.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=False)

    id: Name | None = None
    """An idempotency key: the same id runs once, and always has the same reply."""


class Message(Submission):
    text: Annotated[str, Field(max_length=MAX_TEXT_CHARS), AfterValidator(_not_blank)]
    """A request, a follow-up or a typed command."""
    thread: Name | None = None
    """Messages with the same name share a Thread. By default the message starts its own."""


class Accepted(Value):
    """Temporal has the Trigger."""

    id: str
    trigger_id: str
    thread: str


class Problem(Value):
    """The body of every error."""

    detail: str


def explain(problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a sentence."""
    field = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "body")
    return f"Cannot use {headline(field)!r}: {problem['msg'].removeprefix('Value error, ')}."
