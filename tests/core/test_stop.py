"""Stop means stop, by every route and at every moment."""

from unittest.mock import patch

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.ids import ticket_id_for, wind_up_workflow_id
from schemas.ports import InboxUnavailable
from store import ledger
from store.db import StoreUnavailable
from store.tables import TicketRow
from tests.core.probes import (
    POSTS,
    answers,
    assert_sound,
    binding_of,
    bound_thread,
    endings,
    has_status,
    in_phase,
    refusing,
    said,
    thread_state,
    ticket_workflow,
    tree_in,
    write_locked,
)
from tests.executors.rig import living
from tests.harness.waiting import eventually

QUICK_CHECK = {"cleanup": {"checkSeconds": 0.2}}


async def at_work(discord, s, directory):
    """An agent with a child and a daemon, which writes `late` once `go` exists."""
    directory.mkdir()
    steps = f"spawn {directory}/tree; wait {directory}/go; write {directory}/late x; say too late"
    thread, binding = await bound_thread(discord, s, steps)
    return thread, binding.ticket_id, await tree_in(directory / "tree")


async def test_every_way_to_stop_kills_the_tree_unbinds_and_allows_no_revival(discord, deploy, tmp_path):
    s = await deploy(QUICK_CHECK, bound=True)
    unreadable = RawValue(Payload(metadata={"encoding": b"unheard/of"}, data=b"\xff"))
    ways = {
        "slash": lambda thread, _: discord.slash(discord.alice, thread, "stop"),
        "terminate": lambda _, workflow: workflow.terminate(),
        "cancel": lambda _, workflow: workflow.cancel(),
        "signal": lambda _, workflow: workflow.signal("stop"),
        "junk": lambda _, workflow: workflow.signal("stop", args=[{"by": 7}, unreadable]),
    }
    for name, stop in ways.items():
        thread, ticket_id, tree = await at_work(discord, s, tmp_path / name)
        await in_phase(s, ticket_id, "working")
        await stop(thread, ticket_workflow(s, ticket_id))
        await discord.wait_for_post(thread, "Stopped")
        assert not living(tree), name
        (tmp_path / name / "go").touch()
        await in_phase(s, ticket_id, "stopped")
        await eventually(lambda: not binding_of(s, thread), f"{name} to unbind")  # noqa: B023

        discord.mention(discord.alice, thread, "turns")
        await discord.wait_for_post(thread, "turn 1")
        assert s.tickets()[-1].id != ticket_id and endings(s, ticket_id) == ["cut_off"]
        assert s.ticket(ticket_id).mandate_standing == "withdrawn"
        assert not discord.posts(thread, "too late") and not (tmp_path / name / "late").exists()
        assert len([it for it in discord.posts(thread, "Stopped") if not it.ephemeral]) == 1, name
    await assert_sound(s)


async def test_a_stop_kills_the_tree_while_the_store_is_locked(discord, deploy, tmp_path):
    s = await deploy(bound=True)
    thread, ticket_id, tree = await at_work(discord, s, tmp_path / "agent")
    async with write_locked(s):
        discord.post(discord.alice, thread, "say one more thing")  # so that the inbox is stuck on its claim
        discord.post(discord.alice, thread, "/stop")
        await eventually(lambda: not living(tree), "the tree to die")
    await discord.wait_for_post(thread, "Stopped")
    await in_phase(s, ticket_id, "stopped")
    discord.mention(discord.alice, thread, "say afresh")
    await discord.wait_for_post(thread, "afresh")
    assert not answers(discord, thread) and len(s.tickets()) == 2
    await assert_sound(s)


async def test_a_stop_gets_past_a_message_that_waits_for_the_store(stack, tmp_path):
    s = await stack()
    await s.post(f"echo $$ > pid; mv pid {tmp_path}/tree; sleep 600", thread="t")
    tree = await tree_in(tmp_path / "tree")
    backlog = [trigger_for(Message(text=text, thread="t")) for text in ("long " * 1_000, "/stop")]
    with patch("store.triggers.keep", side_effect=StoreUnavailable), pytest.raises(InboxUnavailable):
        await s.inbox.submit(backlog)
    await eventually(lambda: not living(tree))


async def test_a_stop_reaches_a_ticket_that_is_starting_and_drops_queued_output(discord, deploy, tmp_path):
    s = await deploy(bound=True)
    alice, general = discord.alice, discord.general
    creation = discord.hold("POST", "/channels/*/messages/*/threads")
    request = discord.mention(alice, general, f"touch {tmp_path}/ran")
    await discord.until(lambda: creation.hits)
    discord.reply(alice, request, f"{discord.bot.mention} /stop")
    await discord.wait_for_post(general, "Stopped")
    creation.release()

    thread, binding = await bound_thread(discord, s)
    await discord.wait_for_post(thread, "ready")
    discord.fail("POST", POSTS, 503, times=None)
    fault = discord.fail("POST", "/webhooks/**", 503, times=None)
    discord.post(alice, thread, "say being tried")
    await discord.until(lambda: fault.hits)
    discord.post(alice, thread, "say queued")
    await eventually(lambda: endings(s, binding.ticket_id) == ["finished"] * 3)
    discord.post(alice, thread, "/stop")
    await in_phase(s, binding.ticket_id, "stopped")
    discord.heal()
    await discord.wait_for_post(thread, "Stopped")
    assert answers(discord, thread) == ["ready"]
    writes = s.store.read_now(ledger.of_ticket, binding.ticket_id, 10)
    assert [it.text for it in writes if it.status == "dropped"] == ["being tried"]

    starting = s.ticket(ticket_id_for(f"discord:default:{request.id}"))
    assert (starting.phase, starting.assignments, starting.binding) == ("stopped", 0, None)
    assert not (tmp_path / "ran").exists() and len(said(discord, general)) == 1
    await assert_sound(s)


async def test_a_ticket_terminated_before_its_first_snapshot_is_wound_up(discord, deploy, tmp_path):
    s = await deploy(QUICK_CHECK, bound=True)
    with refusing(s, "INSERT", TicketRow, "NEW.phase != 'stopped'"):
        thread, binding = await bound_thread(discord, s, f"touch {tmp_path}/ran")
        ticket_id = binding.ticket_id
        await ticket_workflow(s, ticket_id).terminate()
        await discord.wait_for_post(containing="Stopped")
    await eventually(lambda: not binding_of(s, thread))
    await in_phase(s, ticket_id, "stopped")
    assert not (
        tmp_path / "ran"
    ).exists()  # a turn's start marker is written with the snapshot, or not at all
    [subscription] = (await thread_state(s, f"discord:default:{thread.id}")).memory.subscriptions
    assert subscription.ticket.phase == "stopped"
    await has_status(s, s.client.get_workflow_handle(wind_up_workflow_id(ticket_id)), "RUNNING")


async def test_what_a_terminated_ticket_was_trying_to_say_is_dropped(discord, deploy):
    s = await deploy(QUICK_CHECK, bound=True)
    by_hand = await s.client.start_workflow(
        "Ticket", "junk", id="ticket/taaaaaaaaaaaa", task_queue="unpolled"
    )
    await by_hand.terminate()  # the check must get past one that it cannot read
    fault = discord.fail("POST", "/webhooks/**", 503, times=None)
    thread, binding = await bound_thread(discord, s, "say unsent")
    await discord.until(lambda: fault.hits)
    await in_phase(s, binding.ticket_id, "ended")
    await ticket_workflow(s, binding.ticket_id).terminate()
    await discord.wait_for_post(thread, "Stopped")

    def unfinished():
        writes = s.store.read_now(ledger.of_ticket, binding.ticket_id, 10)
        return [(it.text, it.status) for it in writes if it.status != "delivered"]

    await eventually(lambda: unfinished() == [("unsent", "dropped")])
