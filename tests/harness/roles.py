"""A stack's worker or gateway, as a task in this process or as a real process."""

import asyncio
from contextlib import suppress
from pkgutil import resolve_name

from tests.harness.processes import THREADWORK, Child
from tests.harness.waiting import eventually

ENTRY_POINTS = {"worker": "worker:run_worker", "gateway": "threadwork.gateway_process:run_gateway"}


class TaskRole:
    def __init__(self, name, stack):
        self._name = name
        self._stack = stack
        self._task = None

    async def start(self):
        """Returns once it is ready, or raises what it failed with."""
        assert self._task is None, f"The {self._name} is already running."
        ready = asyncio.Event()
        run = resolve_name(ENTRY_POINTS[self._name])
        task = self._task = asyncio.create_task(run(self._stack.deployment, ready.set))
        await eventually(lambda: ready.is_set() or task.done(), f"the {self._name} to be ready")
        if task.done():
            await self.stop()

    async def stop(self):
        task, self._task = self._task, None
        if task:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def restart(self):
        await self.stop()
        await self.start()


class ProcessRole:
    def __init__(self, name, stack):
        self._name = name
        self._stack = stack
        self.log = stack.directory / f"{name}.log"
        self.child = None

    @property
    def pid(self):
        return self.child.pid

    async def start(self):
        assert self.child is None, f"The {self._name} is already running."
        stack = self._stack
        child = self.child = Child([THREADWORK, self._name], log=self.log, env=stack.env, cwd=stack.directory)
        await child.until(
            lambda: any(line.startswith("ready") for line in child.output().splitlines()),
            f"the {self._name} is ready",
        )

    async def stop(self):
        """SIGTERM, and the exit status."""
        child, self.child = self.child, None
        return await child.stop() if child else None

    async def kill(self):
        child, self.child = self.child, None
        if child:
            child.kill()

    async def restart(self):
        await self.stop()
        await self.start()
