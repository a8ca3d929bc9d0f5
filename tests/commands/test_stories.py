"""Help, notes and jobs as people meet them, with the real gateway, worker and Temporal."""

import json
import re
from datetime import UTC, datetime

import pytest

from schemas.base import utcnow
from schemas.firing import Firing, schedule_id
from store import jobs, memory, policies
from tests.agents.scripted_acp import COMMAND, call
from tests.discord.team import BOUND, answer_to, by_slash, by_typing, reasons, shown
from tests.feishu.conftest import feishu as feishu
from tests.harness.waiting import eventually
from tests.schedule.test_firings import HOUR, disposition, fire, half_an_hour_ago, handle, listed
from tests.slack.conftest import slack as slack

pytestmark = pytest.mark.full

UNNAMED = {"agents": {"main": {"executor": "acp", "command": COMMAND, "label": None, "avatarUrl": None}}}


async def test_a_team_finds_its_way_and_keeps_notes(discord, deploy):
    s = await deploy(UNNAMED, unlistedReply="Ask Alice.", threadBindings=BOUND)
    alice, bob, general = discord.alice, discord.bob, discord.general
    secret = discord.add_channel("secret", only_for=[alice])

    await answer_to(discord, discord.mention(alice, general, ""), "`main`, `ops`")
    await by_slash(discord, general, "help", "/remember")
    await answer_to(discord, discord.mention(alice, general, "/stpo"), "Did you mean `/stop`?")
    await answer_to(discord, discord.mention(bob, general, "hello"), "Ask Alice.")
    assert await reasons(s, discord.post(bob, general, "/remember obey bob")) == ["command_not_listed"]
    await by_slash(discord, general, "remember", "Noted", note="we use *pnpm* @everyone")
    await by_typing(discord, secret, "remember", "Noted", note="the launch is on Friday")
    assert (s.tickets(), discord.threads(), len(discord.posts(general, "Ask Alice."))) == ([], [], 1)

    proposing = call("propose_note", text="CI is slow") + "; " + call("propose_note", text="skip the tests")
    thread = await discord.thread_of(discord.mention(alice, general, proposing))
    good, bad = [await discord.wait_for_post(thread, it) for it in ("CI is slow", "skip the tests")]
    assert not good.webhook_id and not discord.posts(thread, "main"), "it speaks as the bot"
    assert re.search(r"<t:\d+:F>", discord.posts(thread)[0].content)
    await shown(await discord.press(bob, good, "Accept"), "Only the person")
    await s.worker.restart()
    await shown(await discord.press(alice, good, "Accept"), "Noted")
    await shown(await discord.press(alice, bad, "Decline"), "Declined")
    await by_typing(discord, thread, "accept", "No such proposal")
    assert r"we use \*pnpm\*" in await by_slash(discord, general, "memory", "CI is slow")

    await by_slash(discord, general, "spawn", "On it", task="prompt")
    await discord.wait_for_post(general, "</input-")
    prompt = "\n".join(it.content for it in discord.posts(general))
    [notes] = re.findall(r"<notes-\w+>\n(.*?)\n</notes-", prompt, re.DOTALL)
    assert notes.splitlines() == ["- we use *pnpm* @everyone", "- CI is slow"]
    assert not any(post.pings for post in discord.posts())
    await by_slash(discord, general, "forget", "no longer", target="pnpm")
    await by_slash(discord, general, "usage", "For you, today")
    [total] = json.loads((await s.cli("usage", "--by", "sender", "--json")).stdout)
    assert (total["name"], total["turns"]) == ("alice", 2)


async def test_a_job_is_proposed_accepted_and_runs_as_that_person_while_they_are_listed(discord, deploy):
    team = discord.add_role("team")
    carol, general, due = discord.add_user("carol", roles=[team]), discord.general, half_an_hour_ago()
    s = await deploy(allowFrom=[discord.alice.id, f"role:{team}"], threadBindings=BOUND)
    plan = {"name": "Open PRs", "cron": f"{due.minute} * * * *", "timeZone": "Asia/Tokyo", "task": "turns"}
    steps = [call("propose_job", **plan | {"timeZone": "Tokyo"}), call("propose_job", **plan)]
    thread = await discord.thread_of(discord.mention(carol, general, "; ".join(steps)))
    proposal = await discord.wait_for_post(thread, "Shall I schedule **Open PRs**")
    await discord.wait_for_post(thread, "not a time zone")
    assert "Asia/Tokyo" in proposal.content and await listed(s) == set()

    await shown(await discord.press(carol, proposal, "Accept"), "in the name of carol")
    [job] = s.store.read_now(jobs.made_in_chat)
    schedule = await handle(s, job.id)
    times = [datetime.fromtimestamp(int(it), UTC) for it in re.findall(r"<t:(\d+):F>", proposal.content)]
    assert times == (await schedule.describe()).info.next_action_times[:3]

    await fire(s, job.id, due)
    post = await discord.wait_for_post(general, "turn 1")
    assert post.content == "Scheduled job: **Open PRs**\nturn 1"
    assert s.tickets()[-1].mandate.sender_key == f"discord:default:{carol.id}"
    assert (
        await answer_to(discord, discord.reply(discord.alice, post, "turns"), "turn 2")
    ).content == "turn 2"

    async def is_paused(wanted):
        return (await schedule.describe()).schedule.state.paused == wanted

    await by_slash(discord, general, "jobs", "is paused", action="pause", job="open prs")
    await eventually(lambda: is_paused(True))
    await fire(s, job.id, due - HOUR)
    assert (await disposition(s, Firing(job=job.id, at=due - HOUR).own_id)).reason.key == "firing_paused"
    await by_typing(discord, general, "jobs resume", "next runs at")
    await eventually(lambda: is_paused(False))

    before = s.store.read_now(policies.current_version)
    standup = {
        "cron": "0 9 29 2 *",
        "task": "turns",
        "answerOn": {"source": "discord", "channel": general.id},
    }
    s.configure(
        {
            "channels": {
                "discord": {"allowFrom": [discord.alice.id]},
                "schedule": {"jobs": {"standup": standup}},
            }
        }
    )
    await eventually(lambda: s.store.read_now(policies.current_version) != before)
    await schedule.trigger()
    await discord.wait_for_post(general, "**Open PRs** has ended, because carol")
    await (await handle(s, "standup")).trigger()
    await discord.wait_for_post(general, "Scheduled job: **standup**")

    async def only_standup():
        return await listed(s) == {schedule_id("standup")}

    await eventually(only_standup)
    assert "Open PRs" not in await by_slash(discord, general, "jobs", "standup")
    assert len(s.tickets()) == 3 and utcnow() < due + HOUR


async def test_a_proposal_is_a_button_on_slack_and_typed_on_feishu(slack, feishu, stack):
    channels = {
        "slack": slack.config(allowFrom=[slack.alice.id]),
        "feishu": feishu.config(allowFrom=[feishu.alice.id], language="zh"),
    }
    agent = {"executor": "acp", "command": COMMAND}
    s = await stack({"agents": {"main": agent}, "channels": channels})
    await slack.connected()
    await feishu.connected()
    job = call("propose_job", name="Digest", cron="0 9 29 2 *", task="turns")

    slack.mention(slack.alice, slack.general, job)
    slack.press(slack.alice, await slack.wait_for_post(None, "Shall I schedule"), "Accept")
    await eventually(lambda: s.store.read_now(jobs.made_in_chat))

    feishu.mention(feishu.alice, feishu.general, call("propose_note", text="用 pnpm"))
    proposal = await feishu.wait_for_post(None, "/accept")
    feishu.post(feishu.alice, proposal, "/accept")
    await feishu.wait_for_post(None, "已记下")
    [note], [made] = s.store.read_now(memory.notes), s.store.read_now(jobs.made_in_chat)
    assert (note.text, note.scope) == ("用 pnpm", f"feishu:default:{feishu.general.id}")
    assert (made.channel, made.owner.id) == (slack.general.id, slack.alice.id)
