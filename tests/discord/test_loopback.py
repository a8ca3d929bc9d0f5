"""The stand-in is only worth something if it refuses what Discord refuses. Plain discord.py checks that."""

import asyncio

import discord as dpy
import pytest

from gateway.discord.endpoints import point_at
from schemas.settings.discord import DiscordSettings
from tests.loopback.discord.server import LoopbackDiscord


class Client(dpy.Client):
    async def before_identify_hook(self, shard_id, *, initial=False):
        """Skips discord.py's five seconds before identifying again."""


@pytest.fixture
async def server():
    async with LoopbackDiscord(acknowledge_seconds=60) as server:
        point_at(DiscordSettings.model_validate(server.config()))
        yield server


@pytest.fixture
async def client(server):
    intents = dpy.Intents(guilds=True, messages=True, message_content=True)
    async with Client(intents=intents, guild_ready_timeout=0.01) as client:
        await client.login(server.bot.token)
        yield client


async def code_of(call):
    with pytest.raises(dpy.HTTPException) as caught:
        await call
    return caught.value.code


async def test_rest_refuses_what_discord_refuses(server, client):
    general = await client.fetch_channel(int(server.general.id))
    assert await code_of(general.send("x" * 2001)) == 50035
    first = await general.send("@everyone", nonce="n")
    assert (await general.send("again", nonce="n")).id == first.id
    assert [post.pings for post in server.posts()] == [{"everyone"}]

    thread = await general.create_thread(name="work", message=first)
    assert thread.id == first.id
    assert await code_of(general.create_thread(name="work", message=first)) == 160004
    inside = await thread.send("hello")
    server.archive(server.channels[str(thread.id)])
    assert await code_of(inside.edit(content="changed")) == 50083

    webhooks = [await general.create_webhook(name="hook") for _ in range(15)]
    assert await code_of(general.create_webhook(name="hook")) == 30007
    assert await code_of(webhooks[0].send("hi", username="Discord helper")) == 50035

    for number in range(120):
        server.post(server.alice, server.general, str(number))
    read = [it.content async for it in general.history(after=first, limit=None) if not it.is_system()]
    assert read == [str(number) for number in range(120)]
    server.deny(server.general, "read_message_history", "send_messages")
    assert [it async for it in general.history()] == []
    assert await code_of(general.send("hi")) == 50013


async def test_the_gateway_replays_only_on_resume_and_carries_interactions(server, client):
    heard = []
    tree = dpy.app_commands.CommandTree(client)

    @client.event
    async def on_message(message):
        heard.append(message.content)

    @tree.command(description="Repeats")
    async def echo(interaction: dpy.Interaction, text: str):
        await interaction.response.defer(ephemeral=True)
        await interaction.edit_original_response(content=text)
        await interaction.followup.send("more", ephemeral=True)

    await tree.sync()
    running = asyncio.create_task(client.connect())
    await client.wait_until_ready()
    for text, resume in (("replayed", True), ("lost", False)):
        server.reconnect(resume=resume)
        server.post(server.alice, server.general, text)
        await server.connected()
    server.dm(server.alice, "live")
    await server.until(lambda: "live" in heard)
    assert heard == ["replayed", "live"]

    asked = await server.slash(server.alice, server.general, "echo", text="hi")
    await server.until(lambda: asked.answers == ["hi", "more"])
    await client.close()
    await running


async def test_a_missing_intent_closes_the_gateway(server, client):
    server.bot.message_content = False
    with pytest.raises(dpy.PrivilegedIntentsRequired):
        await client.connect()
