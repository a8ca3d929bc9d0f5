import asyncio

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

from gateway.http.connector import HttpConnector
from schemas.ports import Tool
from schemas.signals import Follow, Post
from tests.agents.scripted_acp import call
from tests.harness.waiting import eventually


async def call_with(token, tool, **arguments):
    """Through the SDK's own client."""
    url, authorization = token.split(" ", 1)
    async with (
        httpx2.AsyncClient(headers={"Authorization": authorization}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        return (await client.call_tool(tool, arguments)).content[0].text


async def status_with(token):
    url, authorization = token.split(" ", 1)
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as http:
        return (await http.post(url, headers={"Authorization": authorization}, json={})).status_code


@pytest.mark.one_worker(reason="It needs two agents on one worker's tool server.")
async def test_a_token_acts_for_its_own_ticket_and_only_during_an_assignment(deploy):
    s = await deploy()
    idle, busy = await asyncio.gather(s.ask("token", thread="idle"), s.ask("token", thread="busy"))
    assert idle.text != busy.text and idle.text.split()[0] == busy.text.split()[0]
    running = await s.post("touch began; pause go; say its own words", thread="busy")
    await eventually((s.ticket_dir(busy.ticket_id) / "began").exists)

    assert "turn is over" in await call_with(idle.text, "report", kind="failed", text="from the idle one")
    assert "not one of your Threads" in await call_with(busy.text, "read_thread", thread="http:default:idle")
    assert "Recorded" in await call_with(busy.text, "report", kind="ready", text="by its token")
    (s.ticket_dir(busy.ticket_id) / "go").touch()
    assert (await s.reply(running)).text == "by its token"

    await s.ask("crash", thread="busy")
    assert await status_with(busy.text) == await status_with(f"{idle.text}x") == 401
    origin, renewed = (await s.ask("origin; token", thread="busy")).text.splitlines()
    assert origin == "resumed" and renewed != busy.text


async def test_a_sources_tools_act_through_the_ticket_and_end_with_the_turn(deploy, monkeypatch):
    began, cancelled = asyncio.Event(), asyncio.Event()

    class Nothing(BaseModel):
        pass

    def tools(_, context):
        async def publish(_):
            await context.send(Follow(assignment=context.assignment, thread="http:default:pr", pinned=True))
            await context.send(Post(assignment=context.assignment, id="p", text="Key hunter2hunter2"))
            return f"{context.agent_id} {context.mandate.sender.name} {sorted(context.threads)}"

        async def broken(_):
            raise RuntimeError("a private detail")

        async def slow(_):
            began.set()
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        named = {"publish": publish, "broken": broken, "slow": slow, "report": broken}
        return [Tool(name, "Added by a Source.", Nothing, tool) for name, tool in named.items()]

    monkeypatch.setattr(HttpConnector, "tools", tools)
    s = await deploy(env={"KEY": "hunter2hunter2"})
    steps = ["echo publish", call("unsubscribe", thread="http:default:pr"), "call broken"]
    reply = await s.ask("; ".join([*steps, call("report", kind="ready")]), thread="work")
    published, unsubscribed, broken = reply.text.splitlines()
    assert published == "main operator ['http:default:pr', 'http:default:work']"
    assert "pinned" in unsubscribed and "The tool failed" in broken and "private" not in broken
    await eventually(lambda: s.ticket(reply.ticket_id).phase == "finishing")

    await s.post("call slow", thread="work")
    await eventually(began.is_set)
    await s.post("/stop", thread="work")
    await eventually(cancelled.is_set)
