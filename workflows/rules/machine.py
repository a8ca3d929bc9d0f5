"""What the Thread's and the Ticket's rules look like to the workflow that runs them.

Rules never wait and never do I/O. They change their own state and put jobs in its outbox; the workflow does
the jobs and reports each result. So the same rules run under Temporal and in a simulation.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from schemas.jobs import Effect
from schemas.outbox import Outbox

M = TypeVar("M")
R = TypeVar("R")
T = TypeVar("T")


class Timer(NamedTuple):
    at: datetime
    summary: str
    # The Temporal UI shows its real deadline. Any other is not set again when it moves later, which saves events.
    exact: bool = False


class Machine(Protocol):
    now: datetime  # set by the caller before each of the steps below

    @property
    def outbox(self) -> Outbox: ...

    @property
    def finished(self) -> bool: ...

    def begin(self, rules_version: int) -> None:
        """A run starts, on a new state or on one that was handed over."""

    def receive(self, signal: Any) -> None: ...

    def done(self, effect: Effect[Any], result: Any) -> None:
        """A job has finished, and has left the outbox."""

    def fire(self, timer: str) -> None:
        """One of `timers()` is due. Afterwards it must be gone, or later."""

    def cancel(self) -> None:
        """Someone cancelled the workflow in Temporal."""

    def plan(self) -> None:
        """Decide what follows, once everything that has arrived is applied."""

    def timers(self) -> dict[str, Timer]: ...


class ResultRules(Generic[M]):
    """Which rule takes each job's result. mypy checks the rule against the job's declared result type."""

    def __init__(self) -> None:
        self._rules: dict[type, Callable[[M, Any, Any], None]] = {}

    def on(self, job: type[Effect[R]], rule: Callable[[M, Any, R], None]) -> Self:
        self._rules[job] = rule
        return self

    def apply(self, machine: M, effect: Effect[Any], result: object) -> None:
        if rule := self._rules.get(type(effect)):
            rule(machine, effect, result)


def remember(items: list[T], item: T, limit: int) -> None:
    """Append, forgetting the oldest past the limit."""
    items.append(item)
    del items[:-limit]
