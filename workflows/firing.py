"""The workflow that a job's Schedule starts. It lasts until a Thread has the firing's Trigger."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey

from schemas.firing import FIRE_ACTIVITY, FIRING_WORKFLOW, Firing

_DUE = SearchAttributeKey.for_datetime("TemporalScheduledStartTime")


@workflow.defn(name=FIRING_WORKFLOW)
class FiringWorkflow:
    @workflow.run
    async def run(self, job: str) -> None:
        info = workflow.info()
        firing = Firing(job=job, at=info.typed_search_attributes.get(_DUE) or info.workflow_start_time)
        await workflow.execute_activity(
            FIRE_ACTIVITY,
            firing,
            start_to_close_timeout=timedelta(seconds=30),
            retry_policy=RetryPolicy(maximum_interval=timedelta(minutes=1)),
            summary=firing.own_id,
        )
