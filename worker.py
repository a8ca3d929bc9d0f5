"""The Temporal worker: which workflows and activities it runs, and with what tuning."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from temporalio.worker import PollerBehaviorSimpleMaximum, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.admission import AdmissionActivities
from activities.announce import Announcer
from activities.assessment import AssessmentActivities
from activities.assignment import AssignmentActivities
from activities.delivery import DeliveryActivities
from activities.heartbeat import TICK_SECONDS
from activities.hooks import HookActivities
from activities.records import RecordActivities
from activities.resend import ResendActivities
from activities.retention import keep_pruning
from activities.status import StatusMessages
from activities.sweep import Sweep
from executors.confinement.choice import ConfinementUnavailable, startup_warning
from executors.local import LocalExecutor
from gateway.schedule.firings import Firings
from gateway.schedule.schedules import keep_schedules
from schemas.base import build_models
from schemas.deployment import Deployment
from schemas.ids import host_queue
from schemas.ports import Executor
from store.policies import CurrentPolicy
from threadwork.config.watch import watch_config
from threadwork.draining import InFlight, drain
from threadwork.errors import UserError
from threadwork.hosts import host_of
from threadwork.models import load_model
from threadwork.runtime import Runtime, open_runtime
from threadwork.serve import serve
from threadwork.temporal import connect, register_search_attributes
from workflows.firing import FiringWorkflow
from workflows.probe import ProbeWorkflow
from workflows.resend import ResendWorkflow
from workflows.thread import ThreadWorkflow
from workflows.ticket import TicketWorkflow

WORKFLOWS = [ThreadWorkflow, TicketWorkflow, FiringWorkflow, ResendWorkflow, ProbeWorkflow]

# Our modules keep no state of their own, and importing them again for each workflow costs ten times the memory.
SANDBOX = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules("schemas", "workflows")
)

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
Chore = Callable[[], Coroutine[Any, Any, None]]


class _Work(NamedTuple):
    anywhere: list[Activity]  # activities that any worker can run
    on_host: list[Activity]  # those that need the host with the Ticket's directory
    chores: list[Chore]  # loops that run beside them


def _work_of(runtime: Runtime, policy: CurrentPolicy, executor: Executor, host: str) -> _Work:
    deployment, store, client, edges = runtime.deployment, runtime.store, runtime.client, runtime.connectors
    hooks = HookActivities(edges, deployment.mask, deployment.settings.session.hook_timeout_seconds)
    admission = AdmissionActivities(deployment.settings, store, policy, edges)
    records = RecordActivities(store, client, runtime.inbox)
    status = StatusMessages(deployment, store, edges, hooks)
    assignments = AssignmentActivities(deployment, store, client, edges, executor, status, host)
    anywhere: list[Activity] = [
        admission.admit,
        admission.check_mandate,
        AssessmentActivities(deployment, store, policy, load_model).assess,
        ResendActivities(store).reopen,
        DeliveryActivities(deployment, store, edges, hooks).deliver,
        Firings(deployment, store, client, runtime.inbox, edges).fire,
        hooks.spawning,
        hooks.spawned,
        hooks.ended,
        hooks.prepare_binding,
        records.load_thread,
        records.record_thread,
        records.load_ticket,
        records.record_ticket,
        records.forward,
        records.check_revivable,
    ]
    chores: list[Chore] = [
        status.keep_tidy,
        Announcer(store, client).run,
        Sweep(deployment.settings, store, client, runtime.inbox).run,
        partial(watch_config, deployment, store),
        partial(keep_schedules, client, deployment.settings),
        partial(keep_pruning, store, deployment.settings.cleanup),
    ]
    return _Work(anywhere, [assignments.run, assignments.settle, assignments.clean], chores)


async def run_worker(
    deployment: Deployment, ready: Callable[[], None], terminated: asyncio.Event | None = None
) -> None:
    """Until cancelled, which cuts off what is running, or `terminated`, which lets it finish first."""
    settings = deployment.settings
    build_models()
    try:
        if warning := await asyncio.to_thread(startup_warning, settings):
            logging.getLogger("worker").warning(warning)
    except ConfinementUnavailable as error:
        raise UserError(str(error)) from None
    async with open_runtime(deployment, "worker") as runtime:
        await register_search_attributes(runtime.client)
        policy = CurrentPolicy(settings.current_policy)
        await runtime.store.read(policy.read)
        executor = LocalExecutor(deployment, load_model, runtime.connectors.git_authorization)
        try:
            await _poll(runtime, policy, executor, ready, terminated or asyncio.Event())
        finally:
            await executor.close()


async def _poll(
    runtime: Runtime,
    policy: CurrentPolicy,
    executor: Executor,
    ready: Callable[[], None],
    terminated: asyncio.Event,
) -> None:
    temporal, host = runtime.deployment.settings.temporal, host_of(runtime.deployment.state_dir)
    anywhere, on_host, chores = _work_of(runtime, policy, executor, host)
    in_flight = InFlight()
    common: dict[str, Any] = TUNING | {"interceptors": [in_flight, *runtime.interceptors]}
    whole: dict[str, Any] = common | {
        "task_queue": temporal.task_queue,
        "workflows": WORKFLOWS,
        "workflow_runner": SANDBOX,
        "activities": [*anywhere, *on_host],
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
            running = [tasks.create_task(chore()) for chore in chores]
            await terminated.wait()
            for chore in running:
                chore.cancel()
            await drain([shared, own], in_flight, temporal.drain_seconds, stand_in)
        finally:
            in_flight.cut_off()


def main(config: Path | None = None) -> None:
    terminated = asyncio.Event()
    serve(partial(run_worker, terminated=terminated), "worker", config, terminated)


if __name__ == "__main__":
    main()
