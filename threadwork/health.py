"""Whether a running deployment can answer a message. `/readyz` and `threadwork doctor` both ask."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from sqlmodel import Session
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowQueryFailedError
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from gateway.http.health import Readiness
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok
from schemas.ids import PROBE_QUERY, PROBE_WORKFLOW, SourceId
from schemas.settings.temporal import TemporalSettings
from store import leases
from store.db import Store, StoreUnavailable
from threadwork.disks import other_disks, own_disks
from threadwork.encryption import CannotDecrypt
from threadwork.temporal import why_unreachable

READY_SECONDS = 3


async def readiness(
    client: Client, deployment: Deployment, store: Store, sources: Sequence[SourceId]
) -> Readiness:
    settings = deployment.settings.temporal
    others = asyncio.create_task(other_disks(deployment, store, READY_SECONDS))
    temporal, worker, writable, *read = await asyncio.gather(
        check_temporal(client, settings, READY_SECONDS),
        check_worker(client, settings, READY_SECONDS),
        check_store(store, READY_SECONDS),
        *(check_reading(store, source, READY_SECONDS) for source in sources),
    )
    parts = {"temporal": [temporal], "worker": [worker], "store": [writable], "sources": read}
    checks = {name: all(finding.status == "ok" for finding in found) for name, found in parts.items()}
    rooms = {disk.room for disk in (*own_disks(deployment), *(await others).values())}
    return Readiness(checks, "full" if "full" in rooms else "low" if "low" in rooms else "ok")


async def check_temporal(client: Client, settings: TemporalSettings, seconds: float) -> Finding:
    place = f"the namespace {settings.namespace} at {settings.address}"
    try:
        async with asyncio.timeout(seconds):
            request = DescribeNamespaceRequest(namespace=settings.namespace)
            await client.workflow_service.describe_namespace(request)
    except (RPCError, RuntimeError, TimeoutError) as error:  # a lazy client that cannot connect: RuntimeError
        status = error.status if isinstance(error, RPCError) else None
        if status == RPCStatusCode.NOT_FOUND:
            text = f"Temporal does not have {place}; create it, or correct temporal.namespace."
        elif status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
            text = f"Temporal refuses access to {place}; correct temporal.apiKey or temporal.tls."
        else:
            text = why_unreachable(settings, error)
        return failed("temporal", text)
    return ok("temporal", f"It serves {place}.")


async def check_worker(client: Client, settings: TemporalSettings, seconds: float) -> Finding:
    """Temporal lists a poller for minutes after it has died, so one has to answer a query."""
    queue = settings.task_queue
    request = DescribeTaskQueueRequest(
        namespace=settings.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    with suppress(RPCError, RuntimeError, TimeoutError, WorkflowQueryFailedError):
        async with asyncio.timeout(seconds):
            if (await client.workflow_service.describe_task_queue(request)).pollers:
                try:
                    await _query_probe(client, queue)
                except CannotDecrypt as error:
                    return failed("worker", f"One has another temporal.encryptionKey. {error}")
                return ok("worker", f"One answers on the task queue {queue}.")
    return failed(
        "worker", f"None answers on the task queue {queue}; run `threadwork worker`, and read its log."
    )


async def _query_probe(client: Client, queue: str) -> None:
    probe = client.get_workflow_handle(f"probe/{queue}")
    try:
        await probe.query(PROBE_QUERY)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(PROBE_WORKFLOW, id=probe.id, task_queue=queue)
        await probe.result()


async def check_store(store: Store, seconds: float) -> Finding:
    try:
        async with asyncio.timeout(seconds):
            await store.write(_begin)
    except (StoreUnavailable, TimeoutError) as error:
        cause = str(error) or "It does not answer"
        return failed("store", f"{cause}. Check store.url, and whether another program holds a lock.")
    return ok("store", "It opens for writing.")


def _begin(session: Session) -> None:
    session.connection()


async def check_reading(store: Store, source: SourceId, seconds: float) -> Finding:
    try:
        async with asyncio.timeout(seconds):
            lease = await store.read(leases.get, source)
    except (StoreUnavailable, TimeoutError):
        return failed(source, "Whether a gateway reads it is unknown; repair the store first.")
    if lease is None or lease.expires_at <= utcnow():
        return failed(source, "No gateway reads it; start or restart `threadwork gateway` with this config.")
    return ok(source, "A gateway reads it.") if lease.up else failed(source, f"It is down: {lease.detail}")
