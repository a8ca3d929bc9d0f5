"""Plugins as packages, found through their entry points."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.waiting import eventually
from threadwork.config.load import load_deployment
from threadwork.errors import UserError

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"

THREE_PLUGINS = """
import asyncio
from pathlib import Path
from schemas.hooks import Hooks

class First(Hooks):
    async def subagent_ended(self, event):
        with open("calls", "a") as calls:
            print(type(self).__name__, event.id, file=calls)

class Second(First):
    async def subagent_ended(self, event):
        await super().subagent_ended(event)
        while not Path("released").exists():
            await asyncio.sleep(0.05)

class Third(First):
    pass
"""


def package(site, module, code, entry_points):
    """What an installer would leave."""
    info = site / f"{module}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(entry_points)
    (site / f"{module}.py").write_text(code)
    return site


async def test_a_plugin_that_does_not_load_gives_one_sentence(stack, tmp_path, monkeypatch):
    s = await stack(start=())
    broken = {
        "absent": ("import left_pad", "No module named 'left_pad'"),
        "stray": ("class Mine: pass", "not a subclass"),
        "blocking": (
            "from schemas.hooks import *\nclass Mine(Hooks):\n def subagent_ended(s, e): ...",
            "async",
        ),
    }
    for module, (code, cause) in broken.items():
        points = f"[threadwork.hooks]\nmine = {module}:Mine\n[threadwork.sources]\nmine = {module}:Mine\n"
        with monkeypatch.context() as patch:
            patch.syspath_prepend(package(tmp_path / module, module, code, points))
            with pytest.raises(UserError, match=rf"^The hooks 'mine' do not load \(.*{cause}.* {module}\.$"):
                await s.start("worker")
            config = tmp_path / "mine.yaml"
            config.write_text("channels: {mine: {}}")
            with pytest.raises(UserError, match=r"^.*channels\.mine.* its plugin does not load .*\.$"):
                load_deployment(config)


@pytest.mark.full
async def test_the_example_adds_a_source_and_hooks(stack, tmp_path, monkeypatch):
    site, folder = tmp_path / "site", tmp_path / "folder"
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source]
    subprocess.run(install, check=True)  # noqa: ASYNC221
    monkeypatch.syspath_prepend(site)  # the harness reads the config too
    (folder / "in").mkdir(parents=True)
    (folder / "in" / "hello.txt").write_text("echo hello")
    (folder / "in" / "ship.txt").write_text("deploy everything")

    account = {"path": str(folder), "allowFrom": [str(os.getuid())]}
    s = await stack({"channels": {"folder": account}}, processes=True, env={"PYTHONPATH": str(site)})

    def answer(name):
        return "".join(file.read_text() for file in folder.glob(f"out/{name}.*"))

    assert await eventually(lambda: answer("hello")) == "hello"
    assert "Agents do not deploy here" in await eventually(lambda: answer("ship"))
    await eventually(lambda: [ticket.mandate.source for ticket in s.tickets()] == ["folder:default"])
    await eventually(lambda: f"ending {s.tickets()[0].id}/1: completed" in s.worker_log())

    with pytest.raises(UserError, match="pollSeconds"):
        s.configure({"channels": {"folder": {"polSeconds": 2}}})


@pytest.mark.full
async def test_after_a_crash_only_the_hook_that_was_cut_off_is_called_again(stack, tmp_path):
    points = "[threadwork.hooks]\na = three:First\nb = three:Second\nc = three:Third\n"
    site = package(tmp_path / "site", "three", THREE_PLUGINS, points)
    s = await stack({"temporal": {"heartbeatSeconds": 4}}, processes=True, env={"PYTHONPATH": str(site)})
    ticket_id = (await s.ask("echo hello")).ticket_id
    calls = s.directory / "calls"

    async def first_is_noted():
        description = await s.client.get_workflow_handle(f"ticket/{ticket_id}").describe()
        pending = description.raw_description.pending_activities
        return any(b"First" in item.data for one in pending for item in one.heartbeat_details.payloads)

    await eventually(first_is_noted)
    await eventually(lambda: "Second" in calls.read_text())
    await s.worker.kill()
    (s.directory / "released").touch()
    await s.worker.start()
    await eventually(lambda: "Third" in calls.read_text())
    names = ("First", "Second", "Second", "Third")
    assert calls.read_text().splitlines() == [f"{name} {ticket_id}/1" for name in names]
