"""What an agent said and did in one turn."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import Literal, NamedTuple

from schemas.base import Value
from schemas.phrase import Phrase

Stream = Literal["said", "stdout", "stderr"]
Verb = Literal["run", "read", "edit", "delete", "move", "search", "fetch", "use"]
CallState = Literal["running", "ok", "failed"]
Ending = Literal["finished", "cut_off", "never_ran"]

STREAMS: tuple[Stream, ...] = ("said", "stdout", "stderr")


class PlanItem(Value):
    text: str
    state: Literal["pending", "in_progress", "completed"] = "pending"


class Step(Value):
    """A later one with the same number adds to a stream's text, or takes the place of a call or a plan."""

    number: int
    at: datetime
    kind: Stream | Literal["plan", "call", "note", "gap"]  # gap: the middle of a long turn was here
    text: str = ""  # of a call: its command, its path or its tool's name
    verb: Verb | None = None
    state: CallState | None = None
    output: str = ""
    plan: tuple[PlanItem, ...] = ()
    phrase: Phrase | None = None  # a note's, whose `text` is its English


class Position(NamedTuple):
    """Of an Entry among its Ticket's."""

    turn: int = 0
    entry: int = 0

    @classmethod
    def parse(cls, text: str) -> "Position":
        return cls(*map(int, text.split(".")))

    def __str__(self) -> str:
        return f"{self.turn}.{self.entry}"


class Entry(Value):
    """A step, or a piece of one, as it was written."""

    turn: int
    index: int  # from 1 in each turn
    step: Step

    @property
    def position(self) -> Position:
        return Position(self.turn, self.index)


class TurnHeading(Value):
    turn: int
    agent: str
    started_at: datetime
    ended_at: datetime | None = None
    ending: Ending | None = None


class TranscriptPage(Value):
    """What follows a Position."""

    ticket_id: str
    turns: tuple[TurnHeading, ...]  # from the Position's to the last entry's, or to the latest
    entries: tuple[Entry, ...]
    next: str  # the Position to ask for next
    more: bool  # further entries are there already
    live: bool  # a turn is running, or is about to


def whole_steps(entries: Iterable[Entry]) -> list[Step]:
    """One turn's, each put together from its pieces."""
    ordered = sorted((entry.step for entry in entries), key=lambda step: step.number)
    steps = []
    for _, group in groupby(ordered, key=lambda step: (step.number, step.kind)):
        pieces = list(group)
        text = "".join(it.text for it in pieces) if pieces[0].kind in STREAMS else pieces[-1].text
        steps.append(pieces[-1].model_copy(update={"text": text, "at": pieces[0].at}))
    return steps
