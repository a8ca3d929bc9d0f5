import asyncio
from contextlib import suppress

from tests.harness.waiting import PATIENCE_SECONDS


async def test_the_gateway_stops_although_discord_py_loses_a_cancellation(discord, stack, monkeypatch):
    connecting, ended = asyncio.Event(), asyncio.Event()

    async def connect(_client):
        connecting.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    monkeypatch.setattr("discord.Client.connect", connect)
    s = await stack({"channels": {"discord": discord.config()}}, start=("gateway",))
    await connecting.wait()
    done, _ = await asyncio.wait([asyncio.create_task(s.gateway.stop())], timeout=PATIENCE_SECONDS)
    assert done and ended.is_set()
