"""An agent's `sessions_spawn`, as people in Discord see it."""

import json

import pytest

from tests.agents.scripted_acp import call
from tests.core.probes import tree_in
from tests.discord.team import BOUND, answer_to, binding_of, by_slash, start_session, unbound, voiced
from tests.executors.rig import living
from tests.harness.waiting import eventually

MAY_SPAWN = {"agents": {"main": {"allowAgents": ["ops"]}}}


def spawn(task, **arguments):
    return call("sessions_spawn", task=task, **arguments)


def children(s):
    return [ticket for ticket in s.tickets() if ticket.request.parent]


async def test_five_children_that_finish_while_their_parent_is_busy_give_it_five_results(
    discord, deploy, tmp_path
):
    s, general = await deploy(MAY_SPAWN), discord.general
    task = f"until [ -e {tmp_path}/finish ]; do sleep 0.1; done; echo result"
    steps = [spawn(f"{task} {n}", agentId="ops", label=f"child {n}") for n in range(6)]
    discord.mention(
        discord.alice, general, "; ".join([*steps, f"touch {tmp_path}/finish", f"wait {tmp_path}/go"])
    )
    await eventually(lambda: s.tickets() and len([it for it in s.tickets()[0].inputs if it.report]) == 5)
    (tmp_path / "go").touch()

    assert "session.maxChildren" in (await discord.wait_for_post(general, "refused")).content
    await eventually(lambda: [it.phase for it in s.tickets()] == ["ended"] * 6)
    heard = await discord.wait_for_post(general, "context:")
    await discord.until(lambda: len(discord.posts(general, "Result of")) >= 5)
    assert [heard.content.count(f"result {n}") for n in range(5)] == [1] * 5
    announced = sorted(it.content for it in discord.posts(general, "Result of"))
    assert announced == [f"Result of “child {n}”:\nresult {n}" for n in range(5)]
    assert not discord.threads() and {it.mode for it in children(s)} == {"run"}


@pytest.mark.full
async def test_a_child_with_a_thread_answers_there_and_lasts_unless_it_is_a_run(discord, deploy):
    s = await deploy(MAY_SPAWN, threadBindings=BOUND)
    parent = await start_session(discord, s)

    asked = discord.post(discord.alice, parent, spawn("turns", thread=True, label="Research", echo=True))
    accepted = json.loads((await answer_to(discord, asked, "accepted")).content)
    lasting = discord.threads()[-1]
    assert (accepted["mode"], accepted["thread"]) == ("session", f"discord:default:{lasting.id}")
    assert lasting.name.startswith("Research") and lasting.parent is discord.general
    await answer_to(discord, asked, "“Research”")
    await answer_to(discord, discord.post(discord.alice, lasting, "turns"), "turn 2")

    asked = discord.post(discord.alice, parent, spawn("echo once", thread=True, mode="run", agentId="ops"))
    single = (await discord.wait_for_post(containing="Ops has finished here")).channel
    await unbound(s, single)
    await answer_to(discord, asked, "“echo once”")
    assert (voiced(discord, lasting), voiced(discord, single)) == (["turn 1", "turn 2"], ["once"])
    assert len(discord.posts(parent, "“Research”")) == 1 and not discord.posts(discord.general)
    assert binding_of(s, lasting).target_session_key == accepted["childSessionKey"]


@pytest.mark.full
async def test_a_refused_spawn_tells_the_agent_what_to_change_and_leaves_nothing(discord, deploy):
    s = await deploy()
    refusals = {
        spawn("turns", mode="session"): "needs a thread",
        spawn("turns", thread=True): "channels.discord.threadBindings.spawnSubagentSessions",
        spawn("true", agentId="ops"): "agents.main.allowAgents",
        spawn("turns", agentId="nobody"): "nobody",
    }
    request = discord.mention(discord.alice, discord.general, "; ".join(refusals))
    answer = await answer_to(discord, request, "refused")
    for line, expected in zip(answer.content.splitlines(), refusals.values(), strict=True):
        assert line.startswith("refused") and expected in line
    await eventually(lambda: [it.phase for it in s.tickets()] == ["ended"])
    assert not discord.threads()

    too_deep = await answer_to(discord, discord.reply(discord.alice, answer, spawn(spawn("turns"))), "Result")
    assert "session.maxSpawnDepth" in too_deep.content
    hangs = spawn("wait never", runTimeoutSeconds=0.2)
    await answer_to(discord, discord.reply(discord.alice, answer, hangs), "runTimeoutSeconds")
    await eventually(lambda: [it.phase for it in s.tickets()] == ["ended"] * 3)


@pytest.mark.full
async def test_stopping_a_parent_stops_its_children(discord, deploy, tmp_path):
    s = await deploy(threadBindings=BOUND)
    parent = await start_session(discord, s)
    trees = [tmp_path / "bound", tmp_path / "plain"]
    steps = [spawn(f"spawn {tree}; wait never", thread=tree.name == "bound") for tree in trees]
    discord.post(discord.alice, parent, "; ".join(steps))
    pids = [process for tree in trees for process in await tree_in(tree)]
    assert living(pids)

    await by_slash(discord, parent, "stop", "Stopped")
    await eventually(lambda: [it.phase for it in s.tickets()] == ["stopped"] * 3 and not living(pids))
    for thread in discord.threads():
        await discord.wait_for_post(thread, "Stopped")
        await unbound(s, thread)


async def test_a_request_outlasts_many_failures_to_make_its_thread(discord, deploy):
    await deploy(threadBindings=BOUND)
    limited = discord.rate_limit("POST", "/channels/*/messages/*/threads", 0.01, is_global=True, times=8)
    discord.mention(discord.alice, discord.general, "say hello")
    await discord.until(lambda: voiced(discord) or discord.posts(containing="could not start"))
    assert (voiced(discord), limited.hits) == (["hello"], 8)
