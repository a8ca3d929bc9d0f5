"""Makes Temporal's Schedules agree with the config's jobs."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial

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

from schemas.chore import Chore
from schemas.cron import Cron, parse_cron
from schemas.firing import FIRING_WORKFLOW, SCHEDULE_PREFIX, schedule_id
from schemas.settings.root import Settings
from schemas.settings.schedule import JobSettings

log = logging.getLogger(__name__)

MAX_MISSED_FIRINGS = 500  # of one job, that Temporal starts after its own downtime
MAX_CATCH_UP = timedelta(days=365)


def scheduling(client: Client, settings: Settings) -> Chore:
    """Every worker does this when it starts, with or without jobs, so that removed ones are found."""
    reconcile = partial(_reconcile, client, settings.jobs, settings.temporal.task_queue)
    return Chore("Setting up the scheduled jobs", reconcile, None)


async def _reconcile(client: Client, jobs: Mapping[str, JobSettings], task_queue: str) -> None:
    for name, job in jobs.items():
        await _put(client, schedule_id(name), _schedule(name, job, task_queue))
    async for found in await client.list_schedules():
        if found.id.startswith(SCHEDULE_PREFIX) and found.id.removeprefix(SCHEDULE_PREFIX) not in jobs:
            await client.get_schedule_handle(found.id).delete()
            log.info("schedule.removed id=%s", found.id)


async def _put(client: Client, id: str, wanted: Schedule) -> None:
    def update(given: ScheduleUpdateInput) -> ScheduleUpdate | None:
        current = given.description.schedule
        # An update gives up the firings that are overdue, so a mere restart must make none.
        if _essence(current) == _essence(wanted):
            return None
        return ScheduleUpdate(replace(wanted, state=current.state))  # an operator's pause stands

    try:
        await client.create_schedule(id, wanted)
    except ScheduleAlreadyRunningError:
        await client.get_schedule_handle(id).update(update)


def _essence(schedule: Schedule) -> object:
    spec, action = schedule.spec, schedule.action
    task_queue = action.task_queue if isinstance(action, ScheduleActionStartWorkflow) else None
    return list(spec.calendars), list(spec.intervals), spec.time_zone_name, schedule.policy, task_queue


def _schedule(name: str, job: JobSettings, task_queue: str) -> Schedule:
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
