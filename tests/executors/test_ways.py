"""The team's `instructions`, `skills`, `mcpServers` and `models`. tests/agents/ has the real agents."""

import asyncio
import json

import psutil
import pytest

from executors.confinement.sandbox import probe
from executors.local import LocalExecutor
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.root import Settings
from tests.agents import mcp_server
from tests.agents.scene import save
from tests.agents.scripted_acp import COMMAND
from tests.builtin.test_builtin import agent
from tests.executors.rig import MANDATE, Rig, living, until
from tests.harness.ports import free_port
from tests.loopback.git import LoopbackGit
from tests.loopback.model import Call, LoopbackModel
from threadwork.doctor import agents as doctor
from threadwork.models import load_model


def skill(name, about="Does it."):
    return f"---\nname: {name}\ndescription: {about}\n---\nSteps.\n"


def deployment_in(folder, main, **config):
    settings = Settings.model_validate({"agents": {"main": main}, **config})
    return Deployment(settings, folder / "state", Masker(settings.secrets), folder / "team/threadwork.yaml")


@pytest.fixture
def model():
    with LoopbackModel(lambda request: "Done.") as model:
        yield model


@pytest.fixture
def other(tmp_path):
    with LoopbackGit(tmp_path / "other") as other:
        yield other


@pytest.fixture
async def builtin(model, tmp_path):
    rig = Rig(tmp_path / "state")

    def builtin(config=None, **keys):
        main = agent(model, **{"sandbox": "off"} | keys)
        rig.executor = LocalExecutor(deployment_in(tmp_path, main, **config or {}), load_model=load_model)
        return rig

    yield builtin
    await rig.executor.close()


async def test_instructions_are_joined_in_order_and_given_again_only_when_they_change(
    make, remote, other, tmp_path
):
    file = tmp_path / "team/rules.md"
    save(tmp_path, {"team/rules.md": "\ufeffAgent's $rule,\r\nin two lines.\r\n"})
    routes = [{"channel": name, "instructions": f"In {name}."} for name in ("thread", "elsewhere", "channel")]
    config = {
        "instructions": "Top.",
        "repos": {
            name: {"url": str(it.path), "instructions": f"Of {name}."}
            for name, it in (("web", remote), ("api", other))
        },
        "channels": {"http": {"routes": routes}},
    }
    keys = {"executor": "acp", "command": COMMAND, "instructions": "rules.md"}
    rig = make(config=config, config_path=file.with_name("threadwork.yaml"), **keys)
    mandate = MANDATE.model_copy(update={"places": ("thread", "channel"), "repo": "web"})

    async def prompt():
        return await rig.text("prompt", mandate=mandate)

    first = await prompt()
    assert "\n\nTop.\n\nAgent's $rule,\nin two lines.\n\nOf web.\n\nIn channel.\n\nIn thread.\n\n" in first
    assert "Top." not in await prompt()
    file.write_text("Changed.", "utf-16")
    assert "Top.\n\nChanged.\n\nOf web." in await prompt()
    rig.host.session_id = None
    assert "Changed." in await prompt()

    adding = asyncio.create_task(rig.turn("touch began; wait added", mandate=mandate))
    await until((rig.work / "began").exists)
    assert (await rig.executor.add_checkout("t1", "api")).endswith("instructions for it:\n\nOf api.")
    (rig.work / "added").touch()
    await asyncio.wait([adding])
    assert "Of web.\n\nOf api." in await prompt()

    for content, fix in ((b"\xff\xd8", "is not UTF-8"), (b"x" * 40_001, "over 40,000 characters")):
        file.write_bytes(content)
        assert fix in await rig.failure("say hello")
    file.unlink()
    failed = (await rig.turn("say hello")).report
    assert failed.unread and "correct `agents.main.instructions`" in failed.text


async def test_skills_follow_their_folders_and_no_link(make, tmp_path):
    team = tmp_path / "team"
    files = {f"{folder}/SKILL.md": skill(folder) for folder in ("all/a", "all/b", "own/b")}
    save(team, files | {"all/a/bin/run": "echo ran", "all/notes.txt": "", ".env": "KEY=secret"})
    (team / "all/a/bin/run").chmod(0o755)
    (team / "all/a/env").symlink_to(team / ".env")
    rig = make(config={"skills": ["all"]}, config_path=team / "threadwork.yaml", skills=["own/b/"])
    listing = "cd; find .agents .claude -type f | sort"
    kept = ("a/SKILL.md", "a/bin/run", "b/SKILL.md")
    assert (await rig.text(listing)).split() == [
        f"{to}/skills/{it}" for to in (".agents", ".claude") for it in kept
    ]
    assert (
        await rig.text("cd ~/.claude/skills; a/bin/run; grep name b/SKILL.md; mkdir mine")
        == "ran\nname: own/b"
    )

    (team / "all/a").rename(team / "all/c")
    assert (await rig.text("ls ~/.claude/skills")).split() == ["b", "c", "mine"]

    (tmp_path / "outside/skills/b").mkdir(parents=True)
    await rig.text(f"rm -r ~/.claude; ln -s {tmp_path}/outside ~/.claude")
    (team / "own/b/SKILL.md").write_text(skill("b", "Does more."))
    assert "a link" in await rig.failure("true") and not any((tmp_path / "outside/skills/b").iterdir())
    (team / "own/b/SKILL.md").write_text("# No front matter")
    assert "`name` and `description`" in await rig.failure("true")
    (team / "own/b/SKILL.md").unlink()
    assert "correct `agents.main.skills`" in await rig.failure("true")


async def test_a_changed_skill_restarts_a_warm_agent(make, tmp_path):
    save(tmp_path, {"a/SKILL.md": skill("a")})
    rig = make(executor="acp", command=COMMAND, skills=[str(tmp_path / "a")])
    first = await rig.text("pid")
    assert await rig.text("pid") == first
    save(tmp_path, {"a/more.md": "More."})
    assert await rig.text("origin") == "resumed"


async def test_builtin_has_instructions_and_skills_at_every_step_and_changes_its_model(
    builtin, model, tmp_path
):
    save(tmp_path, {"team/release/SKILL.md": skill("release", "Cuts one."), "team/rules.md": "Be brief."})
    model.names = (model.NAME, "qwen3:8b")
    rig = builtin({"skills": ["release"]}, instructions="rules.md", models={"small": "qwen3:8b"})
    read = Call("shell", {"command": "cat ~/.agents/skills/release/SKILL.md"})
    model.script = lambda request: read if request.last_role == "user" else "Done."
    await rig.text("Release it")
    [told], last = model.requests[-1].texts("system"), model.requests[-1]
    assert "Be brief." in told and "- ~/.agents/skills/release/SKILL.md: Cuts one." in told
    assert "Steps." in last.texts("tool")[0] and last.body["model"] == model.NAME

    (tmp_path / "team/rules.md").write_text("Be kind.")
    await rig.text("Again", model="small")
    sent = json.dumps(model.requests[-1].body)
    assert (
        '"model": "qwen3:8b"' in sent
        and "Release it" in sent
        and "Be kind." in sent
        and "Be brief." not in sent
    )
    assert f"one of {model.NAME}, small with `/model`" in await rig.failure("Again", model="gone")


async def test_a_model_that_an_acp_agent_refuses_names_the_setting(make):
    rig = make(executor="acp", command=COMMAND, models=["large"])
    assert "Correct `agents.main.models`" in await rig.failure("say hello")


@pytest.fixture
async def servers(tmp_path, monkeypatch):
    if problem := probe():
        pytest.skip(problem)
    monkeypatch.setenv("no_proxy", "*")
    local = await asyncio.to_thread(mcp_server.over_stdio, GREETING="hello")
    with mcp_server.over_http(tmp_path) as remote:
        yield {
            "local": local,
            "remote": remote,
            "locked": remote | {"headers": {"Authorization": "Bearer another-token"}},
            "away": {"url": f"http://127.0.0.1:{free_port()}/a-secret-path"},
            "absent": {"command": "no-such-server"},
            "dying": {"command": "sh", "args": ["-c", "echo Not JSON; echo No licence >&2"]},
        }


@pytest.mark.full
async def test_builtin_calls_real_mcp_servers_and_goes_on_without_those_that_fail(builtin, model, servers):
    steps = [
        Call("mcp__local__get-env", {}),
        Call("mcp__remote__get-sum", {"a": 20, "b": 22}),
        Call("mcp__remote__get-sum", {"a": "twenty"}),
        Call("mcp__local__get-tiny-image", {}),
        Call("mcp__local__echo", {"message": "Denied"}),
        "Done.",
        Call("mcp__local__trigger-long-running-operation", {"duration": 600}),
    ]
    model.script = lambda request: steps[len(model.requests) - 1]
    permissions = {"default": "allow", "deny": ["tool:mcp__local__echo"]}
    rig = builtin(mcpServers=servers, sandbox="on", egress=[], permissions=permissions)
    assert await rig.text("Use them") == "Done."
    last = model.requests[-1]
    variables, total, wrong, image, denied = last.texts("tool")
    assert '"GREETING": "hello"' in variables and "127.0.0.1:61080" in variables  # the sandbox's proxy
    assert "is 42" in total and wrong.startswith("Error: ") and "Left out" in image and "denied" in denied
    assert last.tools["mcp__remote__get-sum"]["parameters"]["required"] == ["a", "b"]
    [told] = last.texts("system")
    assert all(f"server {name} failed" in told for name in ("locked", "away", "absent", "dying"))
    assert any(step.kind == "note" and "No licence" in step.text for step in rig.host.steps)
    assert mcp_server.TOKEN not in json.dumps(last.body) and "a-secret-path" not in told

    turn = asyncio.create_task(rig.turn("Wait"))
    await until(lambda: len(model.requests) == len(steps))
    started = [it for it in psutil.Process().children(recursive=True) if it.cmdline()[-1:] == ["stdio"]]
    turn.cancel()
    await asyncio.wait([turn])
    assert started and turn.cancelled() and not living(started)


@pytest.mark.full
async def test_doctor_lists_each_servers_tools_and_names_what_is_wrong(servers, tmp_path):
    save(tmp_path, {"team/skills/a/SKILL.md": skill("a")})
    main = {
        "executor": "acp",
        "command": [*COMMAND, "--list-tools"],
        "mcpServers": servers,
        "skills": ["skills"],
    }
    routes = [{"channel": "support", "instructions": "gone.md"}]
    deployment = deployment_in(tmp_path, main, channels={"http": {"routes": routes}})
    found = {
        it.subject.rpartition(".")[2]: f"{it.status}: {it.text}" async for it in doctor.findings(deployment)
    }
    assert all(found[name].startswith("ok: Its tools are echo, ") for name in ("local", "remote"))
    causes = {
        "locked": "HTTP 401 Wrong token",
        "away": "ConnectError",
        "absent": "not found",
        "dying": "No licence",
    }
    assert all(
        found[name].startswith("warning") and cause in found[name] for name, cause in causes.items()
    ), found
    assert found["skills"] == "ok: It has a." and "gone.md` cannot be read" in found["routes"]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"mcpServers": {"a": {"type": "sse", "url": "https://a.test/sse"}}}, "`http` address"),
        ({"mcpServers": {"a": {"type": "http", "command": "a"}}}, "needs `url`"),
        ({"mcpServers": {"a": {"command": "a", "headers": {"A": "b"}}}}, "use `env`"),
        ({"mcpServers": {"a": {"url": "https://a.test", "headers": {"A": "b\nC: d"}}}}, "one line"),
        ({"mcpServers": {"threadwork_x": {"command": "a"}}}, "another name"),
        ({"models": ["two words"]}, "one word"),
        (
            {
                "executor": "builtin",
                "command": [],
                "model": "openai:a",
                "apiKey": "k",
                "models": ["anthropic:b"],
            },
            "a second agent",
        ),
        ({"instructions": {"text": "a", "file": "b"}}, "either"),
        ({"executor": "command", "instructions": "Be brief."}, "remove them"),
    ],
)
def test_a_mistake_in_the_config_names_its_fix(make, keys, fix):
    with pytest.raises(ValueError, match=fix):
        make(**{"executor": "acp"} | keys)
