"""`threadwork serve` with Discord and an ACP agent: its idle memory, and a turn's resuming after kill -9."""

import asyncio
import tempfile
import time
from pathlib import Path

from bench.deployment import until
from bench.processes import IDLE_SECONDS, ROUNDS
from schemas.settings.temporal import TemporalSettings
from tests.agents.scripted_acp import COMMAND
from tests.core.probes import count_lines
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.server.machine import Machine
from threadwork.server.supervisor import STABLE_SECONDS

AGENT = {"executor": "acp", "command": COMMAND}


def _memory(processes):
    found = [process.memory_full_info() for process in processes]
    pss, rss = sum(it.pss for it in found), sum(it.rss for it in found)
    return f"{pss / 1e6:.0f} MB ({pss / 2**20:.0f} MiB) | {rss / 1e6:.0f} MB"


def _own_processes(machine):
    """Without the agent and its sandbox."""
    roles = machine.part("roles")
    janitors = [it for it in roles.children() if "executors.janitor" in it.cmdline()]
    agents = set(roles.children(recursive=True)) - set(janitors)
    return [it for it in machine.processes() if it not in agents]


async def _resumption(machine, discord, number):
    name = f"turns-{number}"
    discord.mention(discord.alice, discord.general, f"touch {name}; wait go; say done {number}")
    mark = await eventually(lambda: next(machine.state_dir.glob(f"tickets/*/work/{name}"), None))
    # The supervisor pauses before it restarts a part that has died twice in a short time.
    await asyncio.sleep(max(1, machine.part("roles").create_time() + STABLE_SECONDS + 2 - time.time()))
    killed = time.monotonic()
    machine.part("roles").kill()
    resumed = await until(lambda: count_lines(mark) == 2)
    mark.with_name("go").touch()
    await discord.wait_for_post(discord.general, f"done {number}")
    return resumed - killed


async def report(options):
    async with LoopbackDiscord(speedup=1) as discord:
        with tempfile.TemporaryDirectory() as folder, Machine(Path(folder, "server")) as machine:
            account = discord.config(allowFrom=[discord.alice.id])
            usual = {"heartbeatSeconds": TemporalSettings().heartbeat_seconds}
            machine.configure(
                {"agents": {"main": AGENT}, "channels": {"discord": account}, "temporal": usual}
            )
            await machine.serve()
            await discord.connected()
            discord.mention(discord.alice, discord.general, "tools; say warm")
            await discord.wait_for_post(discord.general, "warm")
            await asyncio.sleep(IDLE_SECONDS)
            everything, temporal = _own_processes(machine), machine.part("start-dev")
            print("\n| Idle under `serve`, after one answer | PSS | RSS |\n|---|---|---|")
            print(f"| Without Temporal's server | {_memory(set(everything) - {temporal})} |")
            print(f"| With it | {_memory(everything)} |", flush=True)
            times = [await _resumption(machine, discord, number) for number in range(ROUNDS)]
            print(
                f"\nkill -9 to the turn's resuming under `serve`, the worst of {ROUNDS}: {max(times):.1f} s."
            )
            await machine.child.stop()
            machine.child = None  # or its log is printed
