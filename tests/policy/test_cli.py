"""`threadwork policy`, `why`, `retry`, `handoff` and `resend`, as a person would use them."""

import asyncio
import json
import os
from unittest.mock import patch

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from typer.testing import CliRunner

from store import ledger, policies
from tests.harness.database import rows_of
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.policy.rig import AGENTS, answer_to, in_phase, reasons, send, verdict
from threadwork.cli.main import app
from threadwork.errors import UserError


async def run(s, *args):
    """In this process, which saves the seconds that a start takes. A UserError is raised."""
    with patch.dict(os.environ, s.env):
        return await asyncio.to_thread(CliRunner().invoke, app, list(map(str, args)), catch_exceptions=False)


async def output(s, *args):
    result = await run(s, *args)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in args else result.stdout


async def test_apply_show_history_and_diff(stack):
    s = await stack({"channels": {"http": {"allowFrom": ["operator", "role:dev"]}}}, start=())
    first, file = s.deployment.settings.current_policy.version, s.directory / "candidate.yaml"
    for text, problem in (
        ("policy:\n  acceptMod: auto", r"candidate.yaml:2.*acceptMode"),
        ("agents: {other: {executor: command, command: [sh]}}", "config lacks agents.other"),
        ("", "has no settings"),
    ):
        file.write_text(text)
        with pytest.raises(UserError, match=problem):
            await run(s, "policy", "apply", file)
    assert await output(s, "policy", "history", "--json") == []

    file.write_text("policy: {acceptMode: auto}\ncleanup: {afterHours: 1}")
    change = '- policy.acceptMode: "observe"\n+ policy.acceptMode: "auto"\n'
    assert (await output(s, "policy", "diff", file)).endswith(change)
    applied = await run(s, "policy", "apply", file)
    assert applied.stdout.endswith(change) and "cleanup.afterHours" in applied.stderr
    await s.start("gateway")  # a start does not undo it
    shown = await output(s, "policy", "show")
    assert 'policy.acceptMode: "auto"' in shown and "The config has another" in shown
    [role] = [line for line in shown.splitlines() if "looked up on each message" in line]
    assert "role:dev" in role
    assert (await output(s, "policy", "diff")).endswith(change)
    assert not (await output(s, "policy", "show", first[:5], "--json"))["inForce"]

    assert [(await output(s, "policy", "apply", "--json"))["changed"] for _ in range(2)] == [True, False]
    history = await output(s, "policy", "history", "--json")
    assert [it["origin"] for it in history] == ["command", "command", "config"]
    assert (history[0]["version"], history[0]["changed"]) == (first, ["policy.acceptMode"])
    assert "no difference" in await output(s, "policy", "diff", first)
    with pytest.raises(UserError, match="policy history"):
        await run(s, "policy", "diff", "nothing")


async def test_try_shows_what_would_change_and_changes_nothing(assessed, script):
    s = await assessed()
    script.answers["CI is red"] = verdict("accept", matched_rules=["red"])
    red = await send(s, "CI is red", addressed=False)
    same, stranger = await send(s, "echo same"), await send(s, "echo stranger", by="bob")
    dropped = await send(s, "echo carol", by="carol")
    for trigger in (red, same, stranger, dropped):
        await reasons(s, trigger)
    await s.ask("/agents")
    await eventually(lambda: [ticket.phase for ticket in s.tickets()] == ["ended"] * 2)
    await s.stop()

    def everything():
        return s.store.read_now(rows_of)

    file, stored = s.directory / "candidate.yaml", everything()
    file.write_text(
        "policy: {acceptMode: auto, rules: [{id: red, when: CI is red, scope: Fix it, agent: main}]}\n"
        "channels: {http: {allowFrom: [alice, bob]}}"
    )
    script.seen.clear()
    counted = await run(s, "policy", "try", file, "--count")
    assert counted.stderr == "Trying 4 recorded Trigger(s) takes 3 model call(s).\n" and not script.seen
    tried = await run(s, "policy", "try", file)
    assert tried.stderr.startswith(counted.stderr) and "3/3 model calls" in tried.stderr
    assert {line for line in tried.stdout.splitlines() if " -> " in line} == {
        f"would accept -> accept (main): {red.id}",
        f"not admitted -> accept (main): {stranger.id}",
        f"accept (main) -> not admitted: {dropped.id}",
    }
    assert "3 of 4 would change." in tried.stdout and len(script.seen) == 3

    script.answers["CI is red"] = "nonsense"
    failing = await run(s, "policy", "try", file, "--json")
    assert failing.exit_code == 1
    assert [it["triggerId"] for it in json.loads(failing.stdout)["triggers"] if not it["after"]] == [red.id]
    assert "Trying 1 recorded" in (await run(s, "policy", "try", file, "--limit", 1, "--count")).stderr
    assert everything() == stored and len(s.store.read_now(policies.history, 10)) == 1


@pytest.mark.full
async def test_retry_and_handoff_are_triggers(stack):
    s = await stack({"agents": AGENTS})
    failed = await answer_to(s, "test -e flag && echo better || { touch flag; exit 1; }", by="operator")
    assert await output(s, "retry", failed.ticket_id[:6]) == "better\n"
    await in_phase(s, failed.ticket_id, "ended")
    refused = await run(s, "handoff", failed.ticket_id, "nobody")
    assert refused.exit_code == 1 and "main, ops" in refused.stdout
    assert "is now with ops" in await output(s, "handoff", failed.ticket_id, "ops")
    await eventually(lambda: s.ticket(failed.ticket_id).agent.id == "ops")


@pytest.mark.full
async def test_why_tells_the_story_without_temporal_and_resend_delivers_once(stack):
    async with LoopbackDiscord(acknowledge_seconds=60) as discord:
        alice, general = discord.alice, discord.general
        account = discord.config(allowFrom=[alice.id], routes=[{"channel": general.id, "listen": "all"}])
        s = await stack({"channels": {"discord": account}, "session": {"statusAfterSeconds": 3600}})
        await discord.connected()
        stranger = discord.mention(discord.bob, general, "echo no")
        chatter = discord.post(alice, general, "lunch?")
        discord.fail("POST", "/channels/*/messages", 403, code=50013, times=None)
        request = discord.mention(alice, general, "seq 40")
        [lost] = await eventually(lambda: s.store.read_now(ledger.undelivered, 10))
        await in_phase(s, lost.ticket_id, "ended")

        assert "    39\n    40\n" in await output(s, "undelivered")
        told = await output(s, "why", request.id)
        assert f"threadwork resend {lost.id}" in told and "Send Messages" in told
        again = await run(s, "resend", lost.id)
        assert again.exit_code == 1 and "Send Messages" in again.stdout
        discord.heal()
        assert await output(s, "resend", lost.id) == "Delivered.\n"
        with pytest.raises(UserError, match="delivered already"):
            await run(s, "resend", lost.id)
        [answer] = discord.posts(general)

        asked = await discord.slash(alice, general, "why", target=stranger.id)
        await eventually(
            lambda: f"add {discord.bob.id} to channels.discord.allowFrom" in "".join(asked.answers)
        )
        assert "echo no" not in "".join(asked.answers)
        await s.stop()

    for workflow_id in (f"ticket/{lost.ticket_id}", f"thread/discord:default:{request.id}"):
        execution = WorkflowExecution(workflow_id=workflow_id)
        await s.client.get_workflow_handle(workflow_id).terminate()
        await s.client.workflow_service.delete_workflow_execution(
            DeleteWorkflowExecutionRequest(namespace=s.client.namespace, workflow_execution=execution)
        )
    link = f"https://ptb.discord.com/channels/1/{general.id}/"
    stories = [
        await output(s, "why", it) for it in (request.id, link + request.id, link + answer.id, lost.ticket_id)
    ]
    assert len(set(stories)) == 1
    version = s.deployment.settings.current_policy.version
    for words in (
        "From alice",
        f"Policy {version} gave it explicit",
        "`accept`",
        lost.ticket_id,
        "a reaction",
        "Delivered",
    ):
        assert words in stories[0]
    assert "policy.rules" in await output(s, "why", chatter.id)
