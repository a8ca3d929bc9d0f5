"""A real deployment to measure: Temporal with the dev server's settings, a worker and a gateway."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psutil

from bench.subjects import PATIENCE_SECONDS
from tests.harness.processes import THREADWORK
from tests.harness.stack import Stack
from tests.harness.temporal import TemporalServer
from tests.upgrades.release import Release

BASELINE = "0.1.0"
INSTANT = {"agents": {"main": {"executor": "command", "command": ["true"], "sandbox": "off"}}}


@asynccontextmanager
async def deployment(config=INSTANT, env=(), program=THREADWORK):
    async with AsyncExitStack() as closing:
        directory = Path(closing.enter_context(tempfile.TemporaryDirectory(prefix="threadwork-bench-")))
        temporal = TemporalServer(directory)
        closing.callback(temporal.kill)
        stack = Stack(directory, temporal, processes=True, env=dict(env))
        closing.push_async_callback(stack.close)
        stack.worker.program = stack.gateway.program = program
        await stack.open(config, prepare_store=lambda _: None)
        await stack.worker.start()  # by itself, as it makes its release's tables
        await stack.gateway.start()
        yield stack


async def baseline_program():
    return (await asyncio.to_thread(Release(BASELINE).install)).program


def megabytes(pid):
    """Resident, with shared pages counted in full."""
    return psutil.Process(pid).memory_info().rss / 1e6


def cpu_seconds(pid):
    """With the agents' processes."""
    return sum(psutil.Process(pid).cpu_times()[:4])


async def until(condition):
    """The moment it holds. Finer than the tests' waits, which would show in the figures."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    return time.monotonic()
