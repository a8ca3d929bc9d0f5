"""What each command says and does."""

import re
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest

from activities.limits import over_budget
from schemas.base import utcnow
from schemas.cron import next_times
from schemas.mandate import Mandate
from schemas.memory import MAX_NOTE_CHARS, MAX_NOTES
from schemas.report import Usage
from schemas.trigger import CommandName
from store import jobs, memory, retention, usage
from store.db import insert_new
from store.tables import AssignmentRow
from tests.rules.world import SOURCE, key
from workflows.rules.story import moment, read_moment

WEB = {"repos": {"web": {"url": "https://git.example/acme/web"}}}
BOTH = {"repos": WEB["repos"] | {"api": {"url": "https://git.example/acme/api", "allowFrom": ["ann"]}}}


@pytest.mark.parametrize("language", ["en", "zh"])
async def test_help_has_every_command_and_only_what_this_person_may_use(desk, language):
    only_ann = {"agents": {"shell": {"allowFrom": ["ann"]}}, "channels": {"discord": {"language": language}}}
    d = desk(BOTH | only_ann)
    anns, bobs = await d.say("/help"), await d.say("", by="bob")
    named = {name.replace(" ", "_") for name in re.findall(r"`/([a-z ]+)`", anns)}
    # A proposal names its own two, and `/model` shows where there is a choice.
    assert set(get_args(CommandName)) - named == {"accept", "decline", "help", "model"}
    assert all(f"`{it}`" in anns for it in ("main", "shell", "web", "api"))
    assert [it for it in ("main", "shell", "web", "api") if f"`{it}`" in bobs] == ["main", "web"]
    assert len(anns) < 2_000, "one post on Discord"


async def test_a_note_goes_to_the_repository_unless_it_was_said_in_private(desk):
    d = desk(WEB)
    assert "in acme/web" in await d.say("/remember we use pnpm")
    assert "here only" in await d.say("/remember the launch is on Friday", place="private")
    assert "here only" in await d.say("/remember I am leaving", place="dm", direct=True)
    assert "tasks here." in await d.say("/remember answer briefly repo:none")

    async def seen(place):
        return re.findall(r"^\[(\d)\]", await d.say("/memory", place=place, by="bob"), re.MULTILINE)

    assert [await seen(it) for it in ("general", "other", "private", "dm")] == [
        ["1", "4"], ["1"], ["1", "2"], ["1", "3"]
    ]  # fmt: skip
    assert "No note here" in await d.say("/forget 2")
    assert "Which one?" in await d.say("/forget we")
    assert "we use pnpm" in await d.say("/forget PNPM", place="other")
    assert await seen("general") == ["4"]


async def test_among_several_repositories_a_note_names_one_that_its_sender_may_use(desk):
    d = desk(BOTH)
    assert "tasks here." in await d.say("/remember be brief")
    assert "in acme/api" in await d.say("/remember repo:api never touch the schema")
    await d.say("/remember repo:api drop the schema", by="bob")
    assert [note.text for note in d.store.read_now(memory.notes)] == ["be brief", "never touch the schema"]
    assert "schema" not in await d.say("/memory", by="bob")


async def test_notes_are_bounded_and_a_retry_does_nothing_twice(desk):
    d = desk()
    assert "was not kept" in await d.say("/remember " + "x" * (MAX_NOTE_CHARS + 1))
    for number in range(MAX_NOTES):
        await d.say(f"/remember rule {number}")
    assert "already 50 notes" in await d.say("/remember one more")
    forget = d.request(f"/forget {MAX_NOTES}")
    said = await d.answer(forget)
    assert f"/forget {MAX_NOTES}" in await d.say("/remember one more")
    assert await d.answer(forget) == said
    assert d.store.read_now(memory.notes)[-1].text == "one more"


async def test_an_unlisted_person_is_told_at_most_once_in_24_hours(desk, monkeypatch):
    d, evening = desk({"channels": {"discord": {"unlistedReply": "Ask Ann."}}}), utcnow().replace(hour=23)

    async def told(hours, request=None, by="eve"):
        for module in "activities.commands.respond", "store.ledger":
            monkeypatch.setattr(f"{module}.utcnow", lambda: evening + timedelta(hours=hours))
        return await d.answer(request or d.request("hello", by=by, turn_away=True))

    first = d.request("hello", by="eve", turn_away=True)
    assert [await told(0, first), await told(0, first), await told(0, by="sam")] == ["Ask Ann."] * 3
    assert [await told(hours) for hours in (0, 2, 23, 24, 26)] == [None, None, None, "Ask Ann.", None]


async def test_a_job_in_the_config_is_listed_where_it_answers_and_can_only_be_paused(desk):
    job = {"cron": "0 9 * * *", "task": "Say hello", "answerOn": {"source": "discord", "channel": "general"}}
    d = desk({"channels": {"schedule": {"jobs": {"standup": job}}}})
    assert "**standup** · next at" in await d.say("/jobs")
    assert "no scheduled jobs" in await d.say("/jobs", place="other")
    assert "No job here" in await d.say("/jobs pause standup", place="other")
    assert "channels.schedule.jobs.standup" in await d.say("/jobs remove standup")
    await d.say("/jobs pause Standup")
    assert d.store.read_now(jobs.paused) == {"standup"} and "paused" in await d.say("/jobs")
    assert "Use `/jobs`" in await d.say("/jobs stop")


async def test_spend_is_totalled_with_the_assessor_and_each_sender_has_a_budget(desk):
    d = desk({"limits": {"dailyTokensPerSender": 1_000}})

    def spend(session):
        for number, (by, repo, tokens) in enumerate([("ann", "acme/web", 1_000), ("bob", None, 30)]):
            turn = {"ticket_id": "t", "number": number, "state": "ended", "agent": "main", "sender": key(by)}
            insert_new(session, AssignmentRow, id=str(number), started_at=utcnow(), **turn)
            usage.record(session, str(number), Usage(input_tokens=tokens, cost_usd=0.5))
            if repo:
                usage.note_repo(session, str(number), repo)
        usage.record_assessment(session, key("bob"), Usage(input_tokens=5, output_tokens=2))

    def totals(by):
        found = d.store.read_now(usage.totals, 2, by)
        return [(it.key, it.turns, it.input_tokens + it.output_tokens, it.assessor_tokens) for it in found]

    def refusal(by):
        own = {"sender": d.request("", by=by).trigger.actor, "source": SOURCE}
        return d.store.read_now(over_budget, d.settings.limits, Mandate.model_construct(**own))

    d.store.write_now(spend)
    assert totals("sender") == [(key("ann"), 1, 1_000, 0), (key("bob"), 1, 37, 7)]
    assert totals("agent") == [("main", 2, 1_030, 0), ("(assessor)", 0, 7, 7)]
    assert totals("repo") == [("acme/web", 1, 1_000, 0), (None, 1, 37, 7)]
    assert totals("day") == [(str(utcnow().date()), 2, 1_037, 7)]
    assert (refusal("ann").params["key"], refusal("bob")) == ("limits.dailyTokensPerSender", None)
    assert (await d.say("/usage", by="bob")).splitlines()[1:] == [
        "- For you, today: 30 / 1,000 tokens · $0.50",
        "- For you, in 30 days: 30 tokens · $0.50",
        "- For everyone, today: 1,030 tokens · $1.00",
    ]
    d.store.write_now(retention.prune_assessments, utcnow(), None)
    assert totals("agent") == [("main", 2, 1_030, 0)]


@pytest.mark.parametrize(
    ("cron", "times"),
    [
        ("0 9 * * mon-fri", ["03-27 09:00 UTC+01:00", "03-30 09:00 UTC+02:00", "03-31 09:00 UTC+02:00"]),
        ("30 2 * * *", ["03-28 02:30 UTC+01:00", "03-30 02:30 UTC+02:00", "03-31 02:30 UTC+02:00"]),
        ("0 0 1 * sat", ["03-28 00:00 UTC+01:00", "04-01 00:00 UTC+02:00", "04-04 00:00 UTC+02:00"]),
    ],
)
def test_the_next_times_follow_the_zones_clocks(cron, times):
    found = next_times(cron, "Europe/Berlin", datetime(2026, 3, 27, 6, tzinfo=UTC), 3)
    assert [moment(at, in_utc=False) for at in found] == [f"2026-{it}" for it in times]
    assert [read_moment(moment(at)) for at in found] == [read_moment(f"2026-{it}") for it in times] == found
