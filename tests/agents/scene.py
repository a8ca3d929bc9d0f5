"""A real agent as `init` writes it, confined, in a whole stack, on a scripted model."""

import asyncio
import logging
import os
import re
from contextlib import ExitStack, asynccontextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest
import yaml
from dotenv import dotenv_values
from typer.testing import CliRunner

from executors.acp.process import START_TIMEOUT_SECONDS
from executors.confinement.sandbox import probe
from tests.agents import real
from tests.harness.processes import clean_environment
from tests.harness.stack import merged
from tests.harness.waiting import eventually
from tests.loopback import gemini
from tests.loopback.dead_end import DeadEndProxy
from tests.loopback.git import LoopbackGit
from tests.loopback.model import HttpError
from threadwork.cli.main import app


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
    with patch.dict(os.environ, clean_environment(home, **agent.exported(model)), clear=True):
        flags = ["--agent", agent.preset, "--no-discord", "--config", str(home / "threadwork.yaml")]
        CliRunner().invoke(app, ["init", *flags], catch_exceptions=False)
    secrets = dotenv_values(home / ".env")
    return yaml.safe_load((home / "threadwork.yaml").read_text())["agents"]["main"], secrets


@pytest.fixture
def scene(agent, stack, tmp_path, monkeypatch, caplog):
    """`async with scene(CONFIG) as chat`, where CONFIG is merged into what `init` wrote."""
    if problem := probe():
        pytest.skip(problem)

    @asynccontextmanager
    async def scene(config=None):
        folders, home, script = await asyncio.to_thread(agent.folders), tmp_path / "owner", Script(agent)
        home.mkdir()
        monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
        with ExitStack() as servers:
            model = servers.enter_context(agent.loopback(script))
            model.names = (model.NAME, real.OTHER_MODEL)
            remote = servers.enter_context(LoopbackGit(tmp_path / "remote"))
            settings, secrets = written_by_init(agent, model, home)
            save(home, agent.files(model))
            added = {
                "repo": str(remote.path),
                "sandbox": "on",
                "egress": [],
                "homeFiles": [*settings.get("homeFiles", ()), *agent.files(model)],
                "env": plain(agent.variables(model)),
            }
            if "keys" not in settings:
                added = merged(added, straight_to(model, servers, tmp_path))
            for name, value in (secrets | {"no_proxy": "*"}).items():
                monkeypatch.setenv(name, value)
            s = await stack(merged({"agents": {"main": merged(settings, added)}}, config or {}))
            monkeypatch.setenv("HOME", str(home))  # only now, since the usual one has the Temporal CLI
            yield Chat(s, script)
            await s.stop("worker")
        assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]

    return scene


@pytest.fixture
async def chat(scene):
    async with scene() as chat:
        yield chat


def plain(variables):
    return {name: {"value": value, "secret": False} for name, value in variables.items()}


def straight_to(model, servers, folder):
    """The settings with which an agent that holds its key reaches the model, and nothing else."""
    port = urlsplit(model.base_url).port
    proxy = servers.enter_context(DeadEndProxy(folder / "proxy", {gemini.HOST: port}))
    certificate = str(proxy.certificate)
    variables = {"http_proxy": proxy.url, "https_proxy": proxy.url, "NODE_EXTRA_CA_CERTS": certificate}
    return {"hostPorts": [port, proxy.port], "mounts": [certificate], "env": plain(variables)}
