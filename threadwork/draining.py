"""A worker's last moments: it takes no new activity, and lets the running ones finish."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from temporalio import activity
from temporalio.client import Client, WorkflowQueryFailedError
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor, Worker

from activities.order import OrderedQueue
from schemas.calls import Deliver, RunAssignment, SettleAssignment
from schemas.ids import ticket_workflow_id
from schemas.runs import TicketRun

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.2


class InFlight(Interceptor):
    """The running activities. The SDK's grace period is fixed when a worker is made; Ctrl-C must not wait."""

    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[Any]] = set()
        self.over = False

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Tracked(next, self)

    def cut_off(self) -> None:
        self.over = True
        for task in self.tasks:
            task.cancel()


class _Tracked(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, in_flight: InFlight) -> None:
        super().__init__(next)
        self._in_flight = in_flight

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        task = asyncio.current_task()
        if task is None or activity.info().is_local:  # the workflow task in hand needs its local ones
            return await self.next.execute_activity(input)
        if self._in_flight.over:
            raise ApplicationError("The worker is shutting down.")
        self._in_flight.tasks.add(task)
        try:
            return await self.next.execute_activity(input)
        finally:
            self._in_flight.tasks.discard(task)


async def finish_turns(queue: OrderedQueue, client: Client, seconds: float) -> None:
    """For a worker with no successor. It starts no turn, and serves on until the running ones are answered."""
    queue.close()
    running = [request for place, request in queue.places.items() if place.state == "running"]
    if not (running and seconds):
        return
    log.info("Draining %d turns, for %g s at most. Ctrl-C ends them now.", len(running), seconds)
    with suppress(TimeoutError, RPCError, WorkflowQueryFailedError):
        async with asyncio.timeout(seconds):
            for request in running:
                while request in queue.places.values() or await _owes_an_answer(client, request):  # noqa: ASYNC110
                    await asyncio.sleep(LOOK_EVERY_SECONDS)


async def _owes_an_answer(client: Client, request: RunAssignment) -> bool:
    ticket = client.get_workflow_handle(ticket_workflow_id(request.ticket_id))
    run: TicketRun = await ticket.query("state", result_type=TicketRun)
    return any(
        isinstance(job.effect, Deliver | SettleAssignment)
        or (isinstance(job.effect, RunAssignment) and job.effect.number == request.number)
        for jobs in run.outbox.lanes.values()
        for job in jobs
    )


async def drain(
    workers: Sequence[Worker], in_flight: InFlight, seconds: float, stand_in: Callable[[], Awaitable[Worker]]
) -> None:
    """The stand-in runs only workflows, so that a stop still reaches an Assignment if no other worker is up."""
    if not (in_flight.tasks and seconds):
        return
    log.info("Draining %d activities, for %g s at most. Ctrl-C ends them now.", len(in_flight.tasks), seconds)
    shut_down = asyncio.gather(*(worker.shutdown() for worker in workers))
    async with await stand_in():
        with suppress(TimeoutError):
            await asyncio.wait_for(shut_down, seconds)
