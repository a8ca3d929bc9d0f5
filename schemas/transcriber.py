"""Takes down a turn as it runs. Nothing here waits, so a slow store cannot slow an agent."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from schemas.base import clip, scrub, utcnow
from schemas.masking import Masker, StreamMasker
from schemas.phrase import Phrase
from schemas.phrases.render import render
from schemas.transcript import CallState, PlanItem, Step, Stream, Verb

MAX_CHARS = 1_000_000  # of one turn: half from its start, and half from its end
ENTRY_CHARS = 50  # what an entry counts for, beside its text
MAX_PIECE_CHARS = 4_000  # of a stream's entry, and of a call's command and its output
MAX_PLAN_ITEMS = 50
MAX_PLAN_ITEM_CHARS = 200
MAX_OPEN_CALLS = 200  # past this, more news of the oldest is a step of its own
RECENT_STEPS = 4


class Unsaved(NamedTuple):
    steps: list[tuple[int, Step]]  # by index
    dropped: range  # the indexes that have made room


@dataclass
class _Flow:
    masker: StreamMasker
    number: int = 0  # of the step that it last wrote to


class Transcriber:
    def __init__(self, mask: Masker, changed: Callable[[], None] = lambda: None) -> None:
        self._mask, self._changed = mask, changed
        self.plan: tuple[PlanItem, ...] = ()
        self.recent: dict[int, Step] = {}  # the last few calls and notes, by number
        self._numbers, self._plan_number = 0, -1
        self._flows: dict[Stream, _Flow] = {}
        self._calls: dict[str, Step] = {}  # those under way
        self._piece: _Piece | None = None
        self._kept = _Kept()

    def write(self, stream: Stream, text: str) -> None:
        """More of what the agent says or prints. It may be cut anywhere, even in a secret."""
        flow = self._flows.setdefault(stream, _Flow(StreamMasker(self._mask)))
        if text := flow.masker.feed(scrub(text)):
            if not flow.number or flow.number != self._numbers:
                flow.number = self._next_number()
            self._add_text(stream, flow.number, text)

    def call(self, key: str, verb: Verb, subject: str, state: CallState, output: str = "") -> None:
        """A tool call, told again under the same `key` whenever more is known of it."""
        before = self._calls.pop(key, None)
        told = {"verb": verb, "text": self._clean(subject), "state": state, "output": self._clean(output)}
        step = before.model_copy(update=told) if before else self._step("call", **told)
        if state == "running":
            self._calls[key] = step
            if len(self._calls) > MAX_OPEN_CALLS:
                del self._calls[next(iter(self._calls))]
        if step != before:
            self._add(step)

    def set_plan(self, items: Sequence[PlanItem]) -> None:
        plan = tuple(
            PlanItem(text=clip(self._clean(item.text), MAX_PLAN_ITEM_CHARS), state=item.state)
            for item in items[:MAX_PLAN_ITEMS]
        )
        if plan != self.plan:
            self.plan = plan
            step = self._step("plan", plan=plan)
            if self._plan_number == step.number - 1:  # an agent may write it item by item
                step, self._numbers = step.model_copy(update={"number": self._plan_number}), self._plan_number
            self._plan_number = step.number
            self._add(step)

    def note(self, words: Phrase | str) -> None:
        """Something that happened to the turn, such as a refusal."""
        if isinstance(words, str):
            self._add(self._step("note", text=self._clean(words)))
            return
        phrase = Phrase(key=words.key, params={name: self._clean(it) for name, it in words.params.items()})
        self._add(self._step("note", text=render(phrase), phrase=phrase))

    def close(self) -> None:
        """The streams have ended."""
        for stream, flow in self._flows.items():
            if text := flow.masker.end():
                self._add_text(stream, flow.number or self._next_number(), text)

    def unsaved(self) -> Unsaved:
        self._end_piece()
        return self._kept.unsaved()

    def saved(self, batch: Unsaved) -> None:
        self._kept.saved(batch)

    def _clean(self, text: str) -> str:
        return self._mask.abridged(self._mask(scrub(text)), MAX_PIECE_CHARS)

    def _next_number(self) -> int:
        self._numbers += 1
        return self._numbers

    def _step(self, kind: str, **fields: Any) -> Step:
        if (flow := self._flows.get("said")) and (text := flow.masker.pause()):  # its sentence is over
            flow.number = flow.number if flow.number == self._numbers > 0 else self._next_number()
            self._add_text("said", flow.number, text)
        return Step.model_validate({"number": self._next_number(), "at": utcnow(), "kind": kind, **fields})

    def _add(self, step: Step) -> None:
        self._end_piece()
        self._kept.add(step)
        if step.kind != "plan":
            self.recent[step.number] = step
            if len(self.recent) > RECENT_STEPS:
                del self.recent[min(self.recent)]
        self._changed()

    def _add_text(self, stream: Stream, number: int, text: str) -> None:
        for start in range(0, len(text), MAX_PIECE_CHARS):
            part = text[start : start + MAX_PIECE_CHARS]
            piece = self._piece
            if piece and piece.number == number and len(piece.text) + len(part) <= MAX_PIECE_CHARS:
                piece.text += part
            else:
                self._end_piece()
                self._piece = _Piece(stream, number, utcnow(), part)
        self._changed()

    def _end_piece(self) -> None:
        if piece := self._piece:
            self._piece = None
            self._kept.add(Step(number=piece.number, at=piece.at, kind=piece.stream, text=piece.text))


@dataclass
class _Piece:
    """Chunks of a few letters each, which are to be one entry."""

    stream: Stream
    number: int
    at: datetime
    text: str


class _Kept:
    """Which entries fit. It holds only those that the store lacks, and so never more than MAX_CHARS."""

    def __init__(self) -> None:
        self._unsaved: dict[int, Step] = {}
        self._count = self._start_chars = self._end_chars = 0
        self._end_sizes: deque[int] = deque()
        self._dropped = range(1, 1)  # since the last save

    def add(self, step: Step) -> None:
        self._count += 1
        self._unsaved[self._count] = step
        size = ENTRY_CHARS + len(step.text) + len(step.output) + sum(len(item.text) for item in step.plan)
        if not self._end_sizes and self._start_chars + size <= MAX_CHARS // 2:
            self._start_chars += size
            self._dropped = range(self._count + 1, self._count + 1)
            return
        self._end_sizes.append(size)
        self._end_chars += size
        while self._end_chars > MAX_CHARS // 2:
            self._end_chars -= self._end_sizes.popleft()
            self._unsaved.pop(self._dropped.stop, None)
            self._dropped = range(self._dropped.start, self._dropped.stop + 1)

    def unsaved(self) -> Unsaved:
        return Unsaved(list(self._unsaved.items()), self._dropped)

    def saved(self, batch: Unsaved) -> None:
        for index, _ in batch.steps:
            self._unsaved.pop(index, None)
        if batch.dropped:
            self._dropped = range(batch.dropped.stop, self._dropped.stop)
