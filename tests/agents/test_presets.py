"""Each preset as `init` writes it: the real agent, confined, through the whole product, on a scripted model."""

import asyncio
import logging
import os
import re
import uuid
from contextlib import ExitStack
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import pytest
import yaml
from typer.testing import CliRunner

from executors.acp.process import START_TIMEOUT_SECONDS
from executors.confinement.sandbox import probe
from executors.trial import launch_problem
from store import usage
from tests.agents import real
from tests.executors.rig import living
from tests.harness.processes import clean_environment
from tests.harness.stack import merged
from tests.harness.waiting import eventually
from tests.loopback import gemini
from tests.loopback.dead_end import DeadEndProxy
from tests.loopback.git import LoopbackGit
from tests.loopback.model import HttpError
from threadwork.cli.main import app
from threadwork.setup.presets import PRESETS

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


def each(*agents):
    return pytest.mark.parametrize("agent", agents, ids=lambda agent: type(agent).__name__)


class Script:
    """Plays the steps that the test has set for the latest prompt, one for each tool result since."""

    def __init__(self, agent):
        self.agent = agent
        self.steps = ()
        self.results_before = {}
        self.is_full = False  # the model has room only for an agent session that began with a recap

    def __call__(self, request):
        if self.is_full and "<recap-" not in str(request.body):
            return HttpError(400, self.agent.too_long)
        if not self.agent.is_the_turns(request):
            return self.agent.side_answer()
        tag, results = (
            re.findall(r"<input-\w+", "".join(request.texts("user")))[-1],
            len(request.texts("tool")),
        )
        step = results - self.results_before.setdefault(tag, results)
        steps = self.steps  # read once, since the test's thread sets it
        if step >= len(steps):
            return "Never heard."  # when a question cancels its turn, the agent may begin one more request
        self.request = request
        return steps[step]


class Chat:
    def __init__(self, s, script):
        self.s, self.script = s, script

    async def begin(self, text, *steps):
        self.script.steps = steps
        return await self.s.post(text, thread="typo")

    async def turn(self, text, *steps):
        posted = await self.begin(text, *steps)
        # As patient as the product, since a busy machine starts these agents slowly.
        replies = await eventually(
            lambda: self.s.replies(posted, wait=5), text, seconds=START_TIMEOUT_SECONDS
        )
        return replies[0]

    def remembers(self, words):
        """Only the same agent session has them as the model's own turn; a recap is a user's text."""
        request = self.script.request
        return words in request.texts("assistant") and "<recap-" not in "".join(request.texts("user"))


def save(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def written_by_init(agent, model, home):
    """The agent's settings, and the variables in `.env`."""
    save(home, agent.owners_files(model))
    exported = {agent.key: model.API_KEY} if agent.key else {}
    with patch.dict(os.environ, clean_environment(home, **exported), clear=True):
        flags = ["--agent", agent.preset, "--no-discord", "--config", str(home / "threadwork.yaml")]
        CliRunner().invoke(app, ["init", *flags], catch_exceptions=False)
    secrets = dict(line.split("=", 1) for line in (home / ".env").read_text().splitlines())
    return yaml.safe_load((home / "threadwork.yaml").read_text())["agents"]["main"], secrets


@pytest.fixture
async def chat(agent, stack, tmp_path, monkeypatch, caplog):
    if problem := probe():
        pytest.skip(problem)
    folders, home, script = await asyncio.to_thread(agent.folders), tmp_path / "owner", Script(agent)
    home.mkdir()
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    with ExitStack() as servers:
        model = servers.enter_context(agent.loopback(script))
        port = urlsplit(model.base_url).port
        proxy = servers.enter_context(DeadEndProxy(tmp_path / "proxy", {gemini.HOST: port}))
        remote = servers.enter_context(LoopbackGit(tmp_path / "remote"))
        settings, secrets = written_by_init(agent, model, home)
        save(home, agent.files(model))
        variables = agent.variables(model) | {"http_proxy": proxy.url, "https_proxy": proxy.url}
        variables["NODE_EXTRA_CA_CERTS"] = str(proxy.certificate)
        added = {
            "repo": str(remote.path),
            "sandbox": "on",
            "hostPorts": [port, proxy.port],
            "mounts": [str(proxy.certificate)],
            "homeFiles": [*settings.get("homeFiles", ()), *agent.files(model)],
            "env": {name: {"value": value, "secret": False} for name, value in variables.items()},
        }
        for name, value in secrets.items():
            monkeypatch.setenv(name, value)
        s = await stack({"agents": {"main": merged(settings, added)}})
        monkeypatch.setenv("HOME", str(home))  # only now, since the usual one has the Temporal CLI
        yield Chat(s, script)
        await s.stop("worker")
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def sleepers(marker):
    found = [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", marker]]
    return living(found)


def test_every_preset_is_run():
    assert [agent.preset for agent in real.AGENTS] == list(PRESETS)


@each(*real.AGENTS)
async def test_a_preset_passes_doctor_commits_asks_resumes_and_stops(agent, chat):
    s, turn = chat.s, chat.turn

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
    assert (first.text, s.ticket(first.ticket_id).phase) == ("Committed.", "waiting")
    work = s.ticket_dir(first.ticket_id)
    assert "commit: Greet" in (work / ".git/logs/HEAD").read_text()
    [spent], calls = s.store.read_now(usage.by_day, 2), 3 if agent.counts_every_call else 1
    assert (spent.input_tokens, spent.output_tokens) == (100 * calls, 20 * calls)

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
    assert (await turn("Allow once", edit, report("Fixed."), "Not posted.")).text == "Fixed."
    assert greeting.read_text() == "Hello\n" and s.ticket(asked.ticket_id).state == "open"

    marker = await allowed_to_sleep()
    await s.post("/interrupt", thread="typo")
    await eventually(lambda: not sleepers(marker), "its death")

    # The interrupt was a kill -9, so this is a new process with a new token.
    resumed = await turn("Are you there?", report(""), "Still here.")
    assert (resumed.text, resumed.ticket_id) == ("Still here.", first.ticket_id)
    assert chat.remembers("Not posted.")

    chat.script.is_full = True
    assert (await turn("And now?", report(""), "Afresh.")).text == "Afresh."
    assert "Fix the typo" in "".join(chat.script.request.texts("user"))

    marker = await allowed_to_sleep()
    assert "Stopped" in (await s.ask("/stop", thread="typo")).text and not sleepers(marker)


@each(real.ClaudeCodeByToken(), real.CodexWithWarning(), real.GeminiByBaseUrl())
async def test_another_login_gives_the_answer_and_nothing_else(chat):
    assert (await chat.turn("Hello", "Hello to you.")).text == "Hello to you."


@each(real.GeminiUntrusted())
async def test_doctor_sees_that_the_tools_did_not_arrive(chat, monkeypatch):
    monkeypatch.setattr("executors.trial.TOOLS_SECONDS", 1)
    problem = await launch_problem(chat.s.deployment, "main")
    assert problem.starts and "GEMINI_CLI_TRUST_WORKSPACE" in problem.text
