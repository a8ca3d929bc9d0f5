"""A turn as an operator and a chat see it, through the whole product."""

import asyncio
import json

import pytest

from store import transcripts
from tests.discord.team import BOUND, shown
from tests.harness.database import stored_bytes, write_locked
from tests.harness.processes import run_elsewhere
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full

SECRET = "sk-live-0123456789abcdefghij"


def until(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def printed(s, ticket_id, turn=1):
    return "".join(step.text for step in s.store.read_now(transcripts.steps, ticket_id, turn))


async def events(s, path, into, **headers):
    async with s.http.stream("GET", path, headers=headers, timeout=120) as response:
        async for line in response.aiter_lines():
            name, _, value = line.partition(": ")
            if name == "event":
                into.append({"event": value})
            elif name in ("data", "id"):
                into[-1][name] = json.loads(value) if name == "data" else value


async def test_a_command_is_followed_as_it_prints_and_a_stop_or_a_slow_store_loses_nothing(stack, tmp_path):
    agent = {"executor": "command", "command": ["sh"], "env": {"KEY": "${API_KEY}"}}
    s = await stack({"agents": {"main": agent}}, env={"API_KEY": SECRET})
    halves = (
        f'printf "key %s" "${{KEY%????????}}"; {until(tmp_path / "a")}; echo "${{KEY#????????????????????}}"'
    )
    flood = f"seq 10000; echo warning >&2; touch {tmp_path}/printed"
    posted = await s.post(f"{halves}; {until(tmp_path / 'b')}; {flood}; sleep 600", thread="one")
    [ticket] = await eventually(s.tickets)
    streamed, with_reply = [], []
    async with asyncio.TaskGroup() as group:
        group.create_task(events(s, f"/tickets/{ticket.id[:6]}/log/events", streamed))
        group.create_task(events(s, f"/messages/{posted.id}/events?steps=true", with_reply))
        following = group.create_task(s.cli("log", ticket.id, "--follow"))
        await eventually(lambda: printed(s, ticket.id) == "key ")
        (tmp_path / "a").touch()
        await eventually(lambda: "[secret]" in str(streamed) and "[secret]" in str(with_reply))
        async with write_locked(s):
            (tmp_path / "b").touch()
            await eventually((tmp_path / "printed").exists)
        await s.ask("/stop", thread="one")

    assert [it["event"] for it in (streamed[0], streamed[-1])] == ["turn", "end"]
    steps = [it for it in streamed if it["event"] == "step"]
    assert "".join(it["data"]["step"]["text"] for it in steps) == printed(s, ticket.id)
    resumed = []
    await events(s, f"/tickets/{ticket.id}/log/events", resumed, **{"Last-Event-ID": steps[-2]["id"]})
    assert [it for it in resumed if it["event"] == "step"] == steps[-1:]

    text = following.result().stdout
    assert "stdout: key [secret]" in text and " 10000\n" in text and "stderr: warning" in text
    assert "== Stopped or cut off" in text.splitlines()[-1]
    assert not any(SECRET[:12].encode() in value for value in stored_bytes(s))
    remote = {
        "THREADWORK_URL": str(s.http.base_url).removesuffix("/v1/"),
        "THREADWORK_TOKEN": s.http.headers["Authorization"].split()[1],
    }
    assert " 10000\n" in (await run_elsewhere(tmp_path / "laptop", "log", ticket.id, **remote)).stdout
    assert "No Ticket matches 'nope'" in (await s.http.get("/tickets/nope/log")).text
    assert (await s.http.get(f"/tickets/{ticket.id}/log?after=x")).status_code == 422
    assert (await s.ask("echo only here >&2")).text == "only here"


async def test_a_message_that_must_wait_says_so_and_a_button_goes_on_with_it(discord, deploy, tmp_path):
    config = {"session": {"statusAfterSeconds": 0.01}, "limits": {"maxRunning": 1}}
    await deploy(config, threadBindings=BOUND)
    alice = discord.alice
    thread = await discord.thread_of(
        discord.mention(alice, discord.general, f"plan Fix it; wait {tmp_path}/go")
    )
    status = await discord.wait_for_post(thread, "Plan, 1 of 2 done. Now: Fix it")
    await discord.until(lambda: "Using `Waiting`…" in status.content)
    assert list(status.buttons) == ["Stop"]

    other = await discord.thread_of(discord.mention(alice, discord.general, "say second"))
    await discord.wait_for_post(other, "in the queue, at place 1")

    message = discord.post(alice, thread, "say wait, not that")
    await discord.until(lambda: "⏳" in message.reactions and "Interrupt and read now" in status.buttons)
    await shown(await discord.press(alice, status, "Interrupt and read now"), "to go on with the new message")
    await discord.until(lambda: list(message.reactions) == ["👀"])
    await discord.wait_for_post(other, "second")
    (tmp_path / "go").touch()
    await discord.wait_for_post(thread, "[resumed]\nwait, not that")

    await discord.slash(alice, thread, "log")
    [file] = (await discord.wait_for_post(thread, "in turn 2 of")).attachments
    assert "[>] Fix it" in file.content.decode() and "wait, not that" in file.content.decode()
