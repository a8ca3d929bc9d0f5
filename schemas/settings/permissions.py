"""`agents.<id>.permissions`."""

import shlex
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from schemas.permission import ActionKind
from schemas.settings.base import Section

MAX_RULES = 500

Stance = Literal["allow", "deny", "ask"]


def _rule(text: str) -> str:
    kind, colon, pattern = (part.strip() for part in text.partition(":"))
    if kind not in get_args(ActionKind) or (colon and not pattern):
        raise ValueError(
            f"{text!r} is not a rule; write one of {', '.join(get_args(ActionKind))}, "
            'alone or with a pattern, like "shell:pytest *"'
        )
    if kind == "shell":
        _one_command(pattern)
    return f"{kind}{colon}{pattern}"


def _one_command(pattern: str) -> None:
    words = shlex.shlex(pattern, punctuation_chars=";&|<>")
    try:
        compound = any(word[0] in words.punctuation_chars for word in words)
        shlex.split(pattern)
    except ValueError:
        raise ValueError(f"{pattern!r} has a quote or a backslash that is left open; close it") from None
    if compound:
        raise ValueError(f"{pattern!r} would match nothing; write a rule for each command in it")


Rules = Annotated[tuple[Annotated[str, AfterValidator(_rule)], ...], Field(max_length=MAX_RULES)]


class PermissionSettings(Section):
    """`permissions: ask` is short for `permissions: {default: ask}`."""

    default: Stance = "ask"
    """The answer where no rule matches; `ask` leaves it to a person."""
    allow: Rules = ()
    """What needs no question: `read`, `edit`, `shell`, `fetch` or `tool`, alone or as in `shell:pytest *`."""
    deny: Rules = ()
    """What is refused, whatever allows it."""
    wait_seconds: float = Field(300, ge=0, le=3600)
    """How long a turn waits for a person's answer. A later answer starts the next turn."""

    @property
    def stance(self) -> Stance:
        """Only `allow` lets an agent go ahead without asking Threadwork."""
        return "ask" if self.deny else self.default
