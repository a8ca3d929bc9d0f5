"""A stack's workers and gateways, each a task in this process or a real process."""

import asyncio
import os
from contextlib import suppress
from pkgutil import resolve_name
from unittest.mock import patch

import yaml

from tests.harness.ports import free_port
from tests.harness.processes import THREADWORK, Child
from tests.harness.waiting import eventually
from threadwork.config.load import load_deployment

ENTRY_POINTS = {"worker": "worker:run_worker", "gateway": "threadwork.gateway_process:run_gateway"}


class _Role:
    """The first of a role has the stack's own config and state directory."""

    def __init__(self, name, stack, number=0, *, apart=False):
        self._name = name
        self._stack = stack
        self._label = f"{name}{number + 1}" if number else name
        self._port = free_port() if number and name == "gateway" else None
        alone = apart and self._label != "gateway"  # whose state directory the command line shares
        self.state_dir = stack.directory / f"state-{self._label}" if alone else stack.state_dir
        self.config_path = stack.directory / f"{self._label}.yaml" if self._port else stack.config_path

    @property
    def env(self):
        own = {"THREADWORK_CONFIG": str(self.config_path), "THREADWORK_STATE_DIR": str(self.state_dir)}
        return self._stack.env | own

    @property
    def deployment(self):
        if self.env == self._stack.env:
            return self._stack.deployment
        with patch.dict(os.environ, self.env):
            return load_deployment(self.config_path)

    def configure(self, config):
        if self._port:
            own = config | {"http": config["http"] | {"port": self._port}}
            self.config_path.write_text(yaml.safe_dump(own, sort_keys=False))

    async def restart(self):
        await self.stop()
        await self.start()


class TaskRole(_Role):
    _task = None

    async def start(self):
        """Returns once it is ready, or raises what it failed with."""
        assert self._task is None, f"The {self._name} is already running."
        ready = asyncio.Event()
        run = resolve_name(ENTRY_POINTS[self._name])
        task = self._task = asyncio.create_task(run(self.deployment, ready.set))
        await eventually(lambda: ready.is_set() or task.done(), f"the {self._name} to be ready")
        if task.done():
            await self.stop()

    async def stop(self):
        task, self._task = self._task, None
        if task:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


class ProcessRole(_Role):
    child = None
    program = THREADWORK  # a test of upgrading sets another release's

    @property
    def log(self):
        return self._stack.directory / f"{self._label}.log"

    @property
    def pid(self):
        return self.child.pid

    async def start(self):
        assert self.child is None, f"The {self._name} is already running."
        stack = self._stack
        child = self.child = Child(
            [self.program, self._name], log=self.log, env=self.env, cwd=stack.directory
        )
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


class Together:
    """All of one role, handled as one."""

    def __init__(self, members):
        self._members = members

    async def start(self):
        await all_of(member.start() for member in self._members)

    async def stop(self):
        """The worst exit status."""
        return max(await all_of(member.stop() for member in self._members), key=bool)

    async def kill(self):
        await all_of(member.kill() for member in self._members)

    async def restart(self):
        await self.stop()
        await self.start()


async def all_of(steps):
    """Let every step finish before any failure is raised."""
    outcomes = await asyncio.gather(*steps, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return outcomes
