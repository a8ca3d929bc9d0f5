"""Starting, idling and recovering."""

import asyncio
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.deployment import deployment, megabytes, until
from tests.agents.scripted_acp import COMMAND
from tests.app.dev import Dev
from tests.core.probes import count_lines
from tests.harness.processes import THREADWORK
from tests.loopback.discord.server import LoopbackDiscord

ROUNDS = 5
IDLE_SECONDS = 5


async def _dev_starts():
    times = []
    with tempfile.TemporaryDirectory() as folder, Dev(Path(folder)) as dev:
        for _ in range(1 + ROUNDS):
            began = time.monotonic()
            await dev.start()
            times.append(time.monotonic() - began)
            if len(times) > ROUNDS:
                await dev.ask("echo hello")
                memory = await _idle(dev.process("worker").pid, dev.process("gateway").pid)
            await dev.child.stop()
        dev.child = None  # or its log is printed
    return times[1:], memory  # the first start makes the databases


async def _idle(*pids):
    await asyncio.sleep(IDLE_SECONDS)
    worker, gateway = map(megabytes, pids)
    return f"worker {worker:.0f} + gateway {gateway:.0f} = {worker + gateway:.0f} MB"


def _help():
    began = time.monotonic()
    subprocess.run([THREADWORK, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


async def _resumption(stack, number):
    """The worker is started again at once, as a supervisor would."""
    mark = stack.directory / f"turns-{number}"
    asked = await stack.post(f"touch {mark}; wait {mark}-go; say done")
    await until(lambda: count_lines(mark) == 1)
    await asyncio.sleep(1)
    killed = time.monotonic()
    await stack.worker.kill()
    await stack.worker.start()
    resumed = await until(lambda: count_lines(mark) == 2)
    Path(f"{mark}-go").touch()
    await stack.reply(asked)
    return resumed - killed


async def report(options):
    starts, bare = await _dev_starts()
    async with LoopbackDiscord(speedup=1) as discord:
        config = {
            "agents": {"main": {"executor": "acp", "command": COMMAND}},
            "channels": {"discord": discord.config(allowFrom=[discord.alice.id])},
        }
        async with deployment(config) as stack:
            await discord.connected()
            discord.mention(discord.alice, discord.general, "say warm")
            await discord.wait_for_post(discord.general, "warm")
            loaded = await _idle(stack.worker.pid, stack.gateway.pid)
            resumptions = [await _resumption(stack, number) for number in range(ROUNDS)]
    print(f"\n`threadwork dev` to `ready`, warm, p50 of {ROUNDS}: {statistics.median(starts):.1f} s.")
    print(f"`threadwork --help`, p50 of {ROUNDS}: {statistics.median(_help() for _ in range(ROUNDS)):.2f} s.")
    print(f"Worker kill -9 to the turn's resuming, the worst of {ROUNDS}: {max(resumptions):.1f} s.")
    print(f"Idle after one answer, with no config: {bare}.\nWith Discord and an ACP agent: {loaded}.")
