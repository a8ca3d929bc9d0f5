"""Threads and Tickets each own their part, whichever way their signals cross."""

import asyncio
from datetime import timedelta

from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.ids import ticket_id_for
from schemas.signals import Unbind
from store import triggers
from store.tables import AssignmentRow
from tests.core.probes import (
    AGENTS,
    assert_sound,
    binding_of,
    bound_thread,
    count_lines,
    endings,
    in_phase,
    refusing,
    signals_to,
    thread_workflow,
    ticket_workflow,
    tree_in,
)
from tests.executors.rig import living
from tests.harness.waiting import eventually


async def test_a_message_that_its_ticket_refuses_or_never_gets_is_routed_again(stack):
    s = await stack({"cleanup": {"checkSeconds": 3600}})  # so that the Thread hears of no termination
    first = await s.ask("echo first", thread="dm")
    # Only the Ticket knows when it ended, and so that this is too late to revive it.
    late = trigger_for(Message(id="late", text="echo late", thread="dm"))
    await s.inbox.submit([late.model_copy(update={"direct": True, "at": late.at + timedelta(hours=3)})])
    second = await s.reply("late")
    [refusal] = await signals_to(s, thread_workflow(s, late.home), "input_answer")
    assert '"verdict":"ended"' in refusal and second.text == "late"

    await ticket_workflow(s, second.ticket_id).terminate()
    third = await s.ask("echo third", thread="dm")
    assert third.text == "third"
    assert [endings(s, it.ticket_id) for it in (first, second, third)] == [["finished"]] * 3


async def test_a_follow_up_is_confirmed_with_its_turns_end_unless_its_thread_hurries(stack, tmp_path):
    s = await stack()
    ticket_id = (await s.ask("echo first", thread="t")).ticket_id
    thread, ticket = thread_workflow(s, "http:default:t"), ticket_workflow(s, ticket_id)

    async def confirmed(name):
        return [it for it in await signals_to(s, thread, "ticket_news") if f'"http:default:{name}"' in it]

    await s.ask("echo second", thread="t", id="second")
    [news] = await eventually(lambda: confirmed("second"))
    assert '"phase":"ended"' in news and not await signals_to(s, thread, "input_answer")

    await s.post(
        f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.05; done", thread="t", id="long"
    )
    await eventually((tmp_path / "begun").exists)
    assert [it.kind for it in s.store.read_now(triggers.dispositions_of, ["http:default:long"])] == [
        "fanned_out"
    ]
    assert not await confirmed("long")
    event = trigger_for(Message(id="event", text="true", thread="t"))
    await s.inbox.submit([event.model_copy(update={"kind": "event"})])
    [news] = await eventually(lambda: confirmed("long"))
    assert '"phase":"working"' in news and await signals_to(s, ticket, "hurry")
    (tmp_path / "go").touch()
    await s.reply("long")
    await assert_sound(s)


async def test_a_follow_up_that_a_terminated_ticket_ran_is_not_run_again(stack, tmp_path):
    s = await stack({"cleanup": {"checkSeconds": 0.2}})
    ticket_id = (await s.ask("echo first", thread="t")).ticket_id
    await s.post(f"echo ran >> {tmp_path}/ran; sleep 600", thread="t", id="long")
    await eventually((tmp_path / "ran").exists)
    await ticket_workflow(s, ticket_id).terminate()
    assert (await s.reply("long")).outcome == "stopped"
    assert (await s.ask("echo after", thread="t")).text == "after"
    assert (count_lines(tmp_path / "ran"), len(s.tickets())) == (1, 2)


async def test_the_same_trigger_sent_many_times_at_once_runs_once(stack, tmp_path):
    s = await stack()
    script = f"echo ran >> {tmp_path}/ran"
    await asyncio.gather(*(s.post(script, thread=name, id="same") for name in "aaabbb"))
    await s.reply("same")
    for name in "ab":
        assert (await s.ask("echo after", thread=name)).text == "after"
    assert count_lines(tmp_path / "ran") == 1 and len(await s.replies("same")) == 1


async def test_a_late_unbind_leaves_the_successor_bound(discord, deploy):
    s = await deploy(bound=True)
    thread, old = await bound_thread(discord, s)
    discord.post(discord.alice, thread, "/unfocus")
    await eventually(lambda: not binding_of(s, thread))
    discord.post(discord.alice, thread, f"/focus {old.ticket_id}")
    successor = await eventually(lambda: binding_of(s, thread))

    await s.inbox.signal(old.thread, Unbind(binding_id=old.id, cause="archived"))
    discord.post(discord.alice, thread, "say still here")
    assert (await discord.wait_for_post(thread, "still here")).webhook_id
    assert binding_of(s, thread) == successor

    await s.inbox.signal(old.thread, Unbind(binding_id=successor.id, cause="archived"))
    await eventually(lambda: not binding_of(s, thread))


async def test_a_command_that_never_ran_is_run_though_it_may_not_be_rerun(stack, tmp_path):
    s = await stack()
    with refusing(s, "INSERT", AssignmentRow, "NEW.number = 1 AND NEW.state = 'running'"):
        reply = await s.ask(f"echo ran | tee -a {tmp_path}/ran")
    assert reply.text == "ran" and count_lines(tmp_path / "ran") == 1
    assert endings(s, reply.ticket_id) == ["never_ran", "finished"]


async def test_a_turn_given_up_for_lost_is_resumed_though_its_worker_lives(stack, tmp_path):
    """As when heartbeats are late. Its agent then dies of our own kill, which must not pass for its result."""
    s = await stack({"agents": AGENTS})
    request = await s.post(f"spawn {tmp_path}/tree; touch {tmp_path}/began; wait {tmp_path}/go; origin")
    tree = await tree_in(tmp_path / "tree")
    await eventually(lambda: count_lines(tmp_path / "began"))
    workflow = ticket_workflow(s, ticket_id_for(request.trigger_id))
    pending = (await workflow.describe()).raw_description.pending_activities
    [turn] = [it for it in pending if it.activity_type.name == "run_assignment"]
    handle = s.client.get_async_activity_handle(
        workflow_id=workflow.id, run_id=None, activity_id=turn.activity_id
    )
    await handle.fail(TimeoutError())

    await eventually(lambda: not living(tree))
    (tmp_path / "go").touch()
    reply = await s.reply(request)
    assert reply.text == "[resumed]\nresumed"
    assert endings(s, reply.ticket_id) == ["cut_off", "finished"]


async def test_three_cut_offs_in_a_row_block_until_a_retry(stack, tmp_path):
    s = await stack({"agents": AGENTS})
    request = await s.post(f"touch {tmp_path}/began; wait {tmp_path}/go; say through", thread="unlucky")
    for turns in 1, 2, 3:
        await eventually(lambda: count_lines(tmp_path / "began") == turns)  # noqa: B023
        await s.worker.restart()
    notice = await s.reply(request)
    assert notice.outcome == "failed" and "cut off 3 times" in notice.text
    await in_phase(s, notice.ticket_id, "blocked")

    (tmp_path / "go").touch()
    assert (await s.ask("/retry", thread="unlucky")).text.endswith("through")
    assert endings(s, notice.ticket_id) == ["cut_off"] * 3 + ["finished"]


async def test_malformed_signals_wedge_nothing(stack):
    s = await stack()
    first = await s.ask("echo first", thread="junk")
    home, ticket = thread_workflow(s, "http:default:junk"), ticket_workflow(s, first.ticket_id)
    trigger = trigger_for(Message(text="echo never", thread="junk")).model_dump(mode="json")
    broken = [{"threads": []}, {"places": []}, {"id": "no-source"}, {"at": "2020-01-01T00:00:00"}]
    not_json = RawValue(Payload(metadata={"encoding": b"json/plain"}, data=b"{"))
    for workflow, name in (home, "trigger"), (ticket, "input"), (home, "what"), (ticket, "what"):
        for args in [], [None], ["text"], [{}, {}], [not_json]:
            await workflow.signal(name, args=args)
    for fields in broken:
        await home.signal("trigger", {"triggers": [trigger | fields]})
    await ticket.signal("input", {"input": {"id": "x"}, "thread": "http:default:junk", "policy_version": "v"})

    second = await s.ask("echo second", thread="junk")
    assert (second.ticket_id, second.text) == (first.ticket_id, "second")
    await assert_sound(s)
