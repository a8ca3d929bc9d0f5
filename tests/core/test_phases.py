"""A Ticket's rarer ways out of a phase, on real workflows."""

import asyncio

import pytest

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.ids import ticket_id_for
from store import threads, tickets
from tests.agents.scripted_acp import call
from tests.core.probes import (
    AGENTS,
    SECOND,
    assert_sound,
    endings,
    has_status,
    in_phase,
    signals_to,
    thread_workflow,
    ticket_workflow,
)
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full

FOR_EVER = "wait never"
STEPS = {
    "waiting": call("report", kind="waiting", text="Later."),
    "blocked": call("report", kind="blocked", text="No access."),
    "finishing": call("sessions_spawn", task=FOR_EVER) + "; say delegated",
    "interrupted": f"touch began; {FOR_EVER}",
}


async def ticket_in(s, phase, thread):
    asked = await s.post(STEPS[phase], thread=thread)
    ticket_id = ticket_id_for(asked.trigger_id)
    if phase == "interrupted":
        await eventually((s.ticket_dir(ticket_id) / "began").exists)
        await s.ask("/interrupt", thread=thread)
    await s.reply(asked)
    return ticket_id


async def test_a_command_ends_any_rest(stack):
    s = await stack({"agents": AGENTS})

    async def leave(phase, command, after):
        thread = f"{phase}-{command}"
        ticket_id = await ticket_in(s, phase, thread)
        await in_phase(s, ticket_id, phase)
        assert (await s.ask(f"/{command} {ticket_id}", thread=thread)).outcome == "ok"
        await in_phase(s, ticket_id, after)

    await asyncio.gather(
        *(leave(phase, "stop", "stopped") for phase in STEPS),
        *(leave(phase, "interrupt", "interrupted") for phase in ("waiting", "finishing")),
    )
    await assert_sound(s)


async def test_time_ends_any_rest(stack):
    s = await stack({"agents": AGENTS, "cleanup": {"idleTicketHours": SECOND / 2}})
    for ticket_id in await asyncio.gather(*(ticket_in(s, phase, phase) for phase in STEPS)):
        await in_phase(s, ticket_id, "ended")
    await assert_sound(s)


async def test_a_request_that_is_deleted_while_its_ticket_starts_ends_it(discord, deploy):
    s = await deploy(bound=True)
    creation = discord.hold("POST", "/channels/*/messages/*/threads", accept=True)
    request = discord.mention(discord.alice, discord.general, "say too late")
    await discord.until(lambda: creation.hits)
    ticket_id = ticket_id_for(f"discord:default:{request.id}")
    discord.delete(request)
    await eventually(lambda: signals_to(s, ticket_workflow(s, ticket_id), "withdraw"))
    creation.release()
    await in_phase(s, ticket_id, "ended")
    assert endings(s, ticket_id) == []


async def test_a_trigger_of_two_threads_reaches_the_ticket_that_waits_on_the_second(stack):
    s = await stack({"agents": AGENTS})
    ticket_id = await ticket_in(s, "waiting", "second")
    await eventually(lambda: s.store.read_now(threads.threads_of, ticket_id))
    trigger = trigger_for(Message(id="both", text="say heard", thread="home"))
    await s.inbox.submit([trigger.model_copy(update={"threads": (trigger.home, "http:default:second")})])
    reply = await s.reply("both")
    assert (reply.ticket_id, reply.text) == (ticket_id, "heard")
    await eventually(lambda: signals_to(s, thread_workflow(s, trigger.home), "relayed"))
    assert len(s.tickets()) == 1


async def test_a_revived_run_whose_signal_never_comes_closes_again(stack):
    s = await stack({"cleanup": {"afterHours": SECOND / 5}})
    ticket_id = (await s.ask("true")).ticket_id
    workflow = ticket_workflow(s, ticket_id)
    await has_status(s, workflow, "COMPLETED")
    run = await s.client.start_workflow("Ticket", {"id": ticket_id}, id=workflow.id, task_queue="threadwork")
    await run.result()
    assert s.store.read_now(tickets.revivable, ticket_id) and endings(s, ticket_id) == ["finished"]
