"""The queue in which Assignments wait for their turn on this worker. Senders take turns in it."""

import asyncio
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal


@dataclass(eq=False)
class Place:
    """One Assignment's place."""

    sender: str
    agent: str
    asked_at: datetime
    state: Literal["waiting", "running", "refused"] = "waiting"
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    def decide(self, state: Literal["running", "refused"]) -> None:
        self.state = state
        self.decided.set()


class FairQueue:
    """A free slot goes to the sender with the fewest running, and among those to the one served longest ago.

    A sender's turns go by when they were asked for. Nothing here suspends, so a cancellation cannot lose a slot.
    """

    def __init__(self, max_running: int, per_agent: Mapping[str, int | None], max_waiting: int) -> None:
        self._max_running, self._per_agent, self._max_waiting = max_running, per_agent, max_waiting
        self._lines: dict[str, list[Place]] = {}  # by sender, the next to be served first
        self._expected: dict[str, Sequence[datetime]] = {}
        self._by_sender: Counter[str] = Counter()
        self._by_agent: Counter[str] = Counter()

    @contextmanager
    def join(self, sender: str, agent: str, asked_at: datetime) -> Iterator[Place]:
        place = Place(sender, agent, asked_at)
        insort(self._lines.setdefault(sender, []), place, key=lambda it: it.asked_at)
        self._serve()
        if self._is_overfull():
            self._expected.clear()  # better out of order than refused beside a free slot
            self._serve()
            self._shed(sender)
        try:
            yield place
        finally:
            if place.state == "waiting":
                self._leave_line(place)
            elif place.state == "running":
                self._by_sender -= Counter([sender])  # which also forgets a sender with none left
                self._by_agent[agent] -= 1
                self._to_the_back(sender)
            self._serve()

    def expect(self, sender: str, asked_at: Sequence[datetime]) -> None:
        """The sender's requests that have yet to join. Later ones wait for them, unless there is room for all."""
        self._expected.pop(sender, None)
        if asked_at:
            self._expected[sender] = sorted(asked_at)
        self._serve()

    def number_of(self, place: Place) -> int:
        """From 1, if senders go on taking turns and no agent is at its own limit."""
        own = self._lines[place.sender]
        round_, ahead, passed = self._by_sender[place.sender] + own.index(place), own.index(place), False
        for sender, line in self._lines.items():
            passed |= line is own
            if line is not own:
                ahead += min(len(line), max(0, round_ - self._by_sender[sender] + (not passed)))
        return ahead + 1

    def has_waiting(self, sender: str) -> bool:
        return sender in self._lines

    def close(self) -> None:
        """No more turns start."""
        self._max_running = 0

    def _room(self, agent: str) -> int:
        room, own = self._max_running - self._by_agent.total(), self._per_agent.get(agent)
        return room if own is None else min(room, own - self._by_agent[agent])

    def _may_run(self, place: Place) -> bool:
        room, expected = self._room(place.agent), self._expected.get(place.sender)
        if expected and expected[0] < place.asked_at:
            return room >= len(expected) + len(self._lines[place.sender])
        return room > 0

    def _serve(self) -> None:
        while self._by_agent.total() < self._max_running:
            senders = sorted(self._lines, key=self._by_sender.__getitem__)
            place = next((p for sender in senders for p in self._lines[sender] if self._may_run(p)), None)
            if place is None:
                return
            self._leave_line(place)
            self._by_sender[place.sender] += 1
            self._by_agent[place.agent] += 1
            self._to_the_back(place.sender)
            place.decide("running")

    def _is_overfull(self) -> bool:
        return sum(map(len, self._lines.values())) > self._max_waiting

    def _shed(self, newcomer: str) -> None:
        """The longest line pays for a full queue, so that one sender's burst cannot shut others out."""
        if self._is_overfull():
            last = max(self._lines.get(newcomer, []), *self._lines.values(), key=len)[-1]
            self._leave_line(last)
            last.decide("refused")

    def _to_the_back(self, sender: str) -> None:
        if sender in self._lines:
            self._lines[sender] = self._lines.pop(sender)

    def _leave_line(self, place: Place) -> None:
        line = self._lines[place.sender]
        line.remove(place)
        if not line:
            del self._lines[place.sender]
