"""Does a job in Temporal: as the activity that it declares, as a signal, or by starting a child."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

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
from schemas.ids import (
    TICKET_WORKFLOW,
    WORKFLOW_TASK_TIMEOUT,
    host_queue,
    thread_workflow_id,
    ticket_workflow_id,
)
from schemas.jobs import ONCE, Call, Effect, Failed, Retry
from schemas.outbox import SignalThread, SignalTicket, StartTicket
from schemas.runs import TicketRun
from schemas.signals import ThreadSignal, TicketSignal
from workflows import display

# A local activity holds up its workflow task, and with it every signal. So it gets one short try, and a slow
# store is then waited for in an ordinary activity.
LOCAL_TRY = timedelta(milliseconds=500)


async def perform(effects: Sequence[Effect[Any]], heartbeat_seconds: float) -> Any:
    """One job, or several signals of one kind to one workflow."""
    match effect := effects[0]:
        case SignalThread():
            if effect.early and await _signal_early(effect):
                return None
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
        case calls.OnHost():
            return await _call_on_host(effect, heartbeat_seconds)
        case _:
            assert isinstance(effect, Call)
            return await _call(effect, heartbeat_seconds)


async def _call_on_host(request: calls.OnHost[Any], heartbeat_seconds: float) -> Any:
    """Tries the shared queue first, where Temporal hands the activity straight to the worker of this workflow.

    That worker mostly has the directory. If not, it names the host that has, and the job goes to that host's queue.
    If nobody takes it up there, the rules get the first result, which tells them the host's name.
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
    """Whether the job was cancelled. If its activity ended in that same workflow task, nothing was raised."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


class _NotDone(Exception):
    """The one local try failed, or was too slow."""


async def _try_locally(request: Call[Any]) -> Any:
    try:
        return await workflow.execute_local_activity(
            request.type,
            request,
            start_to_close_timeout=LOCAL_TRY,
            retry_policy=_policy(ONCE),
            result_type=request.result_type(),
            summary=display.fitted(request.summary()),
        )
    except FailureError as error:
        if _withdrawn():
            raise
        raise _NotDone from error


async def _call(request: Call[Any], heartbeat_seconds: float, **routing: Any) -> Any:
    timing = request.timing
    if timing.local_first:
        with suppress(_NotDone):
            return await _try_locally(request)
    try:
        return await workflow.execute_activity(
            request.type,
            request,
            start_to_close_timeout=timedelta(seconds=timing.seconds),
            heartbeat_timeout=timedelta(seconds=heartbeat_seconds) if timing.heartbeats else None,
            retry_policy=_policy(timing.retry),
            cancellation_type=ActivityCancellationType.WAIT_CANCELLATION_COMPLETED
            if timing.awaits_cancellation
            else ActivityCancellationType.TRY_CANCEL,
            result_type=request.result_type(),
            summary=display.fitted(request.summary()),
            **routing,
        )
    except ActivityError as error:
        cause = error.cause
        return Failed(
            error=cause.message if isinstance(cause, FailureError) else str(error),
            unclaimed=isinstance(cause, exceptions.TimeoutError)
            and cause.type == TimeoutType.SCHEDULE_TO_START,
        )


def _policy(retry: Retry) -> RetryPolicy:
    return RetryPolicy(
        initial_interval=timedelta(seconds=retry.first_seconds),
        maximum_interval=timedelta(seconds=retry.longest_seconds) if retry.longest_seconds else None,
        maximum_attempts=retry.attempts,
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


async def _signal_early(effect: SignalThread) -> bool:
    """Temporal confirms a workflow's own signal in one more workflow task. A local activity's needs none."""
    with suppress(_NotDone):
        await _try_locally(calls.Forward(thread=effect.thread, signal=effect.signal))
        return True
    return False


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
