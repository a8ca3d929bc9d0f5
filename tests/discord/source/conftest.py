from datetime import timedelta

import pytest

from tests.discord.source.listening import Listener
from tests.loopback.discord.server import LoopbackDiscord


@pytest.fixture
async def discord():
    async with LoopbackDiscord(heartbeat_seconds=0.2, acknowledge_seconds=60) as discord:
        yield discord


@pytest.fixture
async def listener(discord, tmp_path, monkeypatch):
    # Or on a busy machine, a response would come too late to be shown.
    monkeypatch.setattr("gateway.discord.interactions.HOLD", timedelta(seconds=60))
    listener = Listener(discord, tmp_path)
    yield listener
    await listener.stop()
    listener.store.close()
