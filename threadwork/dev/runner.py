"""`threadwork dev`: a Temporal dev server, a worker and a gateway, which live and die together."""

import asyncio
import os
import shlex
import shutil
import signal
import sys
from asyncio.subprocess import Process
from datetime import timedelta
from pathlib import Path

from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.service import RPCError

from gateway.http.token import find_token
from gateway.http.wire import base_url
from panel.access import sign_in_link
from schemas.deployment import Deployment
from schemas.settings.temporal import UI_VARIABLE
from threadwork import temporal
from threadwork.dev.children import Children, relay_output, send, tethered_children
from threadwork.dev.preflight import free_listeners, sole_use_of
from threadwork.dev.temporal_server import load_server_settings, server_command
from threadwork.errors import UserError

START_SECONDS = 120
RETRY_SECONDS = 0.05

_NO_CONFIG = """\
No agent or Source is configured, so this serves the http Source with one agent, `sh`,
which runs each request as a shell command. Try it from another terminal:

  {program} ask 'echo hello'

For a real agent and Discord, run `{program} init`.
Or put this in threadwork.yaml, and DISCORD_TOKEN=... in .env beside it:

  agents:
    main: {{executor: acp, command: [opencode, acp]}}
  channels:
    discord:
      token: ${{DISCORD_TOKEN}}
      allowFrom: [YOUR_DISCORD_USER_ID]
"""


async def run_dev(deployment: Deployment, cli: Path, ui_port: int | None, terminated: asyncio.Event) -> None:
    """Until it is cancelled, a child dies, or it is `terminated` and its worker has drained."""
    config, state_dir = deployment.config_path, deployment.state_dir
    settings = load_server_settings(config.parent if config else Path.cwd())
    with sole_use_of(state_dir):
        server, ui, api = free_listeners(deployment.settings, ui_port)
        command = server_command(
            cli,
            host=server.host,
            port=server.port,
            db_file=state_dir / "temporal.db",
            ui_port=ui.port,
            namespace=deployment.settings.temporal.namespace,
            settings=settings,
        )
        os.environ[UI_VARIABLE] = ui.url
        async with tethered_children() as children, asyncio.TaskGroup() as tasks:
            start = _Start(deployment, children, tasks)
            tasks.create_task(start.end_once(terminated))
            await start.everything(command, settings.retention_days)
            if not deployment.settings.model_fields_set & {"agents", "channels"}:
                program = "threadwork" if shutil.which("threadwork") else shlex.quote(_script())
                print(_NO_CONFIG.format(program=program))
            if token := find_token(deployment):
                print(f"Sign in to the panel: {sign_in_link(base_url(deployment.settings.http), token)}")
            print(f"ready: API {api.url}, Temporal UI {ui.url}, state in {state_dir}", flush=True)


def _script() -> str:
    return str(Path(sys.executable).with_name("threadwork"))


class _Start:
    """Each child leaves a task in the group, which fails when the child exits."""

    def __init__(self, deployment: Deployment, children: Children, tasks: asyncio.TaskGroup) -> None:
        self._deployment, self._children, self._tasks = deployment, children, tasks
        self._log = deployment.state_dir / "temporal.log"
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
                await self._set_retention(retention_days)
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

    async def _set_retention(self, days: int) -> None:
        """Returns once the server has answered."""
        settings = self._deployment.settings.temporal
        config = NamespaceConfig()
        config.workflow_execution_retention_ttl.FromTimedelta(timedelta(days=days))
        request = UpdateNamespaceRequest(namespace=settings.namespace, config=config)
        while True:
            try:
                client = await temporal.connect(settings)
                await client.workflow_service.update_namespace(request)
                return
            except (UserError, RPCError):
                await asyncio.sleep(RETRY_SECONDS)


async def _fail_on_exit(process: Process, name: str, hint: str) -> None:
    status = await process.wait()
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    raise UserError(f"{name} {how}, so `threadwork dev` has stopped. {hint}")
