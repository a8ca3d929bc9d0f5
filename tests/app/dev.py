"""A real `threadwork dev` in a folder of its own, with no agent or Source in its config."""

import asyncio
import os
import subprocess
from contextlib import suppress

import psutil

from tests.harness.ports import free_port
from tests.harness.processes import THREADWORK, Child, clean_environment
from tests.harness.stack import PATIENT_HEARTBEAT_SECONDS
from tests.harness.waiting import eventually
from threadwork.dev.temporal_cli import find_temporal_cli


class Dev:
    def __init__(self, folder, program=THREADWORK):
        self.folder, self._program, self.child = folder, program, None
        self.temporal_port, self.ui_port, self.http_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.temporal_port}"
        (folder / "threadwork.yaml").write_text(
            f"temporal: {{address: '{self.address}', heartbeatSeconds: {PATIENT_HEARTBEAT_SECONDS},"
            " drainSeconds: 120}\n"
            f"http: {{port: {self.http_port}}}\n"
        )
        path = f"{find_temporal_cli().parent}{os.pathsep}{os.environ['PATH']}"
        self.env = clean_environment(folder, PATH=path, THREADWORK_STATE_DIR=str(folder / "state"))
        self._arguments = ("dev", "--ui-port", str(self.ui_port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.child:
            print(self.child.output())
            self.child.kill()

    async def start(self):
        log = self.folder / "dev.log"
        self.child = Child([self._program, *self._arguments], log=log, env=self.env, cwd=self.folder)
        await self.child.until(self.ready_lines, "it is ready")
        self.processes = psutil.Process(self.child.pid).children(recursive=True)

    def ready_lines(self):
        return [line for line in self.child.output().splitlines() if line.startswith("ready")]

    def process(self, word):
        [found] = (process for process in self.processes if word in process.cmdline())
        return found

    async def exit_status(self):
        await eventually(lambda: self.child.exit_code() is not None, "it exits")
        return self.child.exit_code()

    def survivors(self):
        return [process for process in self.processes if _alive(process)]

    async def run(self, *arguments):
        command = [self._program, *arguments]
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True, "timeout": 120}
        return await asyncio.to_thread(subprocess.run, command, stdin=subprocess.DEVNULL, **options)

    async def ask(self, *arguments):
        done = await self.run("ask", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    async def refusal(self):
        done = await self.run(*self._arguments)
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
        return done.stderr


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
