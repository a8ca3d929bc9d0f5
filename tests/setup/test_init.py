import asyncio
import os
import stat
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from tests.harness.processes import clean_environment
from tests.loopback.feishu.server import LoopbackFeishu
from tests.setup.terminal import on_terminal
from threadwork.cli.main import app
from threadwork.config.load import load_deployment
from threadwork.errors import UserError


@pytest.fixture
def env(tmp_path, monkeypatch):
    """Nothing is installed or exported."""
    (tmp_path / "bin").mkdir()
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, clean_environment(tmp_path, PATH=str(tmp_path / "bin")), clear=True):
        yield os.environ


@pytest.fixture
def aimed(discord):
    urls = discord.config()
    return ["init", "--discord-api-url", urls["apiBaseUrl"], "--discord-gateway-url", urls["gatewayUrl"]]


async def run(*arguments):
    return (await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)).output


async def test_by_flags_it_finds_the_agent_checks_the_bot_and_overwrites_nothing(
    discord, aimed, env, tmp_path
):
    (tmp_path / "bin/opencode").touch(mode=0o755)
    (tmp_path / ".env").write_text("OTHER=kept")
    env["DISCORD_TOKEN"] = discord.bot.token
    discord.bot.message_content = False

    said = await run(*aimed)
    assert f"client_id={discord.bot.application_id}&scope=bot&permissions=326954503232" in said
    assert "Message Content Intent is off" in said and discord.alice.id in said

    del env["DISCORD_TOKEN"]
    files = {name: (tmp_path / name).read_text() for name in ("threadwork.yaml", ".env")}
    assert (
        files[".env"].startswith("OTHER=kept\n") and discord.bot.token not in said + files["threadwork.yaml"]
    )
    settings = load_deployment().settings
    account = settings.accounts["discord:default"]
    assert (account.token.get_secret_value(), account.allow_from) == (discord.bot.token, (discord.alice.id,))
    assert "Ask" in account.unlisted_reply
    assert settings.agents["main"].command == ("opencode", "acp")
    assert settings.agents["main"].env["OPENCODE_SERVER_PASSWORD"].reveal() in files[".env"]

    with pytest.raises(UserError, match="left as it is"):
        await run(*aimed)
    env["DISCORD_TOKEN"] = discord.add_bot("second").token
    with pytest.raises(UserError, match="has another DISCORD_TOKEN"):
        await run(*aimed, "--config", "second.yaml")
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == files


@pytest.mark.parametrize(
    ("flags", "token", "cause"),
    [
        ((), None, "No coding agent is installed"),
        (("--agent", "claude"), None, "npm install"),
        (("--agent", "vim"), None, "not a known agent"),
        (("--model", "gpt", "--base-url", "http://127.0.0.1:1"), None, "openai-chat:NAME"),
        (("--model", "openai:gpt"), None, "MODEL_KEY"),
        (("--agent", "sh", "--discord"), None, "Export DISCORD_TOKEN"),
        (("--agent", "sh", "--allow", "alice"), None, "Copy User ID"),
        (("--agent", "sh"), "not-the-token", "rejects DISCORD_TOKEN"),
        (("--agent", "sh"), "two\nlines", "rejects DISCORD_TOKEN"),
    ],
)
async def test_a_refusal_names_its_cause_and_writes_nothing(aimed, env, tmp_path, flags, token, cause):
    env.update({"DISCORD_TOKEN": token} if token else {})
    with pytest.raises(UserError, match=cause):
        await run(*aimed, *flags)
    assert os.listdir(tmp_path) == ["bin"]


async def test_a_token_that_cannot_be_read_is_not_taken_for_no_token(aimed, env, tmp_path):
    (tmp_path / ".env").write_text("DISCORD_TOKEN=\u201cpasted\u201d", encoding="utf-8")
    with pytest.raises(UserError, match="curly quotes"):
        await run(*aimed, "--agent", "sh")


async def test_a_models_key_survives_the_env_file(aimed, env):
    key = env["MODEL_KEY"] = """a "key" # with \\n and 'more'"""
    await run(*aimed, "--model", "anthropic:some-model")
    del env["MODEL_KEY"]
    assert load_deployment().settings.agents["main"].api_key.get_secret_value() == key


async def test_on_a_terminal_it_asks_again_and_hides_the_token(discord, aimed, env, tmp_path):
    with on_terminal(*aimed, cwd=tmp_path, env=dict(env)) as terminal:
        await terminal.answer("Agent (sh)", "")
        await terminal.answer("Set up a Discord bot?", "y")
        # The space comes once echo is off, and turning it off discards what was typed before.
        await terminal.answer("The bot's token: ", discord.bot.token)
        await terminal.answer(f"Who may start work (ids) [{discord.alice.id}]", "bob")
        await terminal.answer("'bob' is not", f"{discord.bob.id}, role:7")
        await terminal.answer("Repositories", "/srv/git/web")
        assert await terminal.exit_status() == 0
        assert discord.bot.token not in terminal.screen()
    assert load_deployment().settings.accounts["discord:default"].allow_from == (discord.bob.id, "role:7")
    assert load_deployment().settings.repos["web"].url == "/srv/git/web"
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


async def test_each_kind_brings_its_own_flags_and_section(discord, aimed, env, tmp_path):
    async with LoopbackFeishu() as feishu:
        both = [*aimed, "--agent", "sh", "--feishu", feishu.bot.app_id, "--feishu-domain", feishu.url]
        env.update(DISCORD_TOKEN=discord.bot.token, FEISHU_SECRET="another app's")
        with pytest.raises(UserError, match=r"appId and appSecret.*Nothing was written"):
            await run(*both)
        env["FEISHU_SECRET"] = feishu.secret
        await run(*both)
    accounts = load_deployment().settings.accounts
    assert accounts["feishu:default"].app_secret.get_secret_value() == feishu.secret
    assert "discord:default" in accounts and feishu.secret not in (tmp_path / "threadwork.yaml").read_text()
