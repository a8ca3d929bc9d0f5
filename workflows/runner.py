"""Runs a rules machine as a workflow: does its jobs, keeps its timers, and hands over to the next run."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from temporalio import workflow

from schemas.fingerprint import stable_json
from schemas.jobs import Effect
from schemas.outbox import Job
from schemas.runs import Run
from schemas.versions import SECOND_RULES
from workflows.rules.machine import Machine, Timer
from workflows.versions import RulesVersion

MAX_HANDOVER_BYTES = 1_500_000  # Temporal refuses a payload over 2 MiB; a larger backlog is worked off first
DRAIN_PATIENCE = timedelta(seconds=2)
FAR_TIMER = timedelta(hours=1)  # is left armed through a turn, which would otherwise wait for its cancelling
JOBS_BETWEEN_DRAINS = 10  # after one that ran out of patience
# Temporal refuses signals after 10,000, and ends a run at 51,200 events or 50 MiB. Better to cut off a long job.
OVERDUE_EVENTS = 9_000
OVERDUE_BYTES = 30 * 2**20


class _Running(NamedTuple):
    jobs: list[Job]  # more than one only for signals that go together
    task: asyncio.Task[Any]

    @property
    def job(self) -> Job:
        return self.jobs[0]


class _Armed(NamedTuple):
    timer: Timer
    task: asyncio.Task[None]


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
        state: Run,
        perform: Callable[[Sequence[Effect[Any]]], Awaitable[Any]],
        after_step: Callable[[], None],
        history_limit: Callable[[], int],
    ) -> None:
        self._machine, self._state, self._perform = machine, state, perform
        self._after_step, self._history_limit = after_step, history_limit
        self._rules = RulesVersion(state)
        self._mail: list[Callable[[], None]] = []
        self._running: dict[str, _Running] = {}
        self._cancelled_jobs: set[int] = set()
        self._armed: dict[str, _Armed] = {}
        self._jobs_done = 0
        self._drain_until: datetime | None = None
        self._drain_after = 0
        self._cancelled = False

    def post(self, read: Callable[[RulesVersion], Sequence[object]]) -> None:
        """A signal that leaves nothing to receive still wakes the loop, since it lengthens the history."""

        def receive() -> None:
            self._rules.look_for_newer()
            for signal in read(self._rules):
                self._machine.receive(signal)

        self._mail.append(receive)

    async def run(self) -> None:
        self._machine.begin(self._rules.choose())
        while True:
            self._step()
            # Nothing is awaited between the step and these exits, so no acknowledged signal is left unread.
            if self._machine.finished and not self._running:
                if self._cancelled:
                    raise asyncio.CancelledError
                return
            draining = self._drain()
            # Only an overdue run leaves a long job behind. The next run begins it again.
            if draining and all(it.job.effect.long and _overdue() for it in self._running.values()):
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
            handing_over = not start and running.job.effect.resumable
            if (
                head is None or head.id != running.job.id or handing_over
            ) and running.job.id not in self._cancelled_jobs:
                self._cancelled_jobs.add(running.job.id)
                running.task.cancel()
        for lane, jobs in outbox.lanes.items():
            if (start or any(job.effect.is_stop for job in jobs)) and lane not in self._running:
                self._start(lane, outbox.next_jobs(lane))

    def _start(self, lane: str, jobs: list[Job]) -> None:
        task = asyncio.ensure_future(self._perform([job.effect for job in jobs]))
        task.add_done_callback(lambda _: self._mail.append(lambda: self._finish(lane)))
        self._running[lane] = _Running(jobs, task)

    def _finish(self, lane: str) -> None:
        jobs, task = self._running.pop(lane)
        if jobs[0].effect.long:
            self._rules.look_for_newer()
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
        now = self._machine.now
        if self._drain_until is None:
            if self._wants_handover() and self._may_hand_over():
                self._drain_until = now + DRAIN_PATIENCE
        elif now >= self._drain_until or not self._may_hand_over():
            self._drain_until, self._drain_after = None, self._jobs_done + JOBS_BETWEEN_DRAINS
        return self._drain_until is not None

    def _wants_handover(self) -> bool:
        if any(running.job.effect.long for running in self._running.values()):
            return _overdue()
        info = workflow.info()
        full = (
            info.get_current_history_length() >= self._history_limit() or info.is_continue_as_new_suggested()
        )
        # A run whose jobs get nowhere must not hand them on for ever.
        made_progress = self._jobs_done > self._drain_after or not self._machine.outbox.lanes
        return (full or self._rules.outdated) and made_progress

    def _may_hand_over(self) -> bool:
        # A cancelled run is to end here, unless all that it has left needs newer rules.
        if self._cancelled and (self._machine.outbox.lanes or not self._rules.outdated):
            return False
        return len(stable_json(self._state, exclude_none=True).encode()) < MAX_HANDOVER_BYTES

    # Timers.

    def _reconcile_timers(self) -> None:
        wanted = self._machine.timers()
        if self._drain_until:
            wanted["drain"] = Timer(self._drain_until, "Wait for jobs before continuing as new")
        for name, armed in list(self._armed.items()):
            if not self._may_stay(armed.timer, wanted.get(name)):
                self._armed.pop(name).task.cancel()
        for name, timer in wanted.items():
            if name not in self._armed:
                sleeping = asyncio.create_task(self._sleep(name, timer.at, timer.summary))
                self._armed[name] = _Armed(timer, sleeping)

    def _may_stay(self, armed: Timer, wanted: Timer | None) -> bool:
        """One that rings too soon only wakes the rules, which look at the clock themselves."""
        if wanted:
            return wanted.at == armed.at if wanted.exact else wanted.at >= armed.at
        far = armed.at - self._machine.now > FAR_TIMER
        return far and not armed.exact and self._rules.own >= SECOND_RULES

    async def _sleep(self, name: str, at: datetime, summary: str) -> None:
        await workflow.sleep(max(at - workflow.now(), timedelta(milliseconds=1)), summary=summary)

        def rang() -> None:
            self._rules.look_for_newer()
            if name in self._armed and self._armed[name].timer.at == at:
                del self._armed[name]
            self._machine.now = max(self._machine.now, at)

        self._mail.append(rang)
