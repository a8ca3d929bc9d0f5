"""`threadwork dev`: a Temporal dev server, a worker and a gateway, which live and die together."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import Process
from pathlib import Path

from schemas.deployment import Deployment
from schemas.settings.temporal import UI_VARIABLE
from threadwork.dev.children import Children, relay_output, send, tethered_children
from threadwork.dev.namespace import prepare_namespace
from threadwork.dev.preflight import free_listeners, sole_use_of
from threadwork.dev.temporal_server import LOG_FILE, embedded_command, server_settings_of
from threadwork.dev.welcome import welcome
from threadwork.errors import UserError

START_SECONDS = 120


async def run_dev(deployment: Deployment, cli: Path, ui_port: int | None, terminated: asyncio.Event) -> None:
    """Until it is cancelled, a child dies, or it is `terminated` and its worker has drained."""
    settings = server_settings_of(deployment)
    with sole_use_of(deployment.state_dir):
        server, ui, api = free_listeners(deployment.settings, ui_port)
        os.environ[UI_VARIABLE] = ui.url
        async with tethered_children() as children, asyncio.TaskGroup() as tasks:
            start = _Start(deployment, children, tasks)
            tasks.create_task(start.end_once(terminated))
            await start.everything(
                embedded_command(cli, deployment, settings, server, ui), settings.retention_days
            )
            print(welcome(deployment, api.url, ui.url), flush=True)


class _Start:
    """Each child leaves a task in the group, which fails when the child exits."""

    def __init__(self, deployment: Deployment, children: Children, tasks: asyncio.TaskGroup) -> None:
        self._deployment, self._children, self._tasks = deployment, children, tasks
        self._log = deployment.state_dir / LOG_FILE
        self._main = asyncio.current_task()
        self._worker: tuple[Process, asyncio.Task[None]] | None = None  # and the watch on its exit

    async def end_once(self, terminated: asyncio.Event) -> None:
        """Temporal and the gateway stay up for the drain, so that answers and stops get through."""
        await terminated.wait()
        if self._worker:
            process, watch = self._worker
            watch.cancel()
            send(process, signal.SIGTERM)
            await process.wait()
        if self._main:
            self._main.cancel()

    async def everything(self, server: list[str], retention_days: int) -> None:
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._temporal(server)
                gateway = await self._role("gateway")  # unlike the worker, it can start without Temporal
                await prepare_namespace(self._deployment.settings.temporal, retention_days)
                worker = await self._role("worker", "--alone")
                await gateway.wait()
                await worker.wait()
        except TimeoutError:
            raise UserError(
                f"Not ready after {START_SECONDS} seconds; look for the cause above and in {self._log}."
            ) from None

    async def _temporal(self, command: list[str]) -> None:
        with self._log.open("wb") as log:
            process = await self._children.start(command, stdout=log, stderr=log)
        self._tasks.create_task(_fail_on_exit(process, "The Temporal server", f"Its log is {self._log}."))

    async def _role(self, name: str, *options: str) -> asyncio.Event:
        # Without -P, a worker.py or a store/ in the working directory would be imported in place of ours.
        command = [sys.executable, "-P", "-m", "threadwork", name, *options]
        if config := self._deployment.config_path:
            command += ["--config", str(config)]
        # A pipe of our own: with asyncio's, a child's exit is seen only once its descendants close it too.
        read, write = os.pipe()
        with os.fdopen(write, "wb") as stdout:
            process = await self._children.start(command, stdout=stdout)
        ready = asyncio.Event()
        self._tasks.create_task(relay_output(os.fdopen(read, "rb"), ready))
        watch = self._tasks.create_task(
            _fail_on_exit(process, f"The {name}", "Any message of its own is above.")
        )
        if name == "worker":
            self._worker = process, watch
        return ready


async def _fail_on_exit(process: Process, name: str, hint: str) -> None:
    status = await process.wait()
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    raise UserError(f"{name} {how}, so `threadwork dev` has stopped. {hint}")
