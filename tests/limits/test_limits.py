"""Queues, time limits, rate limits and budgets, through the whole product."""

import json
from datetime import timedelta

import pytest

from activities.limits import Watch
from schemas.base import utcnow
from store import assignments, listing, triggers, usage
from tests.agents.scripted_acp import COMMAND
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.git import LoopbackGit

SHELL = {"executor": "command", "command": ["sh"]}
ONE_QUEUE = pytest.mark.one_worker(reason="maxRunning counts for each worker.")
ACP = {"executor": "acp", "command": COMMAND}
HOLD = "touch began; until [ -e go ]; do sleep 0.05; done; echo held"


async def holder(s):
    """The Ticket whose turn has got as far as making the file `began`."""
    return await eventually(
        lambda: next((t.id for t in s.tickets() if (s.ticket_dir(t.id) / "began").exists()), None)
    )


async def queued(s, count):
    await eventually(lambda: len(s.store.read_now(assignments.queued)) == count, f"{count} in the queue")


@pytest.fixture
def one_day(monkeypatch):
    """Midnight would renew the budget under a test, so the day is said to begin twelve hours ago."""
    began = utcnow() - timedelta(hours=12)
    monkeypatch.setattr(usage, "_midnight", lambda days_ago: began - timedelta(days=days_ago))


def total(s):
    spent = s.store.read_now(usage.today)
    return spent.input_tokens + spent.output_tokens, spent.cost_usd


@ONE_QUEUE
async def test_a_waiting_requester_is_told_and_goes_before_anothers_burst(stack):
    async with LoopbackDiscord() as discord:
        alice, bob, general = discord.alice, discord.bob, discord.general
        s = await stack(
            {
                "limits": {"maxRunning": 1},
                "session": {"statusAfterSeconds": 3600},
                "channels": {"discord": discord.config(allowFrom=[alice.id, bob.id])},
            }
        )
        await discord.connected()
        discord.mention(alice, general, HOLD)
        held = await holder(s)
        asked = []
        for count, (user, text) in enumerate([(alice, "burst"), (alice, "regret"), (bob, "other")], 1):
            asked.append(discord.mention(user, general, f"echo {text}-ran"))
            await queued(s, count)
        await eventually(lambda: len(discord.posts(general, "in the queue")) == 3)
        [regretted] = await eventually(lambda: [t for t in s.tickets() if "regret" in t.label])
        discord.delete(asked[1])
        await eventually(lambda: s.store.read_now(triggers.deleted, [regretted.request.id]))

        (s.ticket_dir(held) / "go").touch()
        await eventually(lambda: all(t.state == "ended" for t in s.tickets()))
        await eventually(lambda: len(discord.posts(general, "-ran")) == 2)
        await eventually(lambda: not discord.posts(general, "in the queue"))
        began = {t.label: s.store.read_now(assignments.of_ticket, t.id, 1)[0].started_at for t in s.tickets()}
        assert began["echo other-ran"] < began["echo burst-ran"]
        assert not s.ticket_dir(regretted.id).exists()
        await s.stop()


@ONE_QUEUE
async def test_a_full_queue_refuses_but_holds_up_no_stop_command_or_other_agent(stack):
    agents = {"main": SHELL | {"maxRunning": 1}, "spare": SHELL}
    s = await stack({"agents": agents, "limits": {"maxWaiting": 2}})
    await s.post(HOLD)
    held = await holder(s)
    await s.post("echo never", thread="stopped")
    await queued(s, 1)
    patient = await s.post("echo at last")
    await queued(s, 2)
    await eventually(lambda: [t.queued for t in s.store.read_now(listing.tickets, 10)] == [True, True, False])

    refused = await s.ask("echo again", thread="refused")
    assert refused.outcome == "failed" and "limits.maxWaiting" in refused.text
    assert (await s.ask("/spawn echo free agent:spare")).text == "free"
    assert "waiting in the queue" in (await s.ask("/why", thread="stopped")).text
    stop = await s.ask("/stop", thread="stopped")
    assert "Stopped" in stop.text

    await s.ask(f"/stop {held}")
    assert (await s.reply(patient)).text == "at last"
    assert (await s.ask("/retry", thread="refused")).text == "again"
    assert not s.ticket_dir(stop.ticket_id).exists()


@pytest.mark.full
@ONE_QUEUE
async def test_a_queued_command_outlives_its_worker_and_runs_once(stack):
    s = await stack({"limits": {"maxRunning": 1}, "temporal": {"heartbeatSeconds": 6}})
    await s.post(HOLD)
    await holder(s)
    patient = await s.post("echo once >> runs; cat runs")
    await queued(s, 1)
    await s.worker.restart()
    assert (await s.reply(patient)).text == "once"


@pytest.mark.full
@ONE_QUEUE
async def test_time_limits_begin_with_the_turn_and_a_silent_agent_is_ended(stack, one_day, monkeypatch):
    s = await stack(
        {
            "limits": {"maxRunning": 1},
            "agents": {
                "brief": SHELL | {"timeoutSeconds": 0.5},
                "quiet": SHELL | {"stallSeconds": 0.5, "prepare": "sleep 0.7"},
                "acp": ACP | {"stallSeconds": 2},
                "chatty": SHELL | {"stallSeconds": 600},
            },
        }
    )
    silent = await s.post("/spawn sleep 600 agent:quiet")
    await eventually(lambda: any(s.ticket_dir(t.id).exists() for t in s.tickets()))
    late = await s.ask("/spawn sleep 600 agent:brief")
    assert "agents.brief.timeoutSeconds" in late.text
    [turn] = s.store.read_now(assignments.of_ticket, late.ticket_id, 1)
    assert (turn.ended_at - turn.started_at).total_seconds() >= 0.5  # none of it went on waiting
    reply = await s.reply(silent)
    assert "agents.quiet.stallSeconds" in reply.text
    assert (s.ticket_dir(reply.ticket_id).parent / "prepared").exists()

    assert "agents.acp.stallSeconds" in (await s.ask("/spawn usage; wait never agent:acp")).text
    assert total(s) == (0, 0.25)

    deadlines, alive = [], Watch.alive
    monkeypatch.setattr(Watch, "alive", lambda watch: (alive(watch), deadlines.append(watch._silence.when())))
    assert (await s.ask("/spawn echo a sign of life agent:chatty")).outcome == "ok"
    assert deadlines[-1] > deadlines[0]


async def test_a_senders_rate_is_limited_but_never_a_stop_or_a_repeated_id(stack):
    s = await stack({"limits": {"messagesPerSender": 2}})
    assert (await s.ask("echo one", id="same")).text == "one"
    assert (await s.ask("echo one", id="same")).text == "one"
    assert "Tasks here" in (await s.ask("/agents")).text
    await s.post(HOLD, thread="work")
    await holder(s)
    for text, thread in [("echo three", None), ("echo more", "work"), ("/spawn echo four", None)]:
        reply = await s.ask(text, thread=thread)
        assert reply.outcome == "refused" and "limits.messagesPerSender" in reply.text
    assert "Interrupted" in (await s.ask("stop", thread="work")).text
    assert "Stopped" in (await s.ask("/stop", thread="work")).text
    assert len(s.tickets()) == 2

    s.configure({"limits": {"windowMinutes": 1e-6}})
    await s.worker.restart()
    assert (await s.ask("echo later")).text == "later"


async def test_spend_is_recorded_however_a_turn_ends_and_the_budget_stops_new_turns(stack, one_day):
    s = await stack({"agents": {"main": ACP}, "limits": {"dailyCostUsd": 0.75}})
    await s.ask("usage; say fine", thread="work")
    assert (await s.ask("usage; error broken")).outcome == "failed"
    await s.post("usage; touch began; wait never")
    await s.ask(f"/stop {await holder(s)}")
    await eventually(lambda: total(s) == (120, 0.75))

    new, follow_up = await s.ask("say new"), await s.ask("say kept", thread="work")
    assert "limits.dailyCostUsd" in new.text and "limits.dailyCostUsd" in follow_up.text
    await eventually(lambda: s.ticket(follow_up.ticket_id).phase == "blocked")

    s.configure({"limits": {"dailyCostUsd": None, "dailyTokens": 121}})
    await s.worker.restart()
    assert (await s.ask("/retry", thread="work")).text.endswith("kept")


@ONE_QUEUE
async def test_the_budget_stops_a_child_and_the_turn_that_its_result_would_start(stack, one_day):
    s = await stack({"agents": {"main": ACP | {"maxRunning": 1}}, "limits": {"dailyTokens": 120}})
    await s.post('usage; call sessions_spawn {"task": "say child"}; say asked')
    await eventually(lambda: [t.phase for t in s.tickets()] == ["blocked", "ended"])
    reports = [t.last_report.text for t in s.tickets()]
    assert all("limits.dailyTokens" in text for text in reports), reports


@pytest.mark.full
async def test_a_senders_budget_stops_their_turns_and_spend_is_counted_by_repository(
    stack, one_day, tmp_path
):
    agent = ACP | {"repo": str(LoopbackGit(tmp_path / "remote").path)}
    s = await stack({"agents": {"main": agent}, "limits": {"dailyTokensPerSender": 120}})
    assert (await s.ask("usage; say one")).text == "one"
    assert "limits.dailyTokensPerSender" in (await s.ask("say two")).text
    assert "120 / 120 tokens" in (await s.ask("/usage")).text
    [total] = s.store.read_now(usage.totals, 2, "repo")
    assert "web" in total.key and total.input_tokens == 100


@pytest.mark.full
async def test_the_usage_command_shows_the_spend_by_day_agent_and_sender(stack, monkeypatch):
    now = utcnow()
    monkeypatch.setattr(assignments, "utcnow", lambda: now)  # or midnight could come between two turns
    s = await stack({"agents": {"main": ACP, "sh": SHELL}})
    for text in ("usage; say one", "usage; say two", "/spawn echo agent:sh"):
        await s.ask(text)
    common = {"day": str(now.date()), "sender": "http:default:operator"}
    assert json.loads((await s.cli("usage", "--json")).stdout) == [
        common | {"agent": "main", "turns": 2, "inputTokens": 200, "outputTokens": 40, "costUsd": 0.5},
        common | {"agent": "sh", "turns": 1, "inputTokens": 0, "outputTokens": 0, "costUsd": None},
    ]
    assert (await s.cli("usage", "--by", "sender")).stdout.splitlines()[1].split() == [
        "operator", "http:default:operator", "3", "200", "40", "0.5000"
    ]  # fmt: skip
    assert (await s.cli("usage")).stdout.splitlines()[-1].split() == ["total", "3", "200", "40", "0.5000"]
