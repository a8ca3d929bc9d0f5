"""Which login `init` gives a preset."""

import io
import json

import pytest

from tests.setup.test_init import env, run
from threadwork.config.load import load_deployment
from threadwork.setup.agents import add_agent
from threadwork.setup.draft import Draft
from threadwork.setup.presets import PRESETS

__all__ = ["env"]

SUBSCRIPTIONS = {
    "claude": {"claudeAiOauth": {"accessToken": "a", "refreshToken": "r"}},
    "codex": {"OPENAI_API_KEY": None, "tokens": {"access_token": "a", "refresh_token": "r"}},
    "opencode": {"openai": {"type": "oauth", "access": "a", "refresh": "r"}},
    "gemini": {"access_token": "a", "refresh_token": "r"},
}


@pytest.fixture
def init(env, tmp_path):
    async def init(name, login, **exported):
        (tmp_path / "bin" / PRESETS[name].command[0]).touch(mode=0o755)
        for file in (tmp_path / path.removeprefix("~/") for path in PRESETS[name].login_files):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(login))
        env.update(exported)
        said = await run("init", "--agent", name)
        return said, load_deployment().settings.agents["main"]

    return init


@pytest.mark.parametrize(
    ("name", "key", "url"),
    [
        ("opencode", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1"),
        ("claude", "ANTHROPIC_API_KEY", "https://api.anthropic.com"),
        ("claude", "CLAUDE_CODE_OAUTH_TOKEN", "https://api.anthropic.com"),
        ("codex", "OPENAI_API_KEY", "https://api.openai.com/v1"),
        ("gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com"),
    ],
)
async def test_a_key_is_preferred_to_a_login_file_and_stays_outside(init, name, key, url):
    said, agent = await init(name, SUBSCRIPTIONS[name], **{key: "the-owners-key"})
    assert (agent.keys[key].value.get_secret_value(), agent.keys[key].url) == ("the-owners-key", url)
    assert not agent.home_files and key not in agent.env
    assert agent.egress is None and "agents.main.egress" in said


async def test_egress_is_offered_on_a_terminal(env, tmp_path, monkeypatch):
    (tmp_path / "bin" / "codex-acp").touch(mode=0o755)
    env["OPENAI_API_KEY"] = "the-owners-key"
    typed = "y\nhttps://packages.example/simple\npackages.example, *.cdn.example\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    draft = Draft(None)
    draft.can_ask = True
    add_agent(draft, "codex", None, None)
    draft.write()
    assert load_deployment().settings.agents["main"].egress == ("packages.example", "*.cdn.example")


@pytest.mark.parametrize(
    ("name", "fix"),
    [("claude", "claude setup-token"), ("codex", "OPENAI_API_KEY"), ("opencode", "ANTHROPIC_API_KEY")],
)
async def test_a_refresh_token_that_works_once_is_not_copied(init, name, fix):
    said, agent = await init(name, SUBSCRIPTIONS[name])
    assert not agent.home_files and "would log you out" in said and fix in said


@pytest.mark.parametrize(
    ("name", "login", "files"),
    [
        ("codex", {"OPENAI_API_KEY": "k", "tokens": None}, (".codex/auth.json",)),
        ("gemini", SUBSCRIPTIONS["gemini"], (".gemini/oauth_creds.json", ".gemini/settings.json")),
    ],
)
async def test_a_login_that_survives_copying_is_used_when_there_is_no_key(init, name, login, files):
    said, agent = await init(name, login)
    assert agent.home_files == files and "agents.main.keys" not in said


async def test_goose_is_not_left_without_a_model_in_silence(init):
    said, agent = await init("goose", None, ANTHROPIC_API_KEY="the-owners-key")
    assert not agent.home_files and "~/.config/goose/config.yaml" in said
