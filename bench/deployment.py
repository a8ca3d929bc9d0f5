"""A real deployment to measure: Temporal with the dev server's settings, a worker and a gateway."""

import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from tests.harness.stack import Stack
from tests.harness.temporal import TemporalServer

INSTANT = {"agents": {"main": {"executor": "command", "command": ["true"], "sandbox": "auto"}}}


@asynccontextmanager
async def deployment(config=INSTANT):
    async with AsyncExitStack() as closing:
        directory = Path(closing.enter_context(tempfile.TemporaryDirectory(prefix="threadwork-bench-")))
        temporal = TemporalServer(directory)
        closing.callback(temporal.kill)
        stack = Stack(directory, temporal, processes=True, env={})
        closing.push_async_callback(stack.close)
        await stack.open(config)
        await stack.start()
        yield stack
