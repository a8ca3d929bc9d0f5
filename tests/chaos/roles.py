"""A worker or a gateway that is started again whenever it is down, as systemd would."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager

from tests.harness.processes import Child

LOOK_SECONDS = 0.2


class Supervised:
    def __init__(self, name, command, stack):
        self.name, self._command, self._stack = name, command, stack
        self.crashes = 0
        self._child, self._down_seconds = None, 0
        self._ready = asyncio.Event()
        self._turn = asyncio.Lock()  # one fault at a time

    async def run(self):
        """Until cancelled. It may refuse to start while Temporal or the store is away."""
        stack = self._stack
        try:
            while True:
                log = stack.directory / f"{self.name}.log"
                child = self._child = Child(self._command, log=log, env=stack.env, cwd=stack.directory)
                self._down_seconds = 0
                while child.exit_code() is None:
                    if not self._ready.is_set() and "\nready" in f"\n{child.output()}":
                        self._ready.set()
                    await asyncio.sleep(LOOK_SECONDS)
                self.crashes += self._ready.is_set()
                self._ready.clear()
                await asyncio.sleep(self._down_seconds)
        finally:
            self._child.kill()

    @property
    def is_ready(self):
        return self._ready.is_set()

    @asynccontextmanager
    async def at_hand(self):
        """It runs, and no other fault has it."""
        async with self._turn:
            await self._ready.wait()
            yield

    def kill(self, down_seconds):
        self._ready.clear()
        self._down_seconds = down_seconds
        self._child.kill()

    async def freeze(self, seconds):
        os.kill(self._child.pid, signal.SIGSTOP)
        await asyncio.sleep(seconds)
        os.kill(self._child.pid, signal.SIGCONT)
