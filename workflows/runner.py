"""Runs a rules machine as a workflow: does its jobs, keeps its timers, and hands over to the next run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from temporalio import workflow

from schemas import calls
from schemas.base import State
from schemas.outbox import Effect, Job, SignalThread, SignalTicket
from schemas.signals import Recall, Stop
from workflows.rules.machine import Machine

MAX_HANDOVER_BYTES = 1_500_000  # Temporal refuses a payload over 2 MiB; a larger backlog is worked off first
DRAIN_PATIENCE = timedelta(seconds=2)
# Temporal refuses signals after 10,000, and ends a run at 51,200 events or 50 MiB. Better to cut off a long job.
OVERDUE_EVENTS = 9_000
OVERDUE_BYTES = 30 * 2**20

# These cannot be handed over and may take long, so a run does not begin to drain beside one.
_LONG = (calls.RunAssignment, calls.Assess, calls.CallSpawning, calls.PrepareBinding, calls.CleanTicket)


class _Running(NamedTuple):
    jobs: list[Job]  # more than one only for signals that go together
    task: asyncio.Task[Any]

    @property
    def job(self) -> Job:
        return self.jobs[0]


class _Armed(NamedTuple):
    at: datetime
    task: asyncio.Task[None]


def _stops(effect: Effect) -> bool:
    """A stop does not wait for a handover."""
    if isinstance(effect, SignalTicket | SignalThread):
        return isinstance(effect.signal, Stop | Recall)
    return isinstance(effect, calls.SettleAssignment) or (isinstance(effect, calls.Admit) and effect.urgent)


def _overdue() -> bool:
    info = workflow.info()
    return (
        info.get_current_history_length() > OVERDUE_EVENTS or info.get_current_history_size() > OVERDUE_BYTES
    )


class Runner:
    """Handlers only post mail. The loop in `run` is the one writer of the machine's state."""

    def __init__(
        self,
        machine: Machine,
        state: State,
        perform: Callable[[Sequence[Effect]], Awaitable[Any]],
        after_step: Callable[[], None],
        history_limit: Callable[[], int],
    ) -> None:
        self._machine, self._state, self._perform = machine, state, perform
        self._after_step, self._history_limit = after_step, history_limit
        self._mail: list[Callable[[], None]] = []
        self._running: dict[str, _Running] = {}
        self._cancelled_jobs: set[int] = set()
        self._armed: dict[str, _Armed] = {}
        self._jobs_done = 0
        self._drain_until: datetime | None = None
        self._drain_after = 0
        self._cancelled = False

    def post(self, signals: Sequence[object]) -> None:
        """One that could not be read leaves none. It still wakes the loop, since it lengthens the history."""

        def receive() -> None:
            for signal in signals:
                self._machine.receive(signal)

        self._mail.append(receive)

    async def run(self) -> None:
        while True:
            self._step()
            # Nothing is awaited between the step and these exits, so no acknowledged signal is left unread.
            if self._machine.finished and not self._running:
                if self._cancelled:
                    raise asyncio.CancelledError
                return
            draining = self._drain()
            # The next run begins such a job again, and an Assignment then counts as cut off.
            left = _LONG if _overdue() else ()
            if draining and all(isinstance(running.job.effect, left) for running in self._running.values()):
                workflow.continue_as_new(self._state)
            self._reconcile_jobs(start=not draining)
            self._reconcile_timers()
            try:
                await workflow.wait_condition(lambda: bool(self._mail))
            except asyncio.CancelledError:
                self._cancelled = True

    def _step(self) -> None:
        machine = self._machine
        machine.now = max(machine.now, workflow.now())
        while self._mail:
            self._mail.pop(0)()
        if self._cancelled:
            machine.cancel()  # at every step, since a later signal must not undo it
        machine.plan()
        while due := [name for name, timer in machine.timers().items() if timer.at <= machine.now]:
            machine.fire(due[0])
            machine.plan()
        self._after_step()

    # Jobs.

    def _reconcile_jobs(self, *, start: bool) -> None:
        outbox = self._machine.outbox
        for lane, running in self._running.items():
            head = outbox.head(lane)
            # A delivery may be retrying for hours. The ledger lets the next run take it up instead.
            handing_over = not start and isinstance(running.job.effect, calls.Deliver)
            if (
                head is None or head.id != running.job.id or handing_over
            ) and running.job.id not in self._cancelled_jobs:
                self._cancelled_jobs.add(running.job.id)
                running.task.cancel()
        for lane, jobs in outbox.lanes.items():
            if (start or any(_stops(job.effect) for job in jobs)) and lane not in self._running:
                self._start(lane, outbox.next_jobs(lane))

    def _start(self, lane: str, jobs: list[Job]) -> None:
        task = asyncio.ensure_future(self._perform([job.effect for job in jobs]))
        task.add_done_callback(lambda _: self._mail.append(lambda: self._finish(lane)))
        self._running[lane] = _Running(jobs, task)

    def _finish(self, lane: str) -> None:
        jobs, task = self._running.pop(lane)
        if jobs[0].id in self._cancelled_jobs:
            self._cancelled_jobs.remove(jobs[0].id)
            return
        for job in jobs:
            if self._machine.outbox.remove(lane, job):
                self._jobs_done += 1
                self._machine.done(job.effect, task.result())

    # Continuing as new.

    def _drain(self) -> bool:
        """Whether to start no more jobs, so that this run can hand over. It never holds them up for long."""
        now, info = self._machine.now, workflow.info()
        if self._drain_until is not None:
            if now < self._drain_until and not self._cancelled and self._fits():
                return True
            self._drain_until, self._drain_after = None, self._jobs_done + 10
            return False
        long = (
            info.get_current_history_length() >= self._history_limit() or info.is_continue_as_new_suggested()
        )
        busy = any(isinstance(running.job.effect, _LONG) for running in self._running.values())
        # A run whose jobs get nowhere must not hand them on for ever.
        earned = self._jobs_done > self._drain_after or not self._machine.outbox.lanes
        if ((long and earned and not busy) or (busy and _overdue())) and not self._cancelled and self._fits():
            self._drain_until = now + DRAIN_PATIENCE
        return self._drain_until is not None

    def _fits(self) -> bool:
        return len(self._state.model_dump_json(exclude_none=True).encode()) < MAX_HANDOVER_BYTES

    # Timers.

    def _reconcile_timers(self) -> None:
        wanted = {name: (timer.at, timer.summary) for name, timer in self._machine.timers().items()}
        if self._drain_until:
            wanted["drain"] = (self._drain_until, "Wait for jobs before continuing as new")
        for name, armed in list(self._armed.items()):
            # A deadline that moved later keeps its timer until that fires: an idle timer moves with every message.
            if (
                name not in wanted
                or wanted[name][0] < armed.at
                or (name == "ttl" and wanted[name][0] != armed.at)
            ):
                self._armed.pop(name).task.cancel()
        for name, (at, summary) in wanted.items():
            if name not in self._armed:
                self._armed[name] = _Armed(at, asyncio.create_task(self._sleep(name, at, summary)))

    async def _sleep(self, name: str, at: datetime, summary: str) -> None:
        await workflow.sleep(max(at - workflow.now(), timedelta(milliseconds=1)), summary=summary)

        def rang() -> None:
            if name in self._armed and self._armed[name].at == at:
                del self._armed[name]
            self._machine.now = max(self._machine.now, at)

        self._mail.append(rang)
