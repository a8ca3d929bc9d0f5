"""What each tool takes. A field's docstring is what the agent reads about it."""

from typing import Annotated

from pydantic import Field

from schemas.ports import Arguments
from schemas.report import MAX_CHOICES, ReportKind
from schemas.trigger import MAX_TEXT_CHARS, Mode

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]


class ReportArguments(Arguments):
    kind: ReportKind
    """progress: still working. waiting: idle until the next message. ready: done. blocked: a person must act.
    failed: it cannot be done. dropped: there was nothing to do, and nothing is posted."""
    text: Text = ""
    """What people are told. Without it, your final message is posted."""


class AskArguments(Arguments):
    question: Annotated[str, Field(min_length=1, max_length=1000)]
    choices: Annotated[
        tuple[Annotated[str, Field(min_length=1, max_length=80)], ...], Field(max_length=MAX_CHOICES)
    ] = ()
    """Offered as buttons. A person may still answer in their own words."""


class SpawnArguments(Arguments):
    task: Annotated[Text, Field(min_length=1)]
    """All that the child is told."""
    label: Annotated[str | None, Field(max_length=80)] = None
    agent_id: Annotated[str | None, Field(max_length=64)] = None
    """By default, the same agent as you."""
    thread: bool = False
    """Give it a thread in which people can talk to it."""
    mode: Mode | None = None
    """run: one task. session: lasting, which needs `thread` and is the default with it."""
    run_timeout_seconds: Annotated[float | None, Field(ge=0, le=7 * 86_400)] = None


class HandBackArguments(Arguments):
    input_id: str
    """The id of a person's message in this turn."""


class ThreadArguments(Arguments):
    thread: Annotated[str, Field(max_length=300)]
    """A Thread's key, as `kind:account:id`."""


class ReadArguments(Arguments):
    thread: Annotated[str | None, Field(max_length=300)] = None
    """By default, where this turn is answered."""
    limit: Annotated[int, Field(ge=1, le=100)] = 30
    """With a low one, long messages are cut less."""
    before: Annotated[str | None, Field(max_length=400)] = None
    """To page back: the `before` of the last result, or a time such as 2026-01-31T09:00:00Z."""
    channel: bool = False
    """Read the top level of the channel that the Thread is in."""


class FileArguments(Arguments):
    path: str
    """Inside your working directory."""
    text: Annotated[str, Field(max_length=1000)] = ""
