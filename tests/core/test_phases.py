"""Every phase in which a Ticket can rest has its ways out, on real workflows."""

import asyncio

import pytest

from schemas.ids import ticket_id_for
from tests.agents.scripted_acp import call
from tests.core.probes import AGENTS, SECOND, assert_sound, in_phase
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
