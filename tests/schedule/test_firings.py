"""Jobs on a real Temporal server. Its Schedules are fired by backfill, which gives real scheduled times."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleBackfill,
    ScheduleOverlapPolicy,
    ScheduleSpec,
)

from schemas.base import utcnow
from schemas.firing import Firing, schedule_id
from store import policies, story
from tests.agents.scripted_acp import COMMAND
from tests.discord.conftest import discord as discord
from tests.harness.waiting import eventually
from threadwork.doctor.services import job_finding
from threadwork.encryption import keys_in

HOUR, SECOND = timedelta(hours=1), timedelta(seconds=1)
HTTP = {"source": "http", "channel": "reports"}


def half_an_hour_ago():
    """An hourly job at this minute does not fire by itself during a test."""
    return (utcnow() - HOUR / 2).replace(second=0, microsecond=0)


def hourly(due, task, **keys):
    return {"cron": f"{due.minute} * * * *", "task": task, "answerOn": HTTP} | keys


def with_jobs(**jobs):
    return {"channels": {"schedule": {"jobs": jobs}}}


async def listed(s):
    return {found.id async for found in await s.client.list_schedules()}


async def handle(s, job):
    async def exists():
        return schedule_id(job) in await listed(s)

    await eventually(exists, f"the Schedule of {job}")
    return s.client.get_schedule_handle(schedule_id(job))


async def fire(s, job, first, last=None):
    period = ScheduleBackfill(first - SECOND, (last or first) + SECOND, ScheduleOverlapPolicy.ALLOW_ALL)
    await (await handle(s, job)).backfill(period)


async def disposition(s, reference):
    def judged():
        found = s.store.read_now(story.explain, reference)
        return found and found.dispositions

    [only] = await eventually(judged, f"a Disposition of {reference}")
    return only


async def fate(s, job, due):
    return await disposition(s, Firing(job=job, at=due).own_id)


async def answer(s, ticket_id):
    async def replies():
        return (await s.http.get(f"/tickets/{ticket_id}/replies")).json()

    return (await eventually(replies, "the answer"))[0]["text"]


async def test_of_missed_firings_only_the_last_runs_once_and_replies_reach_its_ticket(stack):
    due = half_an_hour_ago()
    s = await stack(with_jobs(report=hourly(due, "echo kept > note; echo done")))
    await handle(s, "report")
    await s.stop("worker")
    await fire(s, "report", due - 2 * HOUR, due)
    await s.start("worker")

    ran = await fate(s, "report", due)
    assert await answer(s, ran.ticket_id) == "done"
    for missed in (due - HOUR, due - 2 * HOUR):
        skipped = await fate(s, "report", missed)
        assert (skipped.kind, skipped.reason.key) == ("filtered", "firing_missed")

    async def all_fired(count):
        query = "WorkflowType = 'Firing' AND ExecutionStatus = 'Completed'"
        return (await s.client.count_workflows(query)).count == count

    await fire(s, "report", due)
    await eventually(lambda: all_fired(4))
    reply = await s.ask("cat note", thread="reports")
    assert (reply.text, reply.ticket_id) == ("kept", ran.ticket_id)
    [ticket] = s.tickets()
    mandate = ticket.mandate
    assert (mandate.sender.kind, mandate.sender.id, mandate.strength) == (
        "schedule",
        "job:report",
        "explicit",
    )
    assert ticket.request.at == due


async def test_a_firing_is_skipped_while_the_last_one_works_and_refused_outside_the_policy(stack):
    due = half_an_hour_ago()
    slow = hourly(due, "sleep 600")
    s = await stack(with_jobs(single=slow, several=slow | {"allowOverlap": True}, unlisted=slow))
    for job in ("single", "several"):
        await fire(s, job, due)
    await eventually(lambda: [ticket.phase for ticket in s.tickets()] == ["working"] * 2)
    first = await fate(s, "single", due)

    async def by_hand(job):
        await (await handle(s, job)).trigger()
        await eventually(lambda: s.store.read_now(story.explain, f"job:{job}").trigger.at > due)
        return await disposition(s, f"job:{job}")

    skipped = await by_hand("single")
    assert (skipped.reason.key, skipped.reason.params["ticket"]) == ("firing_overlaps", first.ticket_id)
    assert (await by_hand("several")).ticket_id
    await s.ask(f"/stop {first.ticket_id}")

    del s.config["channels"]["schedule"]["jobs"]["unlisted"]
    s.configure({})
    await s.store.write(policies.apply, s.deployment.settings.current_policy, "config")
    await fire(s, "unlisted", due)
    refused = await fate(s, "unlisted", due)
    assert (refused.standing.listed, refused.ticket_id) == (False, None)


async def test_schedules_follow_the_config(stack):
    job = {"cron": "30 9 1 * mon", "timeZone": "Asia/Tokyo", "task": "true", "answerOn": HTTP}
    s = await stack(with_jobs(same=job, changed=job, removed=job), start=("worker",))
    foreign = ScheduleActionStartWorkflow("Other", id="other", task_queue="other")
    await s.client.create_schedule("foreign", Schedule(foreign, ScheduleSpec()))
    same, changed, _ = [await handle(s, name) for name in ("same", "changed", "removed")]

    times = [at.astimezone(ZoneInfo("Asia/Tokyo")) for at in (await same.describe()).info.next_action_times]
    assert all((at.hour, at.minute) == (9, 30) and (at.day == 1 or at.weekday() == 0) for at in times)
    assert any(at.day == 1 for at in times) and any(at.day != 1 for at in times)

    async def left(*jobs):
        return await listed(s) == {"foreign", *map(schedule_id, jobs)}

    await changed.pause()
    s.config["channels"]["schedule"]["jobs"] = {"same": job, "changed": job | {"cron": "0 7 * * *"}}
    s.configure({})
    await s.worker.restart()
    await eventually(lambda: left("same", "changed"))
    after = (await changed.describe()).schedule
    assert ([span.start for span in after.spec.calendars[0].hour], after.state.paused) == ([7], True)
    assert (await same.describe()).info.last_updated_at is None
    findings = [await job_finding(s.client, name) for name in ("same", "changed", "removed")]
    assert [it.status for it in findings] == ["ok", "warning", "failed"] and "00:30 UTC" in findings[0].text

    del s.config["channels"]
    s.configure({})
    await s.worker.restart()
    await eventually(left)


@pytest.mark.full
async def test_a_job_answers_on_discord_and_hears_replies_there(discord, stack):
    due = half_an_hour_ago()
    alice, general = discord.alice, discord.general
    thread, forum = discord.start_thread(alice, general), discord.add_channel("ideas", forum=True)
    places = {"channel": general.id, "thread": thread.id, "forum": forum.id, "gone": discord.new_id()}
    config = with_jobs(
        **{
            name: hourly(due, "turns", answerOn={"source": "discord", "channel": id})
            for name, id in places.items()
        }
    )
    config["channels"]["discord"] = discord.config(allowFrom=[alice.id])
    s = await stack(config | {"agents": {"main": {"executor": "acp", "command": COMMAND}}})
    await discord.connected()
    for name in places:
        await fire(s, name, due)

    for place in (general, thread):
        discord.reply(alice, await discord.wait_for_post(place, "turn 1"), "turns")
        await discord.wait_for_post(place, "turn 2")
    for name in ("forum", "gone"):
        assert (await fate(s, name, due)).reason.key == "firing_no_channel"
    assert sorted(ticket.label for ticket in s.tickets()) == ["channel", "thread"]


@pytest.mark.full
async def test_a_schedule_fires_under_an_encryption_key_and_keeps_no_need_of_it(stack):
    due = half_an_hour_ago()
    s = await stack(with_jobs(report=hourly(due, "echo done")) | {"temporal": {"encryptionKey": "a" * 64}})
    schedule = await handle(s, "report")
    await fire(s, "report", due)
    assert await answer(s, (await fate(s, "report", due)).ticket_id) == "done"
    found = await schedule.describe()
    firing = s.client.get_workflow_handle(found.info.recent_actions[0].action.workflow_id)
    await firing.result()
    result = (await firing.fetch_history()).events[-1]  # which the next firing is given
    assert not [*keys_in(found.raw_description), *keys_in(result)]
