"""Which login `init` gives a preset."""

import json

import pytest

from tests.setup.test_init import env, run
from threadwork.config.load import load_deployment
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
    ("name", "key"),
    [
        ("claude", "ANTHROPIC_API_KEY"),
        ("claude", "CLAUDE_CODE_OAUTH_TOKEN"),
        ("codex", "OPENAI_API_KEY"),
        ("gemini", "GEMINI_API_KEY"),
    ],
)
async def test_a_key_is_preferred_to_a_login_file(init, name, key):
    _, agent = await init(name, SUBSCRIPTIONS[name], **{key: "the-owners-key"})
    assert (agent.home_files, agent.env[key].reveal()) == ((), "the-owners-key")


@pytest.mark.parametrize(
    ("name", "fix"),
    [("claude", "claude setup-token"), ("codex", "OPENAI_API_KEY"), ("opencode", "its provider's key")],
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
    assert agent.home_files == files and "agents.main.env" not in said


async def test_goose_is_not_left_without_a_model_in_silence(init):
    said, agent = await init("goose", None, ANTHROPIC_API_KEY="the-owners-key")
    assert not agent.home_files and "~/.config/goose/config.yaml" in said
