"""The gateway and the worker of `threadwork serve`, in one process so that each library is loaded once."""

import asyncio
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from schemas.deployment import Deployment
from threadwork.dev.namespace import prepare_namespace
from threadwork.dev.temporal_server import server_settings_of
from threadwork.serve import Role, serve
from threadwork.server.launch import require_agents
from threadwork.server.supervisor import READY
from threadwork.worker_process import run_worker


async def run_roles(deployment: Deployment, ready: Callable[[], None], terminated: asyncio.Event) -> None:
    """The gateway stays up while the worker drains, so that stops and new messages get through."""
    require_agents(deployment)  # the config may have changed since the supervisor began
    retention_days = server_settings_of(deployment).retention_days
    working = asyncio.Event()

    async def work() -> None:
        await prepare_namespace(deployment.settings.temporal, retention_days)
        await run_worker(deployment, working.set, terminated, alone=True)

    async def serve_gateway() -> None:
        await working.wait()  # after a crash, the turns that were cut off come first
        gateway = await asyncio.to_thread(_import_gateway)
        await gateway(deployment, ready)

    async def give_up_starting() -> None:
        await terminated.wait()
        if not working.is_set():
            worker.cancel()

    async with asyncio.TaskGroup() as tasks:
        worker = tasks.create_task(work())
        others = [tasks.create_task(serve_gateway()), tasks.create_task(give_up_starting())]
        await asyncio.wait([worker])
        for task in others:
            task.cancel()


def _import_gateway() -> Role:
    from threadwork.gateway_process import run_gateway

    return run_gateway


def main(config: Path) -> None:
    terminated, supervisor = asyncio.Event(), os.getppid()
    role = partial(run_roles, terminated=terminated)
    serve(role, "server", config, terminated, announce=lambda: os.kill(supervisor, READY))


if __name__ == "__main__":  # not through the command line, whose libraries would stay in memory
    main(Path(sys.argv[1]))
