"""How a turn stands, and the words in which its status message says so."""

import asyncio
import time
from collections.abc import Callable
from datetime import timedelta

from schemas.base import headline
from schemas.masking import Masker
from schemas.phrase import Phrase, say
from schemas.pull_request import PullBranch
from schemas.step_words import phrase_of, plan_phrase
from schemas.transcriber import Transcriber
from workflows.rules.commands import format_duration

MAX_PROGRESS_CHARS = 300


class Progress:
    """Only the latest word counts, so there is no queue."""

    def __init__(self, mask: Masker, where: Callable[[PullBranch | None], Phrase | None]) -> None:
        self._mask, self._where = mask, where
        self.transcript = Transcriber(mask, self._stepped)
        self.changed = asyncio.Event()
        self.urgent = asyncio.Event()  # show it now, however young the turn is
        self.pull: PullBranch | None = None
        self.waiting = 0  # people's messages that the agent has not been given
        self._place: Callable[[], int | None] = lambda: None
        self._text = ""
        self._stage: Phrase | None = None
        self._since = time.monotonic()

    @property
    def place(self) -> int | None:
        """In the queue for a free slot."""
        return self._place()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._since

    def queued(self, place: Callable[[], int | None]) -> None:
        self._place = place
        self._show_now()

    def started(self) -> None:
        self._since = time.monotonic()
        self.changed.set()

    def set(self, words: Phrase | str) -> None:
        """The agent's own words stay. Threadwork's name a stage, which the next step ends."""
        if isinstance(words, str):
            self._text = headline(self._mask(words), MAX_PROGRESS_CHARS)
        else:
            self._stage = words
        self.changed.set()

    def set_pull(self, pull: PullBranch) -> None:
        self.pull = pull
        self.changed.set()

    def set_waiting(self, count: int) -> None:
        if count != self.waiting:
            self.waiting = count
            self._show_now()

    def lines(self, label: str | None) -> list[Phrase]:
        if place := self.place:
            return [say("queued_at", place=place)]
        time_so_far = format_duration(timedelta(seconds=self.seconds))
        plan = self.transcript.plan
        lines = [
            say("working_for", agent=label, time=time_so_far)
            if label
            else say("working_unnamed", time=time_so_far),
            self._where(self.pull),
            self._text and say("step_note", text=self._text),
            plan and plan_phrase(plan),
            *(phrase_of(step) for _, step in sorted(self.transcript.recent.items())),
            self._stage,
            self.waiting and say("messages_waiting", count=self.waiting),
        ]
        return [line for line in lines if isinstance(line, Phrase)]

    def _show_now(self) -> None:
        self.urgent.set()
        self.changed.set()

    def _stepped(self) -> None:
        self._stage = None
        self.changed.set()
