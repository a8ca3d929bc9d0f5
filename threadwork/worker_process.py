"""The worker process: which activities and chores it runs beside the workflows, and with what tuning."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from activities.admission import AdmissionActivities
from activities.after_restore import TurnsAfterRestore
from activities.announce import Announcer
from activities.assessment import AssessmentActivities
from activities.assignment import AssignmentActivities
from activities.checkpoints import ChangeActivities
from activities.commands.respond import CommandActivities
from activities.dead_workers import RunningTurns
from activities.delivery import DeliveryActivities
from activities.heartbeat import TICK_SECONDS
from activities.hooks import HookActivities
from activities.kept_stops import StopRelay
from activities.logs import LogActivities
from activities.lost_workflows import ForgottenTickets, LostWorkflows
from activities.order import OrderedQueue
from activities.records import RecordActivities
from activities.registry import activities_of, require_activities
from activities.repositories import RepositoryActivities
from activities.resend import ResendActivities
from activities.retention import pruning
from activities.status import StatusMessages
from executors.confinement.choice import ConfinementUnavailable, startup_warning
from executors.local import LocalExecutor
from executors.stops import KeptStops
from gateway.schedule.firings import Firings
from gateway.schedule.schedules import Schedules
from gateway.workers import WorkersInService, worker_identity
from schemas.base import build_models
from schemas.calls import OnHost
from schemas.chore import Chore
from schemas.deployment import Deployment
from schemas.ids import host_queue
from schemas.ports import Executor
from schemas.versions import FIRST_RULES, NEWEST_RULES
from store import restores
from store.policies import CurrentPolicy
from threadwork.chores import ChoreKeeper
from threadwork.config.watch import ConfigWatch
from threadwork.disks import watching_disk
from threadwork.draining import InFlight, drain, finish_turns
from threadwork.errors import UserError
from threadwork.hosts import host_of
from threadwork.leftovers import Leftovers
from threadwork.logs import STARTUP
from threadwork.models import load_model
from threadwork.runtime import Runtime, open_runtime
from threadwork.serve import serve
from threadwork.temporal import connect, register_search_attributes
from workflows.catalogue import SANDBOX, WORKFLOWS
from workflows.versions import may_patch

log = logging.getLogger(__name__)

require_activities()

LOOK_AT_WORKERS_SECONDS = 5

TUNING: dict[str, Any] = {
    # A cancellation reaches an activity only with a heartbeat.
    "max_heartbeat_throttle_interval": timedelta(seconds=TICK_SECONDS),
    # After a kill -9, a workflow's next task waits this long for the dead worker.
    "sticky_queue_schedule_to_start_timeout": timedelta(seconds=2),
    # Activities mostly wait, and Assignments must never take the slot that a stop or a delivery needs.
    "max_concurrent_activities": 10_000,
    # A workflow task's clock runs from when it is taken. With many at once, a busy worker finishes none in time.
    "max_concurrent_workflow_tasks": 16,
    # Most of these wait for workflows that are already here, so a stop does not queue behind new Threads.
    "workflow_task_poller_behavior": PollerBehaviorSimpleMaximum(16),
    "max_cached_workflows": 1_000,
    # `InFlight` decides when running activities are cut off.
    "graceful_shutdown_timeout": timedelta(days=8),
}

Activity = Callable[..., Any]


class _Work(NamedTuple):
    activities: list[Activity]
    on_host: list[Activity]  # those that need the host with the Ticket's directory
    chores: list[Chore]
    queue: OrderedQueue


def _work_of(runtime: Runtime, policy: CurrentPolicy, executor: Executor, host: str) -> _Work:
    deployment, store, client, edges = runtime.deployment, runtime.store, runtime.client, runtime.connectors
    hooks = HookActivities(edges, deployment.mask, deployment.settings.session.hook_timeout_seconds)
    status = StatusMessages(deployment, store, edges, hooks)
    kept = KeptStops(deployment.state_dir)
    kept.open()
    stops = StopRelay(kept, store, client, executor, deployment.settings.temporal.task_queue)
    turns = AssignmentActivities(deployment, store, client, edges, executor, status, host, stops)
    jobs = activities_of(
        AdmissionActivities(deployment.settings, store, policy, edges, deployment.reloaded),
        CommandActivities(deployment, store, policy, edges),
        AssessmentActivities(deployment, store, policy, load_model),
        turns,
        DeliveryActivities(deployment, store, edges, hooks),
        ChangeActivities(store, policy, edges),
        RepositoryActivities(deployment.settings, store, policy),
        LogActivities(deployment.settings, store, policy),
        RecordActivities(store, client, runtime.inbox),
        hooks,
    )
    # The small workflows call these themselves.
    others: list[Activity] = [
        ResendActivities(store).reopen,
        Firings(deployment, store, client, runtime.sources_inbox, edges).fire,
    ]
    chores = [
        status.chore(),
        Announcer(store, client).chore(),
        LostWorkflows(deployment.settings, store, client, runtime.inbox).chore(),
        ForgottenTickets(deployment.settings, store, client).chore(),
        Leftovers(deployment, store, host).chore(),
        stops.chore(),
        watching_disk(deployment, store, host),
        ConfigWatch(deployment, store, "worker").chore(),
        Schedules(client, deployment, store).chore(),
        pruning(store, deployment.settings.cleanup),
    ]
    on_host = [activity for job, activity in jobs.items() if issubclass(job, OnHost)]
    return _Work([*jobs.values(), *others], on_host, chores, turns.queue)


async def run_worker(
    deployment: Deployment,
    ready: Callable[[], None],
    terminated: asyncio.Event | None = None,
    *,
    alone: bool = False,
) -> None:
    """Until cancelled, which cuts off what is running, or `terminated`, which lets it finish first."""
    settings = deployment.settings
    build_models()
    try:
        if warning := await asyncio.to_thread(startup_warning, settings):
            logging.getLogger(STARTUP).warning(warning)
    except ConfinementUnavailable as error:
        raise UserError(str(error)) from None
    async with open_runtime(deployment, "worker") as runtime:
        await register_search_attributes(runtime.client)
        policy = CurrentPolicy(settings.current_policy)
        await runtime.store.read(policy.read)
        executor = LocalExecutor(deployment, load_model, runtime.connectors.git_authorization)
        try:
            await _poll(runtime, policy, executor, ready, terminated or asyncio.Event(), alone)
        finally:
            await executor.close()


async def _poll(
    runtime: Runtime,
    policy: CurrentPolicy,
    executor: Executor,
    ready: Callable[[], None],
    terminated: asyncio.Event,
    alone: bool,
) -> None:
    temporal, host = runtime.deployment.settings.temporal, host_of(runtime.deployment.state_dir)
    activities, on_host, chores, queue = _work_of(runtime, policy, executor, host)
    keeper = ChoreKeeper("worker", runtime.store, runtime.deployment.mask)
    peers = WorkersInService(runtime.client, temporal.task_queue)
    chores.append(Chore("Looking at the other workers' versions", peers.refresh, LOOK_AT_WORKERS_SECONDS))
    if_none = FIRST_RULES  # until it is known who else there is
    with suppress(RPCError):
        await peers.refresh()
        while temporal.encryption_key and (why := await peers.why_not_encrypt()):
            log.warning("%s", why)
            with suppress(TimeoutError):
                await asyncio.wait_for(terminated.wait(), LOOK_AT_WORKERS_SECONDS)
                return
        if_none = NEWEST_RULES
    in_flight, noted = InFlight(), RunningTurns(runtime.deployment.state_dir, runtime.client)
    chores.insert(0, noted.chore())
    interceptors = [in_flight, noted, *runtime.interceptors]
    if runtime.gap:
        await runtime.store.write(restores.resume)
        settings = runtime.deployment.settings
        interceptors.append(TurnsAfterRestore(runtime.gap, settings, runtime.store, runtime.connectors, host))
    common: dict[str, Any] = TUNING | {
        "identity": worker_identity(),
        "interceptors": interceptors,
    }
    whole: dict[str, Any] = common | {
        "task_queue": temporal.task_queue,
        "workflows": WORKFLOWS,
        "workflow_runner": SANDBOX,
        "patch_activation_callback": lambda it: may_patch(it.patch_id, peers.common_rules(if_none)),
        "activities": activities,
    }
    shared = Worker(runtime.client, **whole)
    own = Worker(
        runtime.client, task_queue=host_queue(temporal.task_queue, host), activities=on_host, **common
    )

    async def stand_in() -> Worker:
        # A connection of its own, since the SDK allows one worker for a task queue on each.
        return Worker(await connect(temporal), no_remote_activities=True, **whole)

    async with shared, own, asyncio.TaskGroup() as tasks:
        try:
            ready()
            running = [tasks.create_task(keeper.keep(chore)) for chore in chores]
            await terminated.wait()
            deadline = time.monotonic() + temporal.drain_seconds
            if alone:
                await finish_turns(queue, runtime.client, temporal.drain_seconds)
            for chore in running:
                chore.cancel()
            await drain([shared, own], in_flight, max(0, deadline - time.monotonic()), stand_in)
        finally:
            in_flight.cut_off()


def main(config: Path | None = None, *, alone: bool = False) -> None:
    terminated = asyncio.Event()
    serve(partial(run_worker, terminated=terminated, alone=alone), "worker", config, terminated)
