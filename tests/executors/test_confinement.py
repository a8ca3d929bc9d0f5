import asyncio
import os
import sys
import venv

import psutil
import pytest
from pydantic import ValidationError

from executors.confinement import choice
from executors.confinement.sandbox import probe
from schemas.settings.root import Settings
from schemas.trigger import Attachment
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Host, living, said, until
from threadwork.errors import UserError


def write(path, text="private\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def readable(*paths):
    return f'for path in {" ".join(map(str, paths))}; do grep -qs . "$path" && echo "$path"; done; true'


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


async def test_only_the_tickets_own_files_processes_and_variables_are_there(
    make, confined, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("DISCORD_TOKEN", "not for agents")
    config = write(tmp_path / "etc/threadwork.yaml")
    others = [config, write(tmp_path / "etc/.env"), write(home / ".ssh/key"), write(tmp_path / "state/token")]
    others += [write(tmp_path / "state/tickets/t2/work/note"), tmp_path / "state/tickets/t1/claim"]
    others.append(f"/proc/{os.getpid()}/cmdline")
    rig = confined(
        config_path=config, env={"REGION": "eu-central-1"}, prepare=f"({readable(*others)}) > seen"
    )
    assert await rig.text("cat seen", readable(*others)) == ""
    assert (await make().text(readable(*others))).split() == list(map(str, others))

    variables = await rig.text(r"cat /proc/[0-9]*/environ | tr '\0' '\n'")
    assert "REGION=eu-central-1" in variables and "DISCORD_TOKEN" not in variables
    assert await rig.text("echo a > a; echo b > ~/b; echo c > /tmp/c; cat /tmp/c") == "c"
    assert await rig.text("cat a ~/b; test -e /tmp/c || test -w /usr/bin || echo neither") == "a\nb\nneither"
    assert "status 7" in await rig.failure("exit 7")
    assert await rig.text("(yes 2>&3 | head -1) 3>&1") == "y"  # SIGPIPE ends it without a complaint


async def test_a_program_is_found_through_links_and_interpreters(confined, home, monkeypatch):
    modules = home / "npm/lib/node_modules"
    write(modules / "library/word", "found")
    script = write(modules / "agent/bin/cli", f"#!/usr/bin/env runtime\ncat {modules}/library/word -\n")
    write(home / "runtimes/1/lib/start", 'exec sh "$@"')
    runtime = write(home / "runtimes/1/bin/runtime", f"#!/bin/sh\n. {home}/runtimes/1/lib/start\n")
    (home / "runtimes/current").symlink_to("1")
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/agent").symlink_to(script)
    (home / ".local/bin/runtime").symlink_to(home / "runtimes/current/bin" / runtime.name)
    logins = write(home / ".local/share/agent/auth.json"), write(home / "runtimes/1/credentials")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{home}:{home.parent}:{os.defpath}")
    assert await confined(command=["agent"]).text(" it") == "found it"
    assert await confined().text(readable(*logins)) == ""


async def test_a_config_beside_the_program_stays_hidden(confined, tmp_path):
    app = tmp_path / "srv/app"
    venv.create(app / "venv", symlinks=True)
    write(next(app.glob("venv/lib/*/site-packages")) / "library.py", "import os; os.system('sh')")
    private = write(app / "threadwork.yaml"), write(app / ".env"), write(tmp_path / "state/token")
    notes, tools = write(app / "notes"), write(tmp_path / "srv/tools")
    agent = {"command": [f"{app}/venv/bin/python", str(write(app / "agent.py", "import library"))]}
    for mounts, seen in (([], []), ([tmp_path / "srv", tmp_path / "state"], [tools]), ([app], [notes])):
        rig = confined(**agent, config_path=private[0], mounts=list(map(str, mounts)))
        assert (await rig.text(readable(*private, notes, tools))).split() == list(map(str, seen))
    assert "agents.main.mounts" in await confined(mounts=[f"{app}/absent"]).failure("true")


async def test_an_agent_cannot_choose_what_it_is_shown(confined, tmp_path):
    outside = write(tmp_path / "outside/bin/tool", "#!/bin/sh\necho private")
    rig = confined()
    await rig.text(f"ln -s {outside.parent} bin; ln -s {outside} tool")
    rig = confined(command=["sh", "-s", f"{rig.work}/tool"], env={"PATH": f"bin:{rig.work}/bin:{os.defpath}"})
    assert await rig.text(readable(outside)) == ""


async def test_a_link_made_during_a_download_leads_nowhere(make, tmp_path):
    rig, outside = make(), tmp_path / "outside"
    outside.mkdir()

    class Swapping(Host):
        async def download(self, item_id, attachment, to):
            to.touch()
            (rig.work / ".attachments").rename(rig.work / "old")
            (rig.work / ".attachments").symlink_to(outside)

    item = said("echo $THREADWORK_ATTACHMENTS_MISSING", attachments=[Attachment(name="a", ref={})])
    assert await rig.text(item, host=Swapping()) == "a"
    assert not list(outside.iterdir())


@pytest.mark.parametrize("ending", ["cancel", "release"])
async def test_no_child_outlives_a_stop_even_without_its_mark(confined, ending):
    rig = confined()
    daemon = "setsid env -i bash -c 'ulimit -x 7; touch began; exec sleep 600'"
    turn = asyncio.create_task(rig.turn(f"({daemon} &); touch orphaned; sleep 600"))
    await until(lambda: (rig.work / "began").exists() and (rig.work / "orphaned").exists())
    [sandbox] = [child for child in living(psutil.Process().children()) if child.name() == "bwrap"]
    tree = sandbox.children(recursive=True)
    assert len(tree) >= 3
    if ending == "cancel":
        turn.cancel()
        await asyncio.wait([turn])
    else:
        await confined().executor.release("t1")
    assert not living(tree)
    await asyncio.wait([turn])


async def test_an_acp_agent_stays_warm_and_resumes(confined):
    rig = confined(executor="acp", command=COMMAND)
    assert [await rig.text("origin; turns") for _ in range(2)] == ["new\nturn 1", "new\nturn 2"]
    await rig.executor.release("t1")
    assert await rig.text("origin; turns") == "resumed\nturn 3"


def test_the_probe_says_why_not(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("The probe stops at the platform")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "not installed" in probe.__wrapped__()
    write(tmp_path / "bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1")
    assert "No permissions" in probe.__wrapped__()


@pytest.mark.full
async def test_without_bubblewrap_start_up_warns_and_on_refuses(stack, monkeypatch, caplog):
    monkeypatch.setattr(choice, "probe", lambda: "bubblewrap is not installed")
    shell = {"executor": "command", "command": ["sh"]}
    s = await stack({"agents": {"main": shell | {"sandbox": "auto"}, "ops": shell | {"sandbox": "off"}}})
    [warning] = {message for message in caplog.messages if "UNCONFINED" in message}
    assert "main" in warning and "not installed" in warning and "ops" not in warning
    s.configure({"agents": {"ops": {"sandbox": "on"}}})
    with pytest.raises(UserError, match=r"agents.ops.sandbox` is on, but bubblewrap is not installed"):
        await s.worker.restart()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hostPorts": [7233]}, "the port of Temporal or the gateway"),
        ({"hostPorts": [8790]}, "the port of Temporal or the gateway"),
        ({"allowHosts": ["git.example.com"]}, "not a host and a port"),
        ({"mounts": ["tools"]}, "write a full path"),
        ({"repo": "https://ada:hunter2@example.com/web"}, "move it to `token`"),
        ({"repo": "ext::sh"}, "write it like"),
        ({"repo": {"url": "git@example.com:web", "token": "t"}}, "only with an HTTP"),
    ],
)
def test_bad_settings_name_the_fix(settings, message):
    with pytest.raises(ValidationError, match=message):
        Settings.model_validate({"agents": {"main": {"executor": "command", "command": ["sh"], **settings}}})
