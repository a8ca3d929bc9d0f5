import pytest

from tests.loopback.discord.server import LoopbackDiscord


@pytest.fixture
async def discord():
    async with LoopbackDiscord() as discord:
        yield discord
