"""The Resend workflow: an undelivered write goes through delivery once more."""

from datetime import timedelta

from temporalio import workflow

from schemas.calls import Deliver
from schemas.resend import RESEND_WORKFLOW, Resend
from workflows.calls import perform


@workflow.defn(name=RESEND_WORKFLOW)
class ResendWorkflow:
    @workflow.run
    async def run(self, request: Resend) -> None:
        delivery = await workflow.execute_activity(
            "reopen_write",
            request,
            result_type=Deliver | None,  # type: ignore[arg-type]
            start_to_close_timeout=timedelta(seconds=10),
            summary="Reopen the write",
        )
        if delivery:
            await perform([delivery], request.heartbeat_seconds)
