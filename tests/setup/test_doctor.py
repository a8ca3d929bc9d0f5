import json
from dataclasses import replace

import pytest

from tests.agents.scripted_acp import COMMAND
from tests.harness.ports import free_port
from tests.harness.waiting import eventually
from tests.loopback.feishu.server import LoopbackFeishu
from tests.loopback.github.server import LoopbackGitHub
from tests.loopback.model import Call, LoopbackModel
from tests.policy.rig import assessor_on, verdict
from threadwork.doctor.run import examine
from threadwork.doctor.services import gateway_finding


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    """With nothing running. It gives the findings' texts by subject and status."""
    monkeypatch.setenv("THREADWORK_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setattr("threadwork.doctor.services.CHECK_SECONDS", 60)

    async def doctor(**config):
        away = {"temporal": {"address": f"127.0.0.1:{free_port()}"}, "http": {"port": free_port()}}
        (tmp_path / "threadwork.yaml").write_text(json.dumps(away | config))
        findings = [finding async for finding in examine(tmp_path / "threadwork.yaml")]
        return lambda subject, status="failed": "\n".join(
            it.text for it in findings if (it.subject, it.status) == (subject, status)
        )

    return doctor


@pytest.mark.full
async def test_the_command_fails_until_all_runs_and_readyz_agrees(discord, stack, tmp_path):
    s = await stack({"channels": {"discord": discord.config(allowFrom=[discord.alice.id])}}, start=())
    done = await s.cli("doctor", "--json")
    failures = {it["subject"] for it in json.loads(done.stdout) if it["status"] == "failed"}
    assert (done.returncode, failures) == (1, {"temporal", "worker", "gateway", "discord:default"})

    await s.start()
    url = s.http.base_url.join("/readyz")

    async def is_ready():
        return (await s.http.get(url)).status_code == 200

    await eventually(is_ready)
    done = await s.cli("doctor")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "every permission that it uses in #general" in done.stdout and not discord.posts()

    elsewhere = await gateway_finding(replace(s.deployment, state_dir=tmp_path))
    assert elsewhere.status == "failed" and "THREADWORK_STATE_DIR" in elsewhere.text


async def test_it_names_a_bad_config_and_what_is_not_running(doctor, monkeypatch):
    assert "did you mean `agents`" in (await doctor(agent={}))("config")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "10s")  # with which no process starts
    found = await doctor()
    assert "milliseconds" in found("telemetry")
    assert "threadwork dev" in found("temporal") and "None answers" in found("gateway")
    assert "no tables yet" in found("store", "warning") and "`sh` is installed" in found("agents.main", "ok")


async def test_discords_token_intent_and_permissions(doctor, discord):
    routed, closed, notices = map(discord.add_channel, ("routed", "closed", "notices"))
    discord.deny(routed, "send_messages_in_threads")
    discord.deny(closed, "view_channel")
    discord.deny(notices, "manage_webhooks")
    discord.bot.message_content = False
    outside = discord.add_bot("outside")
    outside.in_guild = False
    accounts = {
        "wrong": {"token": "not-the-token"},
        "outside": {"token": outside.token, "routes": [], "allowFrom": []},
    }
    routes = [{"channel": routed.id}, {"channel": closed.id}]
    found = await doctor(
        channels={"discord": discord.config(allowFrom=["alice"], routes=routes, accounts=accounts)}
    )

    intent, name, unseen, lacking = found("discord:default").splitlines()
    assert "Message Content Intent is off" in intent and "'alice'" in name
    assert closed.id in unseen and "View Channel" in unseen
    assert "#routed of Loopback the bot lacks Send Messages in Threads;" in lacking
    assert "#notices of Loopback the bot lacks Manage Webhooks;" in found("discord:default", "warning")
    assert "channels.discord.accounts.wrong.token" in found("discord:wrong")
    assert f"client_id={outside.application_id}" in found("discord:outside")
    assert "admits nobody" in found("discord:outside")


async def test_githubs_credentials_scopes_and_repositories(doctor):
    async with LoopbackGitHub() as github:
        github.scopes = ["repo"]
        del github.app_permissions["issues"]
        github.add_repo("acme/docs").permissions[github.bot.login] = "read"
        accounts = {"wrong": {"token": "ghp_wrong"}, "app": github.app_config(), "good": github.config()}
        accounts["good"]["allowFrom"] = ["alice"]
        repos = ["acme/web", "acme/docs", "acme/gone"]
        found = await doctor(
            channels={"github": github.config(allowFrom=["team:acme/core"], repos=repos, accounts=accounts)}
        )
    scopes, gone = found("github:default").splitlines()
    assert "lacks the scopes read:org" in scopes and "acme/gone" in gone
    assert "cannot push to acme/docs" in found("github:default", "warning")
    assert "correct token under channels.github.accounts.wrong" in found("github:wrong")
    assert "lacks issues: write;" in found("github:app")
    assert "acme/web" in found("github:good", "ok") and not found("github:good")


async def test_feishus_credentials_and_scopes(doctor):
    async with LoopbackFeishu() as feishu:
        feishu.missing_scopes.add("im:chat.members:read")
        account = feishu.config(
            allowFrom=[feishu.alice.id], accounts={"wrong": {"appSecret": "not-the-secret"}}
        )
        found = await doctor(channels={"feishu": account})
    [scope] = found("feishu:default").splitlines()
    assert "im:chat.members:read" in scope and "lacks a scope" in scope
    assert f"Reading {feishu.general.id}" in found("feishu:default", "ok")
    assert "appSecret" in found("feishu:wrong")


@pytest.mark.full
async def test_agents_are_launched_and_models_asked_but_no_work_is_done(doctor, tmp_path):
    prompts, ran = tmp_path / "prompts", tmp_path / "ran"
    confirm = Call("confirm", {"word": "OK"})
    with LoopbackModel(lambda request: confirm if "confirm" in request.tools else verdict("ignore")) as model:
        agents = {
            "good": {"executor": "acp", "command": [*COMMAND, "--list-tools", "--log", str(prompts)]},
            "login": {"executor": "acp", "command": [*COMMAND, "--login", "key"]},
            "bare": {"executor": "acp", "command": [*COMMAND, "--no-mcp"]},
            "mute": {"executor": "acp", "command": ["true"]},
            "job": {"executor": "command", "command": ["touch", str(ran)]},
            "absent": {"executor": "command", "command": ["no-such-program"]},
            "later": {"executor": "command", "command": ["./built"], "prepare": f"touch {ran}"},
            "model": {"executor": "builtin", **assessor_on(model)},
            "away": {
                "executor": "builtin",
                "model": "openai:x",
                "baseUrl": f"http://127.0.0.1:{free_port()}",
            },
        }
        agents = {name: agent | {"sandbox": "off"} for name, agent in agents.items()}
        found = await doctor(agents=agents, policy={"assessor": assessor_on(model)})
    assert all(found(name, "ok") for name in ("agents.good", "agents.job", "agents.model", "assessor"))
    assert "did not reach Threadwork's tools" in found("agents.bare", "warning")
    assert "needs a login" in found("agents.login") and "Agent Client Protocol" in found("agents.mute")
    assert "agents.absent.command" in found("agents.absent") and "baseUrl" in found("agents.away")
    assert "without its `repo` and `prepare`" in found("agents.later", "warning")
    assert not (prompts.exists() or ran.exists() or list((tmp_path / "state/tickets").iterdir()))
