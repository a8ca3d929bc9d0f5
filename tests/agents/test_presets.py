"""Each preset as `init` writes it: the real agent, confined, through the whole product, on a scripted model."""

import asyncio
import json
import re
import uuid

import psutil
import pytest

from executors.trial import launch_problem
from store import transcripts, usage
from tests.agents import mcp_server, real
from tests.agents.scene import chat, each, save, scene
from tests.executors.rig import living
from tests.harness.waiting import eventually
from tests.loopback.model import HttpError, LoopbackModel
from threadwork.setup.presets import PRESETS

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


__all__ = ["chat", "scene"]

SKILL = "\ufeff---\r\nname: release\r\ndescription: Cuts a release the way that we do.\r\n---\r\nTag it.\r\n"


@pytest.fixture
async def equipped(agent, scene, tmp_path):
    """With all of the team's ways."""
    save(tmp_path / "team", {"skills/release/SKILL.md": SKILL})
    local = await asyncio.to_thread(mcp_server.over_stdio, GREETING="the-local-servers-word")
    with mcp_server.over_http(tmp_path) as remote:
        main = {"models": agent.models, "mcpServers": {"local": local, "remote": remote}}
        ways = {"instructions": "Spell in British English.", "skills": [str(tmp_path / "team/skills")]}
        async with scene({"agents": {"main": main}, **ways}) as chat:
            yield chat


def search_for(text, config):
    """A command that counts the places where the agent can read it, and does not hold it itself."""
    places = f"/proc/[0-9]*/environ /proc/[0-9]*/cmdline ~ . /tmp /etc {config.parent}"
    return f"echo found $(grep -rlas -D skip '{text[:-1]}[{text[-1]}]' {places} | wc -l) times"


def sleepers(marker):
    found = [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", marker]]
    return living(found)


def test_every_preset_is_run():
    assert [agent.preset for agent in real.AGENTS] == list(PRESETS)


@each(*real.AGENTS)
async def test_a_preset_passes_doctor_commits_asks_resumes_and_stops(agent, equipped):
    chat, s, turn = equipped, equipped.s, equipped.turn

    def report(text):
        return agent.report(kind="waiting", text=text)

    async def allowed_to_sleep():
        marker = f"600.{uuid.uuid4().int % 10**9}"
        asked = await turn("Now wait", agent.shell(f"touch began && sleep {marker}", "Waits"))
        assert f"```sh\ntouch began && sleep {marker}\n" in asked.text and not sleepers(marker), asked.text
        await chat.begin(
            asked.choices[0], agent.shell(f"touch began && sleep {marker}", "Waits, in other words")
        )
        await eventually(lambda: sleepers(marker), "the agent's shell command")
        return marker

    assert await launch_problem(s.deployment, "main") is None

    commit = agent.shell("echo Helo > greeting.txt && git add . && git commit -qm Greet && git log -1", "")
    first = await turn("Commit a greeting", commit, report(""), "Committed.")
    assert (first.text, s.ticket(first.ticket_id).phase) == ("Committed.\n\n1 file, +1 \u22120", "waiting")
    work = s.ticket_dir(first.ticket_id)
    assert "commit: Greet" in (work / ".git/logs/HEAD").read_text()
    ran, reported, said = (
        it for it in s.store.read_now(transcripts.steps, first.ticket_id, 1) if it.kind != "note"
    )
    assert (ran.verb, ran.state) == ("run", "ok") and ran.text.startswith("echo Helo")
    assert "Greet" in ran.output or agent.preset == "codex"
    assert (reported.verb, reported.text, said.text.strip()) == ("use", "report", "Committed.")
    [spent], calls = s.store.read_now(usage.by_day, 2), 3 if agent.counts_every_call else 1
    assert (spent.input_tokens, spent.output_tokens) == (100 * calls, 20 * calls)

    told = json.dumps(chat.script.request.body)
    assert told.count("Spell in British English.") == 1 and "Cuts a release the way that we do." in told

    other = agent.model_in_requests()
    assert chat.script.request.body["model"] != other
    secrets = ("threadwork-placeholder", LoopbackModel.API_KEY, mcp_server.TOKEN)
    search = agent.shell("; ".join(search_for(text, s.deployment.config_path) for text in secrets), "")
    calls = agent.mcp("local", "get-env", {}), agent.mcp("remote", "get-sum", {"a": 20, "b": 22})
    assert (await turn("Look around model:other", search, *calls, report(""), "Seen.")).text == "Seen."
    searched, variables, total = chat.script.request.texts("tool")[-4:-1]
    assert [int(count) > 0 for count in re.findall(r"found (\d+) times", searched)] == [True, False, False]
    assert "GREETING" in variables and "127.0.0.1:61080" in variables and "is 42" in total
    assert chat.script.request.body["model"] == other

    failed = await turn("One more thing", HttpError(400, "Out of credit"))
    assert "Out of credit" in failed.text and failed.outcome == "failed"

    s.configure({"agents": {"main": {"permissions": {"waitSeconds": 0}}}})
    await s.worker.restart()
    greeting = work / "greeting.txt"
    *read, edit = agent.edit(str(greeting), "Helo", "Hello")
    asked = await turn("Fix the typo", *read, edit)
    assert "@@ greeting.txt\n-Helo\n+Hello" in asked.text, asked.text
    assert greeting.read_text() == "Helo\n" and chat.remembers("Committed.")

    # Nobody is asked about the Report.
    fixed = await turn("Allow once", edit, report("Fixed."), "Not posted.")
    assert fixed.text == "Fixed.\n\n1 file, +1 \u22121"
    assert greeting.read_text() == "Hello\n" and s.ticket(asked.ticket_id).state == "open"

    marker = await allowed_to_sleep()
    await s.post("/interrupt", thread="typo")
    await eventually(lambda: not sleepers(marker), "its death")

    # The interrupt was a kill -9, so this is a new process with a new token.
    resumed = await turn("Are you there?", report(""), "Still here.")
    assert (resumed.text, resumed.ticket_id) == ("Still here.", first.ticket_id)
    assert chat.remembers("Not posted.") and chat.script.request.body["model"] == other

    chat.script.is_full = True
    assert (await turn("And now?", report(""), "Afresh.")).text == "Afresh."
    assert "Fix the typo" in "".join(chat.script.request.texts("user"))

    marker = await allowed_to_sleep()
    assert "Stopped" in (await s.ask("/stop", thread="typo")).text and not sleepers(marker)


@each(real.OpencodeByLogin(), real.ClaudeCodeByToken(), real.CodexHoldingItsKey())
async def test_another_login_gives_the_answer_and_nothing_else(chat):
    assert (await chat.turn("Hello", "Hello to you.")).text == "Hello to you."


@each(real.GeminiHoldingItsKey())
async def test_gemini_loads_its_session_with_no_base_url(agent, scene):
    async with scene({"agents": {"main": {"idleSeconds": 0}}}) as chat:
        await chat.turn("Hello", agent.report(kind="waiting", text=""), "Hello to you.")
        assert (await chat.turn("Again", "Again.")).text == "Again." and chat.remembers("Hello to you.")


@each(real.GeminiUntrusted())
async def test_doctor_sees_that_the_tools_did_not_arrive(chat, monkeypatch):
    monkeypatch.setattr("executors.trial.TOOLS_SECONDS", 1)
    problem = await launch_problem(chat.s.deployment, "main")
    assert problem.starts and "GEMINI_CLI_TRUST_WORKSPACE" in problem.text
