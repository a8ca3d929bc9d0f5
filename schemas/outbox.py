"""The outbox: what a workflow's rules have decided to do and has not been done yet."""

from functools import reduce
from itertools import takewhile
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

import schemas.calls  # noqa: F401  (it declares the other effects)
from schemas.base import State, Value
from schemas.ids import ThreadKey
from schemas.jobs import EFFECTS, Effect
from schemas.signals import Recall, Stop, ThreadSignal, TicketSignal
from schemas.ticket import Ticket

MAX_SIGNALS_AT_ONCE = 10  # times 50 Tickets and 5 kB: one workflow task may send 4 MiB


class SignalThread(Effect[None]):
    type: Literal["signal_thread"] = "signal_thread"
    thread: ThreadKey
    signal: ThreadSignal
    # It does no harm if its workflow task is then undone, so it need not wait for that task to be saved.
    early: bool = False

    @property
    def is_stop(self) -> bool:
        return isinstance(self.signal, Recall)

    @property
    def batch_key(self) -> str | None:
        return None if self.early else self.signal.type  # a lane's signals all go to one workflow


class SignalTicket(Effect[bool]):
    """Its result is False if the Ticket is gone for good."""

    type: Literal["signal_ticket"] = "signal_ticket"
    ticket_id: str
    signal: TicketSignal

    @property
    def is_stop(self) -> bool:
        return isinstance(self.signal, Stop)

    @property
    def batch_key(self) -> str:
        return self.signal.type


class StartTicket(Effect[None]):
    type: Literal["start_ticket"] = "start_ticket"
    ticket: Ticket


if TYPE_CHECKING:
    AnyEffect = Effect[Any]
else:
    AnyEffect = Annotated[reduce(or_, EFFECTS.values()), Field(discriminator="type")]


class Job(Value):
    id: int
    effect: AnyEffect


class Outbox(State):
    """Each lane does its jobs in order, one at a time. Removing a job that has begun cancels it."""

    lanes: dict[str, list[Job]] = Field(default_factory=dict)
    jobs: int = 0

    def add(self, lane: str, effect: Effect[Any], *, urgent: bool = False) -> None:
        """An urgent job overtakes all but the one that may have begun."""
        self.jobs += 1
        queue = self.lanes.setdefault(lane, [])
        queue.insert(1 if urgent else len(queue), Job(id=self.jobs, effect=effect))

    def head(self, lane: str) -> Job | None:
        return self.lanes[lane][0] if lane in self.lanes else None

    def next_jobs(self, lane: str) -> list[Job]:
        """The head and the rest of its batch, so that a backlog takes few round trips."""
        first, *rest = self.lanes[lane][:MAX_SIGNALS_AT_ONCE]
        batch = first.effect.batch_key
        return [first, *takewhile(lambda job: batch and job.effect.batch_key == batch, rest)]

    def remove(self, lane: str, job: Job) -> bool:
        """False if it is no longer there."""
        queue = self.lanes.get(lane, [])
        index = next((index for index, other in enumerate(queue) if other.id == job.id), None)
        if index is not None:
            del queue[index]
            if not queue:
                del self.lanes[lane]
        return index is not None

    def clear(self, lane: str) -> list[Effect[Any]]:
        return [job.effect for job in self.lanes.pop(lane, [])]

    def busy(self, prefix: str) -> bool:
        return any(lane.startswith(prefix) for lane in self.lanes)
