import pytest

from tests.github.rig import Rig
from tests.loopback.github.server import LoopbackGitHub


@pytest.fixture
async def github():
    async with LoopbackGitHub() as github:
        yield github


@pytest.fixture
async def rig(github, tmp_path):
    rig = Rig(github, tmp_path)
    yield rig
    await rig.stop()
    rig.store.close()
