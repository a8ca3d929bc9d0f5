"""What the Thread's and the Ticket's rules look like to the workflow that runs them.

Rules never wait and never do I/O. They change their own state and put jobs in its outbox; the workflow does
the jobs and reports each result. So the same rules run under Temporal and in a simulation.
"""

from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

from schemas.outbox import Effect, Outbox

T = TypeVar("T")


class Timer(NamedTuple):
    at: datetime
    summary: str


class Machine(Protocol):
    now: datetime  # set by the caller before each of the steps below

    @property
    def outbox(self) -> Outbox: ...

    @property
    def finished(self) -> bool: ...

    def receive(self, signal: Any) -> None: ...

    def done(self, effect: Effect, result: Any) -> None:
        """A job has finished, and has left the outbox."""

    def fire(self, timer: str) -> None:
        """One of `timers()` is due. Afterwards it must be gone, or later."""

    def cancel(self) -> None:
        """Someone cancelled the workflow in Temporal."""

    def plan(self) -> None:
        """Decide what follows, once everything that has arrived is applied."""

    def timers(self) -> dict[str, Timer]: ...


def remember(items: list[T], item: T, limit: int) -> None:
    """Append, forgetting the oldest past the limit."""
    items.append(item)
    del items[:-limit]
