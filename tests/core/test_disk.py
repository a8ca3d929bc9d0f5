"""A disk that really fills: a small tmpfs, in a mount namespace of the test's own."""

import asyncio
import json
import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from store import hosts
from store.disk import Disk
from tests.app.dev import Dev
from tests.executors.rig import living
from tests.harness.processes import THREADWORK
from tests.harness.waiting import eventually
from threadwork.doctor.run import examine

pytestmark = pytest.mark.full

MIB = 2**20


class SmallDisk:
    """Only what `program` starts sees it at `folder`."""

    def __init__(self, folder, holder):
        self._ballast = Path(f"/proc/{holder}/root{folder}/ballast")
        self.program = folder.with_name("threadwork")
        enter = f'nsenter --target {holder} --user --mount --preserve-credentials --wd="$PWD"'
        self.program.write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(THREADWORK)} "$@"\n')
        self.program.chmod(0o700)

    def fill(self, leaving=0):
        found = os.statvfs(self._ballast.parent)
        assert found.f_blocks * found.f_frsize == 64 * MIB, "this is not the test's own disk"
        with suppress(OSError), self._ballast.open("ab", buffering=0) as ballast:
            while os.statvfs(self._ballast).f_bavail * found.f_frsize > leaving or not leaving:
                ballast.write(bytes(MIB // 4))

    def free(self):
        self._ballast.unlink()


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "state"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=64m none "$0" && echo mounted && read _'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no mount namespace")
        yield SmallDisk(folder, holder.pid)


async def test_it_is_named_before_and_once_it_is_full_and_a_stop_still_kills(disk, tmp_path):
    with Dev(tmp_path, disk.program) as dev:
        with (tmp_path / "threadwork.yaml").open("a") as config:
            config.write("agents: {main: {executor: command, command: [sh], sandbox: 'off'}}\n")
            config.write("cleanup: {checkSeconds: 0.5}\n")
        await dev.start()

        async def readyz(room):
            async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
                response = await http.get(f"http://127.0.0.1:{dev.http_port}/readyz")
            return response.json().get("disk") == room and response.status_code

        async def doctor():
            findings = json.loads((await dev.run("doctor", "--json")).stdout)
            return next((it["status"], it["text"]) for it in findings if it["subject"] == "disk")

        async def listed():
            return json.loads((await dev.run("tickets", "--json")).stdout)

        async def recorded_as_stopped():
            return [it["phase"] for it in await listed() if it["id"] == ticket["id"]] == ["stopped"]

        pid = tmp_path / "pid"
        asking = asyncio.create_task(dev.run("ask", "--id", "long", f"echo $$ >> {pid}; sleep 600"))
        agent = psutil.Process(int(await eventually(lambda: pid.exists() and pid.read_text())))
        [ticket] = await eventually(listed)
        assert await readyz(None)

        disk.fill(leaving=6 * MIB)
        await eventually(lambda: "disk.low" in dev.child.output())
        await eventually(lambda: readyz("low"))
        status, text = await doctor()
        assert status == "warning" and f"{tmp_path}/state is filling up" in text

        disk.fill()
        assert await eventually(lambda: readyz("full")) == 503
        (status, text), stopped = await asyncio.gather(doctor(), dev.run("stop", ticket["id"]))
        assert status == "failed" and f"{tmp_path}/state is full" in text
        assert stopped.returncode == 0 and not living([agent]), stopped.stderr
        refused = await dev.run("ask", "#" * 100_000)
        assert refused.returncode == 1 and "is full" in refused.stderr.splitlines()[-1]

        disk.free()
        assert (await asking).returncode == 1
        assert await dev.ask("echo again") == "again\n"
        await eventually(recorded_as_stopped)  # the record has retries of its own, apart from the answers'
        assert len(pid.read_text().split()) == 1


async def test_another_hosts_disk_is_named_too(stack):
    s = await stack()
    s.store.write_now(hosts.note_disk, "far", Disk(folder="/srv/state", room="full", left="0 MiB free"))

    async def named():
        response = await s.http.get(s.http.base_url.join("/readyz"))
        return (response.status_code, response.json().get("disk")) == (503, "full")

    await eventually(named)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THREADWORK_STATE_DIR", str(s.state_dir))
        findings = [it async for it in examine(s.config_path) if it.subject == "disk"]
    assert findings[-1].status == "failed" and "/srv/state on far is full" in findings[-1].text
