from datetime import timedelta

import pytest

from tests.discord.team import AGENTS
from tests.harness.stack import merged
from tests.loopback.discord.server import LoopbackDiscord

NO_STATUS = {"statusAfterSeconds": 3600}  # so that the posts do not depend on the machine's speed


@pytest.fixture
async def discord():
    async with LoopbackDiscord(acknowledge_seconds=60) as discord:
        yield discord


@pytest.fixture
def deploy(discord, stack, monkeypatch):
    """The real gateway, worker and Temporal, with alice listed. `keys` are those of `channels.discord`."""
    # Or on a busy machine, a slash command's response would come too late to be private.
    monkeypatch.setattr("gateway.discord.interactions.HOLD", timedelta(seconds=60))

    async def deploy(config=None, options=None, **keys):
        account = discord.config(**{"allowFrom": [discord.alice.id]} | keys)
        base = {"agents": AGENTS, "channels": {"discord": account}, "session": NO_STATUS}
        s = await stack(merged(base, config or {}), **options or {})
        await discord.connected()
        return s

    return deploy
