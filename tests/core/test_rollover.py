"""Both workflows continue as new, and lose no signal, child, timer or delivery by it."""

import asyncio

import pytest

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.signals import Arrivals
from tests.core.probes import (
    AGENTS,
    answers,
    assert_sound,
    binding_of,
    bound_thread,
    endings,
    has_status,
    runs_of,
    thread_workflow,
    ticket_state,
    ticket_workflow,
    tree_in,
)
from tests.executors.rig import living
from tests.harness.waiting import eventually

SHORT_HISTORIES = {"temporal": {"historyEvents": 40}}


async def roll_over(s, workflow, nudge):
    """Keep it busy until it has continued as new once more."""
    before = (await workflow.describe()).run_id

    async def rolled():
        await nudge()
        return (await workflow.describe()).run_id != before

    await eventually(rolled, f"{workflow.id} to continue as new")


@pytest.mark.full
async def test_a_stream_of_messages_reaches_the_agent_once_and_in_order(stack):
    s = await stack({"agents": AGENTS} | SHORT_HISTORIES)
    first = await s.ask("say 0", thread="stream")
    workflows = thread_workflow(s, "http:default:stream"), ticket_workflow(s, first.ticket_id)
    posted = []
    while len(posted) < 40 or min([len(await runs_of(s, it)) for it in workflows]) < 4:
        assert len(posted) < 400, "They do not continue as new."
        for _ in range(10):
            posted.append(await s.post(f"say {len(posted) + 1}", thread="stream"))
        await s.reply(posted[-10])  # so that later messages meet a turn or a handover at any point

    await s.reply(posted[-1])
    replies = [await s.replies(message) for message in posted]
    assert {len(each) for each in replies} == {1}
    turns = {reply.write_id: reply.text for [reply] in replies}
    assert "\n".join(turns.values()).split() == [str(n + 1) for n in range(len(posted))]
    assert len(s.tickets()) == 1
    await assert_sound(s)


@pytest.mark.full
async def test_a_running_turn_a_ttl_and_a_retrying_delivery_outlast_rollovers(discord, deploy, tmp_path):
    s = await deploy(SHORT_HISTORIES, bound=True)
    alice, go = discord.alice, tmp_path / "go"
    thread, binding = await bound_thread(discord, s, f"spawn {tmp_path}/tree; wait {go}; say first")
    home, ticket = thread_workflow(s, binding.thread), ticket_workflow(s, binding.ticket_id)
    tree = await tree_in(tmp_path / "tree")

    async def command(name, **options):
        asked = await discord.slash(alice, thread, name, **options)
        await discord.until(lambda: asked.answers)

    await roll_over(s, home, lambda: command("agents"))
    assert living(tree) == tree

    fault = discord.fail("POST", "/webhooks/**", 503, times=None)
    go.touch()
    await discord.until(lambda: fault.hits)
    expected = ["first"]

    async def write():
        expected.append(f"number {len(expected)}")
        discord.post(alice, thread, f"say {expected[-1]}")
        await eventually(lambda: endings(s, binding.ticket_id) == ["finished"] * len(expected))

    await roll_over(s, ticket, write)
    handed_over = (await ticket_state(s, binding.ticket_id)).outbox.lanes[
        f"write:{binding.address.destination}"
    ]
    assert handed_over[0].effect.write.text == "first"
    discord.heal()
    await discord.wait_for_post(thread, expected[-1])
    assert answers(discord, thread) == expected

    # The longer one is for a machine so busy that the first runs out too soon.
    for farewells, ttl in enumerate(["4s", "40s"], 1):  # noqa: B007
        await command("session ttl", duration=ttl)
        await roll_over(s, home, lambda: command("agents"))
        if (await home.query("state"))["memory"].get("binding"):
            break
        await discord.wait_for_post(thread, "Time is up")
        await command("focus", target=binding.ticket_id)
    await discord.until(lambda: len(discord.posts(thread, "Time is up")) == farewells)
    await eventually(lambda: not binding_of(s, thread))
    await assert_sound(s)


@pytest.mark.full
async def test_signals_that_change_nothing_do_not_fill_a_history(stack):
    """Temporal takes only so many signals in one run."""
    s = await stack(SHORT_HISTORIES)
    trigger = trigger_for(Message(id="once", text="echo once", thread="noisy"))
    await s.inbox.submit([trigger])
    ticket = ticket_workflow(s, (await s.reply("once")).ticket_id)
    home = thread_workflow(s, trigger.home)

    async def noise():
        duplicates = (home.signal("trigger", Arrivals(triggers=(trigger,))) for _ in range(10))
        await asyncio.gather(*duplicates, *(ticket.signal("junk") for _ in range(10)))

    for workflow in home, home, ticket, ticket:
        await roll_over(s, workflow, noise)
    await has_status(s, ticket, "RUNNING")
    assert (await s.ask("echo again", thread="noisy")).text == "again"
