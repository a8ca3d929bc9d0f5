"""A `builtin` agent's tool calls, as steps of the transcript."""

from collections.abc import Mapping
from typing import Any

from executors.builtin.shell import SUCCEEDED
from schemas.transcriber import Transcriber
from schemas.transcript import Verb

_VERBS: dict[str, tuple[Verb, str]] = {
    "shell": ("run", "command"),
    "read": ("read", "path"),
    "list": ("read", "path"),
    "write": ("edit", "path"),
    "edit": ("edit", "path"),
}


def transcribe(transcript: Transcriber, name: str, arguments: Mapping[str, Any], result: str | None) -> None:
    """With no result, it has only begun. Calls are made one at a time."""
    if name == "plan":
        return
    verb, subject = _VERBS.get(name, ("use", ""))
    text = str(arguments.get(subject, ".")) if subject else name
    if result is None:
        transcript.call(name, verb, text, "running")
        return
    ok = result.endswith(SUCCEEDED) if verb == "run" else not result.startswith(("Error: ", "[Not run"))
    output = "" if ok and verb in ("read", "edit") else result.removesuffix(SUCCEEDED)
    transcript.call(name, verb, text, "ok" if ok else "failed", output)
