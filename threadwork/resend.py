"""Asks the workers to send an undelivered write again."""

from temporalio.client import Client, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy

from schemas.resend import RESEND_WORKFLOW, Resend
from schemas.settings.temporal import TemporalSettings
from store import ledger
from store.db import Store
from threadwork.errors import UserError

_WHY_NOT = {
    "delivered": "was delivered already",
    "pending": "is still being sent",
    "dropped": "was dropped, and is not to be sent",
}


async def start_resend(
    store: Store, client: Client, settings: TemporalSettings, write_id: str
) -> WorkflowHandle[object, None]:
    """The workflow ends once the ledger has the write as delivered, or as undelivered again."""
    row = await store.read(ledger.get, write_id)
    if row is None or row.status != "undelivered":
        problem = _WHY_NOT[row.status] if row else "is not known"
        raise UserError(
            f"The write {write_id!r} {problem}; `threadwork undelivered` lists those to send again."
        )
    request = Resend(write_id=write_id, heartbeat_seconds=settings.heartbeat_seconds)
    return await client.start_workflow(
        RESEND_WORKFLOW,
        request,
        id=request.workflow_id,
        task_queue=settings.task_queue,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        static_summary="Sending an undelivered write again",
    )
