import pytest

from tests.agents.scripted_acp import COMMAND
from tests.loopback.discord.server import LoopbackDiscord


@pytest.fixture
def deploy(stack):
    """A stack with the scripted agent, whose settings are the keywords."""

    def deploy(config=None, **agent):
        return stack({"agents": {"main": {"executor": "acp", "command": COMMAND, **agent}}} | (config or {}))

    return deploy


@pytest.fixture
async def discord():
    async with LoopbackDiscord(acknowledge_seconds=60) as discord:
        discord.carol = discord.add_user("carol")
        yield discord


@pytest.fixture
def deploy_on_discord(discord, deploy):
    """Alice and Carol are listed, and Bob is a guest."""

    async def deploy_on_discord(config=None, **agent):
        account = discord.config(allowFrom=[discord.alice.id, discord.carol.id])
        s = await deploy({"channels": {"discord": account}} | (config or {}), **agent)
        await discord.connected()
        return s

    return deploy_on_discord
