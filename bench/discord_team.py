"""A deployment on the loopback Discord with the config that `init` writes, of this release or an earlier one."""

import asyncio
import subprocess
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import yaml
from dotenv import dotenv_values

from bench.deployment import deployment
from tests.harness.processes import THREADWORK, clean_environment
from tests.harness.stack import merged
from tests.loopback.discord.server import LoopbackDiscord


def _written_by_init(program, flags, variables):
    with tempfile.TemporaryDirectory() as folder:
        environment = clean_environment(folder, **variables)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        subprocess.run([program, "init", *flags], cwd=folder, env=environment, check=True, **quiet)
        config = yaml.safe_load(Path(folder, "threadwork.yaml").read_text())
        return config, dotenv_values(Path(folder, ".env"))


@asynccontextmanager
async def discord_team(flags, variables, changes=lambda discord: {}, program=THREADWORK):
    """`flags` and `variables` are those for `init` that choose the agent. Yields the Discord and the stack."""
    async with LoopbackDiscord(speedup=1) as discord:
        discord.limits.set("threads", 50, 20)  # 0.1.0 makes no second thread if the reset is over 30 s away
        urls = discord.config()
        flags = (*flags, "--allow", discord.alice.id, "--discord-api-url", urls["apiBaseUrl"])
        flags += ("--discord-gateway-url", urls["gatewayUrl"])
        variables = variables | {"DISCORD_TOKEN": discord.bot.token}
        config, secrets = await asyncio.to_thread(_written_by_init, program, flags, variables)
        config["agents"]["main"].setdefault("sandbox", "auto")  # the tests' stack would turn it off
        async with deployment(merged(config, changes(discord)), variables | secrets, program) as stack:
            await discord.connected()
            yield discord, stack
