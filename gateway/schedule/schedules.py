"""Makes Temporal's Schedules agree with the config's jobs and the store's."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from sqlmodel import Session
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleCalendarSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleRange,
    ScheduleSpec,
    ScheduleUpdate,
    ScheduleUpdateInput,
)
from temporalio.converter import PayloadConverter
from temporalio.service import RPCError, RPCStatusCode

from schemas.chore import Chore
from schemas.cron import Cron, parse_cron
from schemas.deployment import Deployment
from schemas.firing import FIRING_WORKFLOW, SCHEDULE_PREFIX, schedule_id
from schemas.proposal import CHAT_JOB, ChatJob
from schemas.settings.schedule import JobSettings
from store import jobs
from store.db import Store

log = logging.getLogger(__name__)

MAX_MISSED_FIRINGS = 500  # of one job, that Temporal starts after its own downtime
MAX_CATCH_UP = timedelta(days=365)
LOOK_SECONDS = 2
PAUSED_IN_CHAT = "Paused with /jobs"


class _Wanted(NamedTuple):
    cron: str
    time_zone: str
    paused: bool


class Schedules:
    """Every worker looks at all of them when it starts, so that removed ones are found, and then at what changes."""

    def __init__(self, client: Client, deployment: Deployment, store: Store) -> None:
        self._client, self._deployment, self._store = client, deployment, store
        self._seen: object = None
        self._known: dict[str, _Wanted] = {}

    def chore(self) -> Chore:
        return Chore("Setting up the scheduled jobs", self._reconcile, LOOK_SECONDS, first_seconds=0)

    async def _reconcile(self) -> None:
        configured = self._deployment.jobs
        if (seen := (configured, await self._store.read(jobs.last_change))) == self._seen:
            return
        # Listed before the store is read, or a job that another worker has just set up would look removed.
        listed = {found.id async for found in await self._client.list_schedules()}
        wanted = await self._store.read(_wanted, configured)
        for name, job in wanted.items():
            if self._known.get(name) != job:
                await self._put(name, job)
                self._known[name] = job
        present = {it.removeprefix(SCHEDULE_PREFIX) for it in listed if it.startswith(SCHEDULE_PREFIX)}
        # After its start a worker removes only a config's job that it had: another may have a newer file.
        gone = {
            name for name in present if self._seen is None or name.startswith(CHAT_JOB)
        } | self._known.keys()
        for name in gone - wanted.keys():
            await self._remove(name)
            self._known.pop(name, None)
        self._seen = seen

    async def _put(self, name: str, job: _Wanted) -> None:
        wanted = _schedule(name, job, self._deployment.settings.temporal.task_queue)

        def update(given: ScheduleUpdateInput) -> ScheduleUpdate | None:
            current = given.description.schedule
            # An update gives up the firings that are overdue, so a mere restart must make none.
            if _essence(current) == _essence(wanted):
                return None
            return ScheduleUpdate(replace(wanted, state=current.state))  # an operator's pause stands

        try:
            handle = await self._client.create_schedule(schedule_id(name), wanted)
        except ScheduleAlreadyRunningError:
            await (handle := self._client.get_schedule_handle(schedule_id(name))).update(update)
        state = (await handle.describe()).schedule.state
        if job.paused and not state.paused:
            await handle.pause(note=PAUSED_IN_CHAT)
        elif state.paused and not job.paused and state.note == PAUSED_IN_CHAT:
            await handle.unpause()

    async def _remove(self, name: str) -> None:
        try:
            await self._client.get_schedule_handle(schedule_id(name)).delete()
            log.info("schedule.removed id=%s", schedule_id(name))
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:  # another worker was quicker
                raise


def _wanted(session: Session, configured: Mapping[str, JobSettings]) -> dict[str, _Wanted]:
    every: dict[str, JobSettings | ChatJob] = {
        **configured,
        **{it.id: it for it in jobs.made_in_chat(session)},
    }
    paused = jobs.paused(session)
    return {name: _Wanted(job.cron, job.time_zone, name in paused) for name, job in every.items()}


def _essence(schedule: Schedule) -> object:
    spec, action = schedule.spec, schedule.action
    task_queue = action.task_queue if isinstance(action, ScheduleActionStartWorkflow) else None
    return list(spec.calendars), list(spec.intervals), spec.time_zone_name, schedule.policy, task_queue


def _schedule(name: str, job: _Wanted, task_queue: str) -> Schedule:
    cron = parse_cron(job.cron)
    days = MAX_MISSED_FIRINGS / (len(cron.minutes) * len(cron.hours))
    # In the clear, as it is in the ids, since a Schedule outlives any encryption key.
    which = PayloadConverter.default.to_payload(name)
    return Schedule(
        action=ScheduleActionStartWorkflow(
            FIRING_WORKFLOW, which, id=f"firing/{name}", task_queue=task_queue
        ),
        spec=ScheduleSpec(calendars=_calendars(cron), time_zone_name=job.time_zone),
        # Temporal starts every firing and `fire` does the skipping, since only that leaves a record.
        policy=SchedulePolicy(
            overlap=ScheduleOverlapPolicy.ALLOW_ALL,
            catchup_window=min(timedelta(hours=int(days * 24)), MAX_CATCH_UP),
        ),
    )


def _calendars(cron: Cron) -> list[ScheduleCalendarSpec]:
    """A calendar needs both of its day fields to match, so cron's "either" takes two."""
    times = ScheduleCalendarSpec(
        minute=_ranges(cron.minutes), hour=_ranges(cron.hours), month=_ranges(cron.months)
    )
    days, weekdays = _ranges(cron.days), _ranges(cron.weekdays)
    if cron.either_day:
        return [replace(times, day_of_month=days), replace(times, day_of_week=weekdays)]
    return [replace(times, day_of_month=days, day_of_week=weekdays)]


def _ranges(values: Iterable[int]) -> tuple[ScheduleRange, ...]:
    runs: list[ScheduleRange] = []
    for value in sorted(values):
        start = runs.pop().start if runs and runs[-1].end == value - 1 else value
        runs.append(ScheduleRange(start, value))
    return tuple(runs)
