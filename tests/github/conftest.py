import pytest

from tests.github.rig import GitHubRig
from tests.loopback.github.server import LoopbackGitHub


@pytest.fixture
async def github():
    async with LoopbackGitHub() as github:
        yield github


@pytest.fixture
async def rig(github, tmp_path):
    async with GitHubRig(github, tmp_path) as rig:
        yield rig
