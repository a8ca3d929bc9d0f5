"""The two places where telemetry joins a process: its Inbox, and around its activities."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from gateway.inbox import TemporalInbox
from schemas.calls import Deliver, RunAssignment
from schemas.deployment import Deployment
from store.db import Store
from threadwork.logs import logging_with
from threadwork.telemetry.environment import endpoint


@asynccontextmanager
async def observed(
    role: str, client: Client, store: Store, deployment: Deployment
) -> AsyncIterator[tuple[TemporalInbox, list[Interceptor]]]:
    if not (endpoint("TRACES") or endpoint("METRICS")):
        yield TemporalInbox(client, store, deployment), [_LogIds()]
        return

    # The SDK and its exporters are slow to import.
    from threadwork.telemetry.export import exporting
    from threadwork.telemetry.metrics import Metrics
    from threadwork.telemetry.spans import TracedActivities, TracedInbox

    async with exporting(role) as (tracer, meter), aclosing(Metrics(meter, store, deployment)) as metrics:
        inbox = TracedInbox(client, store, deployment, tracer, metrics)
        yield inbox, [_LogIds(), TracedActivities(tracer, metrics)]


def ids_of(request: object) -> dict[str, str]:
    """The Thread and the Ticket that the running activity concerns."""
    kind, _, key = (activity.info().workflow_id or "").partition("/")
    ids = {kind: key} if kind in ("thread", "ticket") else {}
    match request:
        case RunAssignment():
            ids["thread"] = request.address.thread
        case Deliver():
            ids["thread"] = request.write.address.thread
            if request.write.ticket_id:
                ids["ticket"] = request.write.ticket_id
    return ids


class _LogIds(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _WithLogIds(next)


class _WithLogIds(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        with logging_with(**ids_of(input.args[0])):
            return await self.next.execute_activity(input)
