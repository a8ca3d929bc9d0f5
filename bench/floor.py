"""The floor: bare workflows of the product's shape, with nothing in them. Run it as a worker process."""

import asyncio
import sys
import time
from datetime import timedelta

from temporalio import activity, workflow

TASK_QUEUE = "floor"
TIMEOUT = timedelta(seconds=30)


@activity.defn
async def floor_eval() -> None:
    return None


@activity.defn
async def floor_assignment(mark: str) -> None:
    print(mark, time.time(), flush=True)


@workflow.defn(sandboxed=False)
class FloorTicket:
    def __init__(self) -> None:
        self._inputs: list[str] = []

    @workflow.signal
    def input(self, mark: str) -> None:
        self._inputs.append(mark)

    @workflow.run
    async def run(self, mark: str) -> None:
        while True:
            await workflow.execute_activity(floor_assignment, mark, start_to_close_timeout=TIMEOUT)
            await workflow.wait_condition(lambda: bool(self._inputs))
            mark = self._inputs.pop(0)


@workflow.defn(sandboxed=False)
class FloorThread:
    def __init__(self) -> None:
        self._inbox: list[str] = []

    @workflow.signal
    def trigger(self, mark: str) -> None:
        self._inbox.append(mark)

    @workflow.run
    async def run(self) -> None:
        ticket = None
        while True:
            await workflow.wait_condition(lambda: bool(self._inbox))
            mark = self._inbox.pop(0)
            if ticket:
                await ticket.signal(FloorTicket.input, mark)
            else:
                await workflow.execute_local_activity(floor_eval, start_to_close_timeout=TIMEOUT)
                ticket = await workflow.start_child_workflow(
                    FloorTicket.run, mark, id=f"{workflow.info().workflow_id}/ticket"
                )


async def main(address: str, namespace: str) -> None:
    from temporalio.client import Client
    from temporalio.worker import Worker

    client = await Client.connect(address, namespace=namespace)
    workflows, activities = [FloorThread, FloorTicket], [floor_eval, floor_assignment]
    async with Worker(client, task_queue=TASK_QUEUE, workflows=workflows, activities=activities):
        print("ready", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
