"""The outbox: what a workflow's rules have decided to do and has not been done yet."""

from itertools import takewhile
from typing import Annotated, Literal

from pydantic import Field

from schemas import calls
from schemas.base import State, Value
from schemas.ids import ThreadKey
from schemas.signals import ThreadSignal, TicketSignal
from schemas.ticket import Ticket

MAX_SIGNALS_AT_ONCE = 10  # times 50 Tickets and 5 kB: one workflow task may send 4 MiB


class SignalThread(Value):
    type: Literal["signal_thread"] = "signal_thread"
    thread: ThreadKey
    signal: ThreadSignal


class SignalTicket(Value):
    """Its result is False if the Ticket is gone for good."""

    type: Literal["signal_ticket"] = "signal_ticket"
    ticket_id: str
    signal: TicketSignal


class StartTicket(Value):
    type: Literal["start_ticket"] = "start_ticket"
    ticket: Ticket


Call = (
    calls.Admit
    | calls.Assess
    | calls.CallEnded
    | calls.CallSpawned
    | calls.CallSpawning
    | calls.CheckMandate
    | calls.CheckRevivable
    | calls.CleanTicket
    | calls.Deliver
    | calls.Forward
    | calls.LoadThread
    | calls.LoadTicket
    | calls.PrepareBinding
    | calls.RecordThread
    | calls.RecordTicket
    | calls.RunAssignment
    | calls.SettleAssignment
)
Effect = Annotated[SignalThread | SignalTicket | StartTicket | Call, Field(discriminator="type")]


class Failed(Value):
    """The result of an activity that has run out of attempts."""

    error: str
    unclaimed: bool = False  # no worker took it up in time


class Job(Value):
    id: int
    effect: Effect


def _signal_kind(job: Job) -> str | None:
    """A lane's signals all go to one workflow."""
    return job.effect.signal.type if isinstance(job.effect, SignalThread | SignalTicket) else None


class Outbox(State):
    """Each lane does its jobs in order, one at a time. Removing a job that has begun cancels it."""

    lanes: dict[str, list[Job]] = Field(default_factory=dict)
    jobs: int = 0

    def add(self, lane: str, effect: Effect, *, urgent: bool = False) -> None:
        """An urgent job overtakes all but the one that may have begun."""
        self.jobs += 1
        queue = self.lanes.setdefault(lane, [])
        queue.insert(1 if urgent else len(queue), Job(id=self.jobs, effect=effect))

    def head(self, lane: str) -> Job | None:
        return self.lanes[lane][0] if lane in self.lanes else None

    def next_jobs(self, lane: str) -> list[Job]:
        """The head, and if that is a signal, those of its kind that follow it: a backlog takes few round trips."""
        first, *rest = self.lanes[lane][:MAX_SIGNALS_AT_ONCE]
        kind = _signal_kind(first)
        return [first, *takewhile(lambda job: kind and _signal_kind(job) == kind, rest)]

    def remove(self, lane: str, job: Job) -> bool:
        """False if it is no longer there."""
        queue = self.lanes.get(lane, [])
        index = next((index for index, other in enumerate(queue) if other.id == job.id), None)
        if index is not None:
            del queue[index]
            if not queue:
                del self.lanes[lane]
        return index is not None

    def clear(self, lane: str) -> list[Effect]:
        return [job.effect for job in self.lanes.pop(lane, [])]

    def busy(self, prefix: str) -> bool:
        return any(lane.startswith(prefix) for lane in self.lanes)
