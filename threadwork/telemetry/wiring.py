"""The two places where telemetry joins a process: its Inbox, and around its activities."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from temporalio.client import Client
from temporalio.worker import Interceptor

from gateway.inbox import TemporalInbox
from schemas.deployment import Deployment
from store.db import Store
from threadwork.telemetry.environment import endpoint
from threadwork.telemetry.log_ids import LogIds


@asynccontextmanager
async def observed(
    role: str, client: Client, store: Store, deployment: Deployment
) -> AsyncIterator[tuple[TemporalInbox, list[Interceptor]]]:
    if not (endpoint("TRACES") or endpoint("METRICS")):
        yield TemporalInbox(client, store, deployment), [LogIds()]
        return

    # The SDK and its exporters are slow to import.
    from threadwork.telemetry.export import exporting
    from threadwork.telemetry.metrics import Metrics
    from threadwork.telemetry.spans import TracedActivities, TracedInbox

    async with exporting(role) as (tracer, meter), aclosing(Metrics(meter, store, deployment)) as metrics:
        inbox = TracedInbox(client, store, deployment, tracer, metrics)
        yield inbox, [LogIds(), TracedActivities(tracer, metrics)]
