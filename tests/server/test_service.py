"""The unit that `threadwork service` prints, as systemd reads it."""

import asyncio
import re
import shutil
import subprocess

import pytest

from tests.server.machine import Machine

pytestmark = pytest.mark.full

AGENTS = {"agents": {"main": {"executor": "acp", "command": ["opencode", "acp"]}}}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("options", [(), ("--role", "worker", "--user")])
async def test_systemd_accepts_it_whatever_the_paths(tmp_path, options):
    machine = Machine(tmp_path / "50% of $HOME's")
    machine.configure({"http": {"token": "a-secret-token"}, "temporal": {"drainSeconds": 300}})
    assert "threadwork init" in await machine.run("service", status=1)
    machine.configure(AGENTS)
    unit = tmp_path / "threadwork.service"
    unit.write_text(await machine.run("service", *options))

    verified = await asyncio.to_thread(
        subprocess.run, ["systemd-analyze", "verify", unit], capture_output=True, text=True
    )
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    text = unit.read_text()
    assert (
        f'{"worker" if options else "serve"} --config "{tmp_path}/50%% of $$HOME\'s/threadwork.yaml"' in text
    )
    assert int(re.search(r"^TimeoutStopSec=(\d+)$", text, re.MULTILINE)[1]) > 300
    assert ("\nUser=" in text) == (not options) and "a-secret-token" not in text
