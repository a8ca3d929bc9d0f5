"""Runs move to newer rules on a real server, and `check-upgrade` says whether they can."""

import json

import pytest

from schemas.versions import ADDED_WORDS, FIRST_RULES, NEWEST_RULES
from tests.agents.scripted_acp import call
from tests.core.probes import AGENTS, assert_sound, thread_state, ticket_state
from tests.core.test_unreadable import assert_told, raw, send
from tests.harness.database import rows_of
from tests.harness.waiting import eventually
from threadwork.upgrade_check import check_upgrade
from workflows import versions


@pytest.fixture
def in_service(monkeypatch):
    """Its one item is the rules version that every worker seems to have."""
    version = [FIRST_RULES]
    monkeypatch.setattr(
        "threadwork.worker_process.may_patch", lambda id, _: versions.may_patch(id, version[0])
    )
    return version


async def test_a_running_turn_keeps_its_rules_and_an_old_thread_gets_a_new_command(
    stack, in_service, monkeypatch, tmp_path
):
    monkeypatch.setitem(ADDED_WORDS, ("Command", "name", "agents"), NEWEST_RULES)
    s, spawn = await stack({"agents": AGENTS}), call("sessions_spawn", echo=True, task="wait never")
    asked = await s.post(f"touch {tmp_path}/began; wait {tmp_path}/go; {spawn}", thread="old")
    await eventually((tmp_path / "began").exists)
    [ticket] = await eventually(s.tickets)
    assert (await thread_state(s, "http:default:old")).rules_version == FIRST_RULES

    # This worker has not yet seen the last old one go, but the gateway has.
    assert "Tasks here" in (await s.ask("/agents", thread="old")).text
    assert (await thread_state(s, "http:default:old")).rules_version == NEWEST_RULES

    in_service[0] = NEWEST_RULES
    later = await s.post("say later", thread="old")
    await eventually(lambda: s.ticket(ticket.id).inputs)
    assert (await ticket_state(s, ticket.id)).rules_version == FIRST_RULES
    (tmp_path / "go").touch()
    assert json.loads((await s.reply(asked)).text)["status"] == "accepted"
    assert (await s.reply(later)).text == "later"
    assert (await ticket_state(s, ticket.id)).rules_version == NEWEST_RULES
    assert s.ticket(ticket.id).assignments == 2
    await assert_sound(s)


async def test_under_the_first_rules_too_an_unreadable_signal_costs_only_itself(stack, in_service):
    s = await stack()
    await s.ask("true", thread="mixed")
    await send(
        s, unknown := raw("unknown", "/teleport", command={"name": "teleport"}), raw("kept", "echo kept")
    )
    assert (await s.reply("kept")).text == "kept"
    await assert_told(s, unknown)
    await assert_sound(s)


async def test_the_check_changes_nothing_and_names_each_workflow_that_would_be_stuck(stack, monkeypatch):
    s = await stack()
    ticket_id = (await s.ask("echo hello")).ticket_id
    await eventually(lambda: s.ticket(ticket_id).state == "ended")
    await s.stop()
    monkeypatch.setenv("THREADWORK_STATE_DIR", str(s.state_dir))
    before, steps = s.store.read_now(rows_of), []

    async def check():
        return {it.subject: it async for it in check_upgrade(s.config_path, lambda *step: steps.append(step))}

    async def listed():
        return "there are 2" in (await check())["workflows"].text

    await eventually(listed)
    assert {it.status for it in (await check()).values()} == {"ok"} and steps[-3:] == [(0, 2), (1, 2), (2, 2)]

    monkeypatch.setattr("workflows.rules.ticket.news.plan", lambda machine: None)
    monkeypatch.setattr("threadwork.upgrade_check.pending_migrations", lambda _: ["9999_next"])
    found = await check()
    assert [name for name, it in found.items() if it.status == "failed"] == [
        f"ticket/{ticket_id}",
        "workflows",
    ]
    assert "ondeterminism" in found[f"ticket/{ticket_id}"].text and "9999_next" in found["store"].text
    assert s.store.read_now(rows_of) == before


@pytest.mark.full
@pytest.mark.sqlite("it is about the file")
async def test_the_command_makes_no_store_and_names_a_bad_config(stack, tmp_path):
    s = await stack(start=())
    elsewhere = await s.cli("check-upgrade", env={"THREADWORK_STATE_DIR": str(tmp_path / "elsewhere")})
    assert elsewhere.returncode == 1 and "THREADWORK_STATE_DIR" in elsewhere.stdout
    assert not (tmp_path / "elsewhere").exists()
    s.config_path.write_text("agnets: {}")
    refused = await s.cli("check-upgrade", "--json")
    assert refused.returncode == 1 and "agnets" in json.loads(refused.stdout)[0]["text"]
    assert (await s.cli("--version")).stdout == "threadwork 0.2.0\n"
