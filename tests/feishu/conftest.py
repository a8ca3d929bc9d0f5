import pytest

from tests.agents.scripted_acp import COMMAND
from tests.harness.stack import merged
from tests.harness.waiting import PATIENCE_SECONDS
from tests.loopback.feishu.server import LoopbackFeishu
from threadwork.contract.rig import Rig

AGENTS = {"main": {"executor": "acp", "command": COMMAND}}


@pytest.fixture
async def feishu(monkeypatch):
    monkeypatch.setattr("gateway.feishu.people.NAME_WAIT_SECONDS", PATIENCE_SECONDS)
    async with LoopbackFeishu() as feishu:
        yield feishu


@pytest.fixture
async def rig(feishu, tmp_path):
    """The Source and the Channel alone, with alice listed."""
    async with Rig("feishu", feishu.config(allowFrom=[feishu.alice.id]), tmp_path) as rig:
        yield rig


@pytest.fixture
def deploy(feishu, stack):
    """The real gateway, worker and Temporal, with alice listed. `keys` are those of `channels.feishu`."""

    async def deploy(config=None, options=None, **keys):
        account = feishu.config(**{"allowFrom": [feishu.alice.id]} | keys)
        s = await stack(
            merged({"agents": AGENTS, "channels": {"feishu": account}}, config or {}), **options or {}
        )
        await feishu.connected()
        return s

    return deploy
