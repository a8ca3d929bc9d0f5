"""How each job is done: which activity, with what time-outs and retries, or which signal or child."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy, TypedSearchAttributes, WorkflowIDReusePolicy
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    FailureError,
    TimeoutType,
    WorkflowAlreadyStartedError,
)
from temporalio.workflow import ActivityCancellationType, ParentClosePolicy

from schemas import calls
from schemas.hooks import SpawningResult
from schemas.ids import (
    TICKET_WORKFLOW,
    WORKFLOW_TASK_TIMEOUT,
    host_queue,
    thread_workflow_id,
    ticket_workflow_id,
)
from schemas.outbox import Call, Effect, Failed, SignalThread, SignalTicket, StartTicket
from schemas.report import AssignmentResult
from schemas.runs import TicketRun
from schemas.signals import ThreadSignal, TicketSignal
from schemas.thread import ThreadMemory
from schemas.turn import Cleanup
from workflows import display

# A local activity holds up its workflow task, and with it every signal. So it gets one short try, and a slow
# store is then waited for in an ordinary activity.
LOCAL_TRY = timedelta(milliseconds=500)

_ONCE = RetryPolicy(maximum_attempts=1)
_A_FEW_TIMES = RetryPolicy(initial_interval=timedelta(milliseconds=500), maximum_attempts=6)
# Our own crashes use up attempts too, and a request must outlast those and its service's outage.
_FOR_HOURS = RetryPolicy(
    initial_interval=timedelta(milliseconds=500), maximum_interval=timedelta(minutes=1), maximum_attempts=300
)
_UNTIL_IT_WORKS = RetryPolicy(
    initial_interval=timedelta(milliseconds=200), maximum_interval=timedelta(seconds=10)
)
# The ledger counts the failures and ends this, so that our own downtime uses up none of the attempts.
_DELIVERY = RetryPolicy(initial_interval=timedelta(milliseconds=500), maximum_interval=timedelta(minutes=5))


class _How(NamedTuple):
    result: type | None
    retry: RetryPolicy = _UNTIL_IT_WORKS
    seconds: float = 10
    local_first: bool = False
    heartbeats: bool = False
    cancellation: ActivityCancellationType = ActivityCancellationType.TRY_CANCEL


# A backlog's batch is hundreds of statements. Cut off for being slow, it would be begun again for ever.
_BATCH_SECONDS = 600

_HOW: dict[type, _How] = {
    calls.Admit: _How(calls.Admissions, seconds=_BATCH_SECONDS, local_first=True, heartbeats=True),
    calls.CheckMandate: _How(calls.MandateCheck, local_first=True),
    calls.LoadThread: _How(ThreadMemory, local_first=True),
    calls.LoadTicket: _How(calls.Snapshot, local_first=True),
    calls.RecordThread: _How(None, seconds=_BATCH_SECONDS, local_first=True, heartbeats=True),
    calls.RecordTicket: _How(None, seconds=_BATCH_SECONDS, local_first=True, heartbeats=True),
    calls.CheckRevivable: _How(bool),
    calls.Forward: _How(None),
    calls.SettleAssignment: _How(AssignmentResult, seconds=60, heartbeats=True),
    calls.CleanTicket: _How(Cleanup, seconds=600, heartbeats=True),
    calls.CallSpawning: _How(SpawningResult, _FOR_HOURS, 300, heartbeats=True),
    calls.PrepareBinding: _How(SpawningResult, _A_FEW_TIMES, 300, heartbeats=True),
    calls.CallSpawned: _How(None, _FOR_HOURS, 300, heartbeats=True),
    calls.CallEnded: _How(None, _FOR_HOURS, 300, heartbeats=True),
    # These two keep their own time, and the rules decide what follows a failure.
    calls.Assess: _How(calls.Assessed, _ONCE, 3600, heartbeats=True),
    calls.RunAssignment: _How(AssignmentResult, _ONCE, 30 * 86_400, heartbeats=True),
    # What is said after a stop must not overtake a post that is on its way.
    calls.Deliver: _How(
        None,
        _DELIVERY,
        600,
        heartbeats=True,
        cancellation=ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ),
}


async def perform(effects: Sequence[Effect], heartbeat_seconds: float) -> Any:
    """One job, or several signals of one kind to one workflow."""
    match effect := effects[0]:
        case SignalThread():
            signals = [other.signal for other in effects if isinstance(other, SignalThread)]
            if not await _signal(thread_workflow_id(effect.thread), signals):
                for signal in signals:
                    await _call(calls.Forward(thread=effect.thread, signal=signal), heartbeat_seconds)
            return None
        case SignalTicket():
            orders = [other.signal for other in effects if isinstance(other, SignalTicket)]
            return await _signal_ticket(effect.ticket_id, orders, heartbeat_seconds)
        case StartTicket():
            return await _start_ticket(TicketRun(id=effect.ticket.id, ticket=effect.ticket))
        case calls.RunAssignment() | calls.SettleAssignment() | calls.CleanTicket():
            return await _call_on_host(effect, heartbeat_seconds)
        case _:
            return await _call(effect, heartbeat_seconds)


async def _call_on_host(
    request: calls.RunAssignment | calls.SettleAssignment | calls.CleanTicket, heartbeat_seconds: float
) -> Any:
    """The shared queue comes first, since only there does the worker with this workflow get it with no hop.

    That worker mostly has the directory. If not, it names the host that has; that answer stands if the host is gone.
    """
    result = await _call(request, heartbeat_seconds)
    if isinstance(result, Failed) or result.elsewhere is None or _withdrawn():
        return result
    there = await _call(
        request,
        heartbeat_seconds,
        task_queue=host_queue(workflow.info().task_queue, result.elsewhere),
        schedule_to_start_timeout=timedelta(seconds=request.patience_seconds),
    )
    return result if isinstance(there, Failed) and there.unclaimed else there


def _withdrawn() -> bool:
    """An activity that ends in the workflow task that cancels it gives its result, and raises no cancellation."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def _call(request: Call, heartbeat_seconds: float, **routing: Any) -> Any:
    how, summary = _HOW[type(request)], display.summary_of(request)
    common: dict[str, Any] = {"result_type": how.result, "summary": summary}
    if how.local_first:
        try:
            return await workflow.execute_local_activity(
                request.type, request, start_to_close_timeout=LOCAL_TRY, retry_policy=_ONCE, **common
            )
        except FailureError:
            if _withdrawn():
                raise
    try:
        return await workflow.execute_activity(
            request.type,
            request,
            start_to_close_timeout=timedelta(seconds=how.seconds),
            heartbeat_timeout=timedelta(seconds=heartbeat_seconds) if how.heartbeats else None,
            retry_policy=how.retry,
            cancellation_type=how.cancellation,
            **common,
            **routing,
        )
    except ActivityError as error:
        cause = error.cause
        return Failed(
            error=cause.message if isinstance(cause, FailureError) else str(error),
            unclaimed=isinstance(cause, exceptions.TimeoutError)
            and cause.type == TimeoutType.SCHEDULE_TO_START,
        )


async def _signal(workflow_id: str, signals: Sequence[ThreadSignal | TicketSignal]) -> bool:
    """False if no such workflow is running."""
    try:
        await workflow.get_external_workflow_handle(workflow_id).signal(signals[0].type, args=signals)
    except ApplicationError as error:
        if error.type != "ExternalWorkflowExecutionNotFound":
            raise
        return False
    return True


async def _signal_ticket(ticket_id: str, signals: Sequence[TicketSignal], heartbeat_seconds: float) -> bool:
    """A Ticket whose workflow has closed is started again from its snapshot, if it left one."""
    while not await _signal(ticket_workflow_id(ticket_id), signals):
        if not await _call(calls.CheckRevivable(ticket_id=ticket_id), heartbeat_seconds):
            return False
        await _start_ticket(TicketRun(id=ticket_id))
    return True


async def _start_ticket(run: TicketRun) -> None:
    ticket = run.ticket
    with suppress(WorkflowAlreadyStartedError):
        child = await workflow.start_child_workflow(
            TICKET_WORKFLOW,
            run,
            id=ticket_workflow_id(run.id),
            task_timeout=WORKFLOW_TASK_TIMEOUT,
            # A Ticket outlives the run of the Thread that started it.
            parent_close_policy=ParentClosePolicy.ABANDON,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE
            if ticket
            else WorkflowIDReusePolicy.ALLOW_DUPLICATE,
            static_summary=display.ticket_summary(ticket) if ticket else "Revived from its snapshot",
            static_details=display.mandate_details(ticket) if ticket else None,
            search_attributes=TypedSearchAttributes(display.ticket_attributes(ticket) if ticket else []),
        )
        # It reports by signal. Left unread, its termination would be logged as an error of this workflow.
        child.add_done_callback(lambda done: done.cancelled() or done.exception())
