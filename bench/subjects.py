"""The two things that are timed, behind one face: send a message, and learn when its Assignment started."""

import asyncio
import json
import sqlite3
import sys
import time
from collections import defaultdict
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from itertools import count, takewhile

from bench import floor
from gateway.http.triggers import SOURCE, trigger_for
from gateway.http.wire import Message
from schemas.ids import scoped, thread_workflow_id, ticket_workflow_id

PATIENCE_SECONDS = 120
POLL_SECONDS = 0.02
_marks = count()


class _Subject:
    def __init__(self):
        self._starts = defaultdict(asyncio.Future)

    async def send(self, thread):
        """Seconds from the send to the Assignment's start."""
        sent = time.time()
        return await self.started(await self.submit(thread)) - sent

    async def started(self, mark):
        return await asyncio.wait_for(self._starts[mark], PATIENCE_SECONDS)


class Floor(_Subject):
    name = "floor"

    def __init__(self, stack):
        super().__init__()
        self.stack = stack

    @asynccontextmanager
    async def running(self):
        stack = self.stack
        command = [sys.executable, floor.__file__, stack.temporal.address, stack.client.namespace]
        process = await asyncio.create_subprocess_exec(
            *command, stdout=asyncio.subprocess.PIPE, env=stack.env
        )
        self.pid = process.pid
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
            self._starts[mark].set_result(float(at))

    async def submit(self, thread):
        mark = str(next(_marks))
        await self.stack.client.start_workflow(
            "FloorThread",
            id=f"floor/{thread}",
            task_queue=floor.TASK_QUEUE,
            start_signal="trigger",
            start_signal_args=[mark],
        )
        return mark

    async def settled(self):
        """The floor answers nobody."""

    def workflow_ids(self, thread):
        return [f"floor/{thread}", f"floor/{thread}/ticket"]


class Product(_Subject):
    """It reads start markers and answers straight from the store, which costs next to nothing."""

    def __init__(self, stack, name="product"):
        super().__init__()
        self.stack, self.name = stack, name
        self.pid = stack.worker.pid
        self._unanswered, self._threads, self._tickets = set(), {}, {}

    @asynccontextmanager
    async def running(self):
        with closing(sqlite3.connect(self.stack.state_dir / "threadwork.db")) as database:
            watcher = asyncio.create_task(self._watch(database))
            try:
                yield self
            finally:
                watcher.cancel()

    async def _watch(self, database):
        assignment = answer = 0
        while True:
            await asyncio.sleep(POLL_SECONDS)
            query = "SELECT rowid, ticket_id, inputs, started_at FROM assignments WHERE rowid > ?"
            rows = database.execute(query, [assignment]).fetchall()
            # One that is in the queue has a row already, and is read again until it starts.
            assignment = max((row[0] for row in takewhile(lambda row: row[3], rows)), default=assignment)
            for _, ticket_id, inputs, at in rows:
                for mark in filter(self._threads.__contains__, json.loads(inputs) if at else ()):
                    self._tickets[self._threads.pop(mark)] = ticket_id
                    self._starts[mark].set_result(datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp())
            query = "SELECT a.rowid, trigger_id, body FROM answers a JOIN writes ON id = write_id WHERE a.rowid > ?"
            for answer, mark, write in database.execute(query, [answer]).fetchall():  # noqa: B007, B020
                if mark in self._unanswered and json.loads(write)["outcome"] == "ok":
                    self._unanswered.remove(mark)

    async def submit(self, thread):
        [mark] = await self.submit_many(thread, 1)
        return mark

    async def submit_many(self, thread, number):
        triggers = [trigger_for(Message(text="go", thread=thread)) for _ in range(number)]
        marks = [trigger.id for trigger in triggers]
        self._unanswered.update(marks)
        self._threads |= dict.fromkeys(marks, thread)
        await self.stack.inbox.submit(triggers)
        return marks

    async def settled(self):
        """Every message has its answer."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while self._unanswered:  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)

    def workflow_ids(self, thread):
        return [thread_workflow_id(scoped(SOURCE, thread)), ticket_workflow_id(self._tickets[thread])]
