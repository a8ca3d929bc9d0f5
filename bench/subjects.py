"""The two things that are timed, behind one face: send a message, and learn when its Assignment started."""

import asyncio
import sys
import time
from contextlib import asynccontextmanager
from itertools import count

from sqlmodel import select

from bench import floor
from gateway.http.triggers import SOURCE, trigger_for
from gateway.http.wire import Message
from gateway.replies import wait_for_replies
from schemas.ids import scoped, thread_workflow_id, ticket_workflow_id
from store.tables import AssignmentRow

PATIENCE_SECONDS = 120
_marks = count()


class Floor:
    name = "floor"

    def __init__(self, client):
        self._client = client
        self._waiting = {}

    @asynccontextmanager
    async def running(self, stack):
        command = [sys.executable, floor.__file__, stack.temporal.address, self._client.namespace]
        process = await asyncio.create_subprocess_exec(
            *command, stdout=asyncio.subprocess.PIPE, env=stack.env
        )
        await process.stdout.readline()
        listener = asyncio.create_task(self._listen(process.stdout))
        try:
            yield self
        finally:
            listener.cancel()
            process.kill()
            await process.wait()

    async def _listen(self, output):
        async for line in output:
            mark, at = line.decode().split()
            self._waiting.pop(mark).set_result(float(at))

    async def send(self, thread):
        """Seconds from the send to the Assignment's start."""
        mark = str(next(_marks))
        started = self._waiting[mark] = asyncio.get_running_loop().create_future()
        sent = time.time()
        await self._client.start_workflow(
            "FloorThread",
            id=f"floor/{thread}",
            task_queue=floor.TASK_QUEUE,
            start_signal="trigger",
            start_signal_args=[mark],
        )
        return await asyncio.wait_for(started, PATIENCE_SECONDS) - sent

    def workflow_ids(self, thread):
        return [f"floor/{thread}", f"floor/{thread}/ticket"]


class Product:
    name = "product"

    def __init__(self, stack):
        self._stack = stack
        self._tickets = {}

    async def send(self, thread):
        """Seconds from the send to the Assignment's start marker. It returns once the answer is there."""
        stack, trigger = self._stack, trigger_for(Message(text="go", thread=thread))
        sent = time.time()
        await stack.inbox.submit([trigger])
        await asyncio.sleep(0.1)  # polling any sooner would take the processor from what is being timed
        [reply] = await wait_for_replies(stack.store, trigger.id, PATIENCE_SECONDS)
        assert reply.outcome == "ok", reply.text
        self._tickets[thread] = reply.ticket_id
        return (await stack.store.read(_last_start, reply.ticket_id)).timestamp() - sent

    def workflow_ids(self, thread):
        return [thread_workflow_id(scoped(SOURCE, thread)), ticket_workflow_id(self._tickets[thread])]


def _last_start(session, ticket_id):
    query = select(AssignmentRow.started_at).where(AssignmentRow.ticket_id == ticket_id)
    return session.exec(query.order_by(AssignmentRow.number.desc())).first()
