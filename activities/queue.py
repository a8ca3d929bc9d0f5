"""The queue in which Assignments wait for their turn on this worker. Senders take turns in it."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal


@dataclass(eq=False)
class Place:
    """One Assignment's place."""

    sender: str
    agent: str
    state: Literal["waiting", "running", "refused"] = "waiting"
    decided: asyncio.Event = field(default_factory=asyncio.Event)

    def decide(self, state: Literal["running", "refused"]) -> None:
        self.state = state
        self.decided.set()


class FairQueue:
    """A free slot goes to the sender with the fewest running, and among those to the one served longest ago.

    Nothing here suspends, so a cancellation cannot lose a slot.
    """

    def __init__(self, max_running: int, per_agent: Mapping[str, int | None], max_waiting: int) -> None:
        self._max_running, self._per_agent, self._max_waiting = max_running, per_agent, max_waiting
        self._lines: dict[str, list[Place]] = {}  # by sender, the next to be served first
        self._by_sender: Counter[str] = Counter()
        self._by_agent: Counter[str] = Counter()

    @contextmanager
    def join(self, sender: str, agent: str) -> Iterator[Place]:
        place = Place(sender, agent)
        if self._has_room(agent):  # then whoever waits is waiting for another agent
            self._run(place)
        else:
            self._lines.setdefault(sender, []).append(place)
            self._shed(sender)
        try:
            yield place
        finally:
            if place.state == "waiting":
                self._leave_line(place)
            elif place.state == "running":
                self._pass_on(place)

    def _has_room(self, agent: str) -> bool:
        own = self._per_agent.get(agent)
        return self._by_agent.total() < self._max_running and (own is None or self._by_agent[agent] < own)

    def _run(self, place: Place) -> None:
        self._by_sender[place.sender] += 1
        self._by_agent[place.agent] += 1
        self._to_the_back(place.sender)
        place.decide("running")

    def _shed(self, newcomer: str) -> None:
        """The longest line pays for a full queue, so that one sender's burst cannot shut others out."""
        if sum(map(len, self._lines.values())) > self._max_waiting:
            last = max(self._lines[newcomer], *self._lines.values(), key=len)[-1]
            self._leave_line(last)
            last.decide("refused")

    def _pass_on(self, done: Place) -> None:
        self._by_sender -= Counter([done.sender])  # which also forgets a sender with none left
        self._by_agent[done.agent] -= 1
        self._to_the_back(done.sender)
        for sender in sorted(self._lines, key=self._by_sender.__getitem__):
            if place := next((p for p in self._lines[sender] if self._has_room(p.agent)), None):
                self._leave_line(place)
                self._run(place)
                return

    def _to_the_back(self, sender: str) -> None:
        if sender in self._lines:
            self._lines[sender] = self._lines.pop(sender)

    def _leave_line(self, place: Place) -> None:
        line = self._lines[place.sender]
        line.remove(place)
        if not line:
            del self._lines[place.sender]
