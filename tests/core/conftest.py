import pytest

from tests.core.probes import AGENTS
from tests.harness.stack import merged
from tests.loopback.discord.server import LoopbackDiscord


@pytest.fixture
async def discord():
    async with LoopbackDiscord(acknowledge_seconds=60) as discord:
        yield discord


@pytest.fixture
def deploy(discord, stack):
    """A stack on the loopback Discord, where `general` has the acp agent. `bound` gives each Ticket a thread."""

    async def deploy(config=None, *, bound=False, **options):
        account = discord.config(
            allowFrom=[discord.alice.id], threadBindings={"spawnSubagentSessions": bound}
        )
        base = {
            "agents": AGENTS,
            "channels": {"discord": account},
            "session": {"statusAfterSeconds": 3600},  # so that the posts do not depend on the machine's speed
        }
        s = await stack(merged(base, config or {}), **options)
        await discord.connected()
        return s

    return deploy
