"""The settings, `init` and `doctor`."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from pydantic import ValidationError

from gateway.slack.manifest import MANIFEST
from schemas.settings.slack import SlackSettings
from tests.harness.waiting import eventually
from tests.loopback.slack.methods import SCOPES
from tests.setup.terminal import on_terminal
from tests.setup.test_init import env, run  # noqa: F401 (a fixture)
from threadwork.config.load import load_deployment
from threadwork.errors import UserError


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"botToken": "xapp-swapped"}, "starts with xoxb-"),
        ({"appToken": "xoxb-swapped"}, "starts with xapp-"),
        ({"allowFrom": ["@alice"]}, "Copy member ID"),
        ({"routes": [{"channel": "#general"}]}, "channel's details"),
    ],
)
def test_a_setting_that_could_not_work_is_refused_with_its_fix(keys, fix):
    with pytest.raises(ValidationError, match=fix):
        SlackSettings.model_validate(keys)


def test_the_manifest_asks_for_the_scopes_that_slack_demands_of_our_calls():
    assert set(MANIFEST["oauth_config"]["scopes"]["bot"]) == SCOPES


async def test_doctor_checks_both_tokens_the_scopes_and_each_routed_channel(slack, rig):
    async def problems(**keys):
        await rig.stop()
        return [(it.status, it.text) for it in await rig.connect(**keys).check() if it.status != "ok"]

    outside = slack.add_channel("outside", members=[slack.alice])
    assert await problems(routes=[{"channel": slack.general.id}]) == [] and not slack.connections
    [(_, app), (_, bot)] = await problems(botToken="xoxb-wrong", appToken="xapp-wrong")
    assert "channels.slack.appToken" in app and "channels.slack.botToken" in bot

    slack.missing_scopes |= {"im:history", "files:write"}
    found = await problems(routes=[{"channel": outside.id}], allowFrom=["group:S0NOBODY"])
    wanted = [
        ("failed", "im:history"),
        ("warning", "files:write"),
        ("failed", "/invite @threadwork"),
        ("failed", "no such user group"),
    ]
    assert [
        (status, part) for (status, text), (_, part) in zip(found, wanted, strict=True) if part in text
    ] == wanted


async def test_init_by_flags_checks_the_tokens_before_it_writes(slack, env, tmp_path):  # noqa: F811
    flags = [
        "init",
        "--agent",
        "sh",
        "--slack-allow",
        slack.alice.id,
        "--slack-api-url",
        slack.config()["apiBaseUrl"],
    ]
    with pytest.raises(UserError, match="Export SLACK_BOT_TOKEN"):
        await run(*flags)
    env.update(SLACK_BOT_TOKEN=slack.bot_token, SLACK_APP_TOKEN="xapp-wrong")
    with pytest.raises(UserError, match=r"appToken.*Nothing was written"):
        await run(*flags)

    env["SLACK_APP_TOKEN"] = slack.app_token
    assert "/invite @threadwork" in await run(*flags)
    assert slack.bot_token not in (tmp_path / "threadwork.yaml").read_text()
    assert load_deployment(None).settings.accounts["slack:default"].allow_from == (slack.alice.id,)


@pytest.mark.full
async def test_init_on_a_terminal_gives_the_manifests_link_and_asks_until_it_is_right(slack, env, tmp_path):  # noqa: F811
    flags = ["init", "--agent", "sh", "--no-discord", "--slack-api-url", slack.config()["apiBaseUrl"]]
    with on_terminal(*flags, cwd=tmp_path, env=dict(env)) as terminal:
        await terminal.answer("Repositories", "")
        await terminal.answer("Paste the Bot User OAuth Token", slack.app_token)
        await terminal.shows("starts with xoxb-")
        await eventually(lambda: terminal.screen().count("Paste the Bot") == 2)
        await terminal.answer("Paste the Bot User OAuth Token", slack.bot_token)
        await terminal.answer("Paste an App-Level Token", slack.app_token)
        await terminal.answer("Who may start work", slack.alice.id)
        assert await terminal.exit_status() == 0
    link = re.search(r"https://api\.slack\.com/apps\S+", terminal.screen())[0]
    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == MANIFEST
    assert slack.app_token not in terminal.screen() and slack.app_token in (tmp_path / ".env").read_text()
