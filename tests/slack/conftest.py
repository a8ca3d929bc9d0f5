import pytest

from tests.agents.scripted_acp import COMMAND
from tests.harness.stack import merged
from tests.harness.waiting import PATIENCE_SECONDS
from tests.loopback.slack.server import LoopbackSlack
from threadwork.contract.rig import Rig

AGENTS = {"main": {"executor": "acp", "command": COMMAND}}


@pytest.fixture
async def slack(monkeypatch):
    monkeypatch.setattr("gateway.slack.directory.NAME_WAIT_SECONDS", PATIENCE_SECONDS)
    async with LoopbackSlack() as slack:
        yield slack


@pytest.fixture
async def rig(slack, tmp_path):
    """The Source and the Channel alone, with alice listed."""
    async with Rig("slack", slack.config(allowFrom=[slack.alice.id]), tmp_path) as rig:
        yield rig


@pytest.fixture
def deploy(slack, stack):
    """The real gateway, worker and Temporal, with alice listed. `keys` are those of `channels.slack`."""

    async def deploy(config=None, options=None, **keys):
        account = slack.config(**{"allowFrom": [slack.alice.id]} | keys)
        s = await stack(
            merged({"agents": AGENTS, "channels": {"slack": account}}, config or {}), **options or {}
        )
        await slack.connected()
        return s

    return deploy
