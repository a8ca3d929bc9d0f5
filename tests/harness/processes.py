"""Child processes that log to a file and cannot outlive pytest."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.harness.waiting import PATIENCE_SECONDS, eventually

THREADWORK = str(Path(sys.executable).with_name("threadwork"))
START_SECONDS = 150  # a fleet starts five interpreters at once


def clean_environment(home, **more):
    """No credentials, proxies or config of whoever runs the tests."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **more}


async def run_elsewhere(folder, *arguments, **variables):
    """The command line on another machine, which has only this folder and these variables."""
    folder.mkdir(exist_ok=True)
    options = {"cwd": folder, "env": clean_environment(folder, **variables), "timeout": 2 * PATIENCE_SECONDS}
    return await asyncio.to_thread(
        subprocess.run, [THREADWORK, *arguments], input="", capture_output=True, encoding="utf-8", **options
    )


class Child:
    def __init__(self, command, *, log, env, cwd, **options):
        self._log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, cwd=cwd, **options
            )
        self.pid = self._process.pid
        # Its input closes when pytest ends, even by kill -9.
        self._watcher = subprocess.Popen(
            ["sh", "-c", f"read _; kill -9 {self.pid}"], stdin=subprocess.PIPE, start_new_session=True
        )

    def output(self):
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")

    def exit_code(self):
        """None while it runs."""
        code = self._process.poll()
        if code is not None:
            self._dismiss_watcher()
        return code

    async def until(self, condition, what):
        """As `eventually`, but it fails at once if the process ends."""

        def check():
            assert self.exit_code() is None, f"It exited before {what}:\n{self.output()}"
            return condition()

        return await eventually(check, what, seconds=START_SECONDS)

    def wait(self):
        self._process.wait(PATIENCE_SECONDS)

    async def stop(self):
        """SIGTERM, and the exit status."""
        self._process.send_signal(signal.SIGCONT)
        self._process.terminate()
        try:
            return await asyncio.to_thread(self._process.wait, PATIENCE_SECONDS)
        finally:
            self.kill()

    def kill(self):
        """kill -9 this process alone, as a crash would."""
        self._process.kill()
        self._dismiss_watcher()
        self._process.wait()

    def _dismiss_watcher(self):
        self._watcher.kill()
        self._watcher.wait()
        self._watcher.stdin.close()
