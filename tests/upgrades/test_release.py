"""The real 0.1.0 leaves work of every kind, and today's code carries each on, once."""

import asyncio
import json

import pytest

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.ports import InboxUnavailable
from schemas.settings.temporal import TemporalSettings
from schemas.trigger import Command
from schemas.versions import FIRST_RULES, NEWEST_RULES
from tests.agents.scripted_acp import call
from tests.core.probes import assert_sound, count_lines, events, runs_of
from tests.harness.processes import THREADWORK
from tests.harness.waiting import eventually
from tests.upgrades.release import Release
from tests.upgrades.week import week_under
from threadwork.doctor.services import versions_finding

# Installing the release goes at the registry's speed.
pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]


@pytest.fixture
async def release():
    return await asyncio.to_thread(Release("0.1.0").install)


async def rules_of(workflow):
    return (await workflow.query("state")).get("rulesVersion", FIRST_RULES)


async def follow_up(week):
    """In the bound thread, where the agent counts its turns."""
    discord, thread = week.discord, week.threads["bound"]
    before = week.said("bound", "turn ")
    discord.post(discord.alice, thread, "turns")
    await discord.until(lambda: week.said("bound", "turn ") == before + 1)


async def until_only_new_workers(s):
    async def all_new():
        finding = await versions_finding(s.client, s.deployment.settings.temporal.task_queue)
        return finding.status == "ok"

    await eventually(all_new)


async def assert_it_moves_to_the_newest_rules(week):
    thread, ticket = week.thread_workflow("bound"), await week.ticket_workflow("bound")
    binding = (await thread.query("state"))["memory"]["binding"]

    async def moved():
        await follow_up(week)
        return {await rules_of(thread), await rules_of(ticket)} == {NEWEST_RULES}

    await eventually(moved, seconds=120)
    await follow_up(week)
    assert (await thread.query("state"))["memory"]["binding"] == binding
    for workflow, timer in (thread, "The binding's TTL"), (ticket, "Remove the directory"):

        async def armed(workflow=workflow, timer=timer):
            timers = events([await workflow.fetch_history()], "TIMER_STARTED")
            return any(timer in it.user_metadata.summary.data.decode() for it in timers)

        await eventually(armed, timer)
        *earlier, _ = await runs_of(week.s, workflow)
        # While it waits for the old worker to be forgotten, the follow-ups may fill a history too.
        assert earlier and sum(len(run.events) < TemporalSettings().history_events for run in earlier) <= 1


async def test_after_a_restart_all_work_goes_on_under_the_newest_rules(release, tmp_path):
    async with week_under(release, tmp_path) as week:
        s = week.s
        await week.begin()
        asked = await s.ask("say asked before", thread="api", id="same")
        checked = await s.cli("check-upgrade")
        assert checked.returncode == 0 and "The upgrade is safe" in checked.stdout, (
            checked.stdout + checked.stderr
        )

        await s.stop()
        week.discord.post(week.discord.alice, week.threads["bound"], "say written meanwhile")
        s.gateways[0].program = THREADWORK
        await asyncio.gather(s.workers[1].start(), s.gateways[0].start())
        await week.discord.wait_for_post(week.threads["bound"], "written meanwhile")
        await eventually(lambda: count_lines(week.began) == count_lines(week.child_began) == 2)
        await follow_up(week)
        assert week.said("bound", "turn 3") == 1  # in the agent's old session
        await week.carry_on()

        # The old command line is a program that was written against the API.
        again = await s.cli("ask", "say never", "--thread", "api", "--id", "same", program=release.program)
        later = await s.cli("ask", "turns", "--thread", "api", "--json", program=release.program)
        assert again.stdout == "asked before\n"
        assert [json.loads(later.stdout)[key] for key in ("text", "ticketId")] == ["turn 2", asked.ticket_id]

        await until_only_new_workers(s)
        await assert_it_moves_to_the_newest_rules(week)
        week.assert_each_went_on_once(cut_off=True)
        assert week.said("bound", "written meanwhile") == 1
        await assert_sound(s)


async def test_side_by_side_nothing_is_sent_that_the_old_worker_would_drop(
    release, tmp_path, postgres_server
):
    store = {"store": {"url": await postgres_server.new_database()}}
    async with week_under(release, tmp_path, store) as week:
        s, old, new = week.s, *week.s.workers
        await week.begin()
        await asyncio.gather(new.start(), s.gateways[1].start())
        await s.gateways[0].stop()
        s.gateways[0].program = THREADWORK
        await s.gateways[0].start()

        # Whichever worker begins them, they keep to the rules that both have.
        spawn = call("sessions_spawn", echo=True, task="say a child")
        for reply in await asyncio.gather(*(s.ask(spawn, thread=f"both-{n}") for n in range(4))):
            assert '"status": "accepted"' in reply.text
            assert await rules_of(s.client.get_workflow_handle(f"ticket/{reply.ticket_id}")) == FIRST_RULES
        await follow_up(week)

        unknown, stop = (
            trigger_for(Message(id=it, text=f"/{it}", thread="both-0")) for it in ("teleport", "stop")
        )
        unknown = unknown.model_copy(update={"command": Command.model_construct(name="teleport")})
        with pytest.raises(InboxUnavailable, match=f"waits until every worker .* {old.pid}@"):
            await s.inbox.submit([unknown, stop])
        assert "Stopped" in (await s.reply("stop")).text
        doctor = json.loads((await s.cli("doctor", "--json")).stdout)
        [versions] = [it for it in doctor if it["subject"] == "versions"]
        assert versions["status"] == "warning" and f"{old.pid}@" in versions["text"]
        assert f"{new.pid}@" not in versions["text"]

        await week.carry_on()
        await old.stop()

        async def sent():
            try:
                await s.inbox.submit([unknown, stop])
            except InboxUnavailable:
                return False
            return True

        await eventually(sent)
        assert "could not read" in (await s.reply("teleport")).text
        await assert_it_moves_to_the_newest_rules(week)
        week.assert_each_went_on_once(cut_off=False)
        assert len(await s.replies("stop")) == 1
        await assert_sound(s)
