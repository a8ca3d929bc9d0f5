"""A workflow that exists to be queried. A query needs a live worker, even once it has closed, and adds no history."""

from temporalio import workflow

from schemas.ids import PROBE_QUERY, PROBE_WORKFLOW


@workflow.defn(name=PROBE_WORKFLOW)
class ProbeWorkflow:
    @workflow.run
    async def run(self) -> None:
        return None

    @workflow.query(name=PROBE_QUERY)
    def alive(self) -> bool:
        return True
