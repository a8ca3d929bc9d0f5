"""`threadwork import-openclaw`, and whether what it writes loads and means the same."""

import json
import subprocess
from pathlib import Path

import pytest

from schemas.binding import BindingTerms
from tests.harness.processes import THREADWORK, clean_environment
from threadwork.config.load import load_deployment
from threadwork.errors import UserError
from threadwork.openclaw.convert import convert

SAMPLE = Path(__file__).with_name("openclaw.json5")


def form_of(name):
    return "" if not name.startswith("SLACK") else "xapp-" if "APP" in name else "xoxb-"


def loaded(directory, variables):
    (directory / ".env").write_text("".join(f"{name}={form_of(name)}value-of-{name}\n" for name in variables))
    return load_deployment(directory / "threadwork.yaml").settings


@pytest.fixture
def imported(tmp_path):
    def imported(config):
        source = tmp_path / "openclaw.json"
        source.write_text(config if isinstance(config, str) else json.dumps(config))
        result = convert(source)
        (tmp_path / "threadwork.yaml").write_text(result.text)
        return loaded(tmp_path, result.variables), dict(result.left)

    return imported


def test_the_command_writes_a_config_without_secrets_and_overwrites_nothing(tmp_path):
    def run():
        command, env = [THREADWORK, "import-openclaw", SAMPLE], clean_environment(tmp_path)
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    first, config = run(), tmp_path / "threadwork.yaml"
    assert first.returncode == 0, first.stderr
    assert "secret-of" not in config.read_text() + first.stdout
    assert "DISCORD_BOT_TOKEN: the secret at channels.discord.token" in first.stdout
    assert "channels.telegram: " in first.stdout
    needed = [line.split(":")[0].strip() for line in first.stdout.split("\n\n")[1].splitlines()[1:]]
    assert "discord:work" in loaded(tmp_path, needed).accounts

    config.write_text("# mine")
    second = run()
    assert (second.returncode, config.read_text()) == (1, "# mine")
    assert "--config" in second.stderr


def test_accounts_bindings_and_agents_mean_the_same(imported, monkeypatch):
    monkeypatch.delenv("WORK_TOKEN", raising=False)
    settings, left = imported(SAMPLE.read_text())
    assert set(settings.accounts) == {"http:default", "discord:default", "discord:work"}
    default, work = settings.accounts["discord:default"], settings.accounts["discord:work"]
    assert default.allow_from == ("80351110224678912", "2", "3", "role:40")
    assert (work.allow_from, work.token.get_secret_value()) == (("5",), "value-of-WORK_TOKEN")
    assert (default.guests, work.guests) == ("quiet", "quiet")
    assert (default.routes, [(route.channel, route.agent) for route in work.routes]) == (
        (),
        [("501", "coder")],
    )
    for source, hours in (("discord:default", 12), ("discord:work", 2)):
        terms = BindingTerms(ttl_hours=hours, idle_hours=1, spawn_subagent_sessions=True)
        assert settings.binding_terms(source) == terms
    assert (settings.session.max_spawn_depth, settings.session.max_children) == (2, 3)

    assert list(settings.agents) == ["main", "quick-helper", "coder"]
    main, quick, coder = settings.agents.values()
    assert (main.model, main.label, main.allow_agents) == ("anthropic:large", "Claw", ("coder",))
    assert (quick.model, quick.base_url) == ("openai-chat:org/small", "http://127.0.0.1:8000/v1")
    assert quick.label == "Costs ${nothing}"
    assert (coder.executor, coder.command) == ("acp", ("opencode", "acp"))

    assert list(left) == [
        "env",
        "gateway",
        "agents.defaults.model.fallbacks",
        "agents.defaults.subagents.maxConcurrent",
        "agents.list[0].sandbox",
        "agents.list[1].subagents.allowAgents[1]",
        "agents.list[2].runtime.acp.cwd",
        "bindings[1]",
        "bindings[2]",
        "channels.telegram",
        "channels.discord.dm.allowFrom[2]",
        "channels.discord.guilds.900.requireMention",
        "channels.discord.threadBindings.idleHours",
    ]


@pytest.mark.parametrize(
    ("discord", "key"),
    [
        ({"dmPolicy": "open", "allowFrom": ["*"]}, "allowFrom[0]"),
        ({"dmPolicy": "disabled", "allowFrom": ["1"]}, "allowFrom"),
        ({"dm": {"enabled": False, "allowFrom": ["1"]}}, "dm.allowFrom"),
        ({"allowFrom": [], "dm": {"allowFrom": ["1"]}}, "dm.allowFrom"),
        ({"allowFrom": ["role:1"]}, "allowFrom[0]"),
        ({"allowBots": True}, "allowBots"),
        ({"groupPolicy": "open"}, "groupPolicy"),
        ({"groupPolicy": "disabled", "guilds": {"9": {"users": ["1"]}}}, "guilds"),
        ({"guilds": {"9": {"requireMention": True}}}, "guilds.9"),
        ({"guilds": {"9": {"channels": {"8": {"users": ["1"]}}}}}, "guilds.9"),
        ({"guilds": {"9": {"roles": ["1"], "channels": {"8": {"allow": False}}}}}, "guilds.9"),
        ({"allowFrom": ["1"], "accounts": {"a": {"token": "t", "allowFrom": []}}}, "allowFrom"),
    ],
)
def test_nobody_is_admitted_on_a_guess(imported, discord, key):
    settings, left = imported({"channels": {"discord": discord}})
    [part] = [part for source, part in settings.current_policy.sources.items() if source != "http:default"]
    assert (part.allow_from, part.allow_bots) == ((), ())
    assert f"channels.discord.{key}" in left


def test_feishu_carries_over(imported):
    feishu = {
        "domain": "lark",
        "dmPolicy": "allowlist",
        "allowFrom": ["ou_a", "*"],
        "groupAllowFrom": ["oc_all"],
        "groupSenderAllowFrom": ["ou_b"],
        "groups": {"oc_one": {"allowFrom": ["ou_c"]}},
        "accounts": {
            "main": {"appId": "cli_1", "appSecret": "secret-of-feishu"},
            "spare": {"appId": "cli_2"},
        },
    }
    match = {"channel": "feishu", "accountId": "main", "peer": {"kind": "group", "id": "oc_one"}}
    settings, left = imported(
        {"channels": {"feishu": feishu}, "bindings": [{"agentId": "main", "match": match}]}
    )
    assert set(settings.accounts) == {"http:default", "feishu:main"}
    main = settings.accounts["feishu:main"]
    assert (main.app_id, main.app_secret.get_secret_value()) == ("cli_1", "value-of-FEISHU_MAIN_APP_SECRET")
    assert (main.domain, main.allow_from) == ("https://open.larksuite.com", ("ou_a", "ou_b"))
    assert [(route.channel, route.agent) for route in main.routes] == [("oc_one", "main")]
    keys = ["allowFrom[1]", "groupAllowFrom", "groups.oc_one.allowFrom"]
    assert list(left) == [f"channels.feishu.{key}" for key in keys]
    assert not any("no such setting" in reason for reason in left.values())


def test_slack_carries_over(imported):
    slack = {
        "mode": "socket",
        "botToken": "xoxb-secret",
        "dm": {"policy": "allowlist", "allowFrom": ["U123", "@ada"]},
        "channels": {"*": {"users": ["<@W456>"]}, "C123": {"users": ["U789"]}, "#general": {"allow": True}},
    }
    match = {"channel": "slack", "peer": {"kind": "channel", "id": "C123"}}
    settings, left = imported(
        {"channels": {"slack": slack}, "bindings": [{"agentId": "main", "match": match}]}
    )
    account = settings.accounts["slack:default"]
    assert account.bot_token.get_secret_value() == "xoxb-value-of-SLACK_BOT_TOKEN"
    assert account.app_token.get_secret_value() == "xapp-value-of-SLACK_APP_TOKEN"
    assert (account.allow_from, account.guests, account.routes[0].channel) == (
        ("U123", "W456"),
        "quiet",
        "C123",
    )
    keys = ["dm.allowFrom[1]", "channels.C123.users", "channels.#general"]
    assert list(left) == [f"channels.slack.{key}" for key in keys]


@pytest.mark.parametrize("kind", ["feishu", "slack"])
def test_groups_that_are_off_admit_nobody(imported, kind):
    everywhere = {"*": {"users": ["U123"], "allowFrom": ["ou_a"]}}
    section = {
        "groupPolicy": "disabled",
        "groupSenderAllowFrom": ["ou_b"],
        "groups": everywhere,
        "channels": everywhere,
    }
    settings, _ = imported({"channels": {kind: section}})
    assert settings.accounts[f"{kind}:default"].allow_from == ()


@pytest.mark.parametrize(
    ("url", "variables"),
    [
        ("https://models.example.com/v1", ["ACME_API_KEY"]),
        ("http://127.0.0.1:8000/v1", []),
        ("http://gpu:80", []),
    ],
)
def test_a_provider_whose_key_is_elsewhere_gets_a_line_that_says_what_to_set(tmp_path, url, variables):
    source = tmp_path / "openclaw.json"
    models = {"providers": {"acme": {"api": "openai-completions", "baseUrl": url}}}
    source.write_text(json.dumps({"agents": {"defaults": {"model": "acme/large"}}, "models": models}))
    result = convert(source)
    assert list(result.variables) == variables
    [line] = [line for line in result.advice if "acme" in line]
    assert ("Set ACME_API_KEY" if variables else "set the agent's apiKey") in line


def test_what_was_off_stays_off_and_no_agent_becomes_a_shell(imported):
    discord = {"enabled": False, "accounts": {"a": {"token": "t", "enabled": True}}}
    settings, left = imported(
        {"channels": {"discord": discord}, "agents": {"defaults": {"model": "odd/one"}}}
    )
    assert set(settings.accounts) == {"http:default"}
    assert (settings.agents["main"].executor, list(left)) == ("acp", ["agents.defaults.model"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{\nagents: }", r"not JSON5 \(line 2"),
        ("[]", "The config is not an object"),
        ("{channels: {discord: {allowFrom: '1'}}}", "allowFrom is not a list"),
        ("{channels: {discord: {enabled: 'false'}}}", "enabled is not true or false"),
        ("{channels: {discord: {$include: 'more.json5'}}}", "another file"),
        ("{channels: {discord: {accounts: {A: {}, a: {}}}}}", "same id"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused(imported, text, words):
    with pytest.raises(UserError, match=words):
        imported(text)
