"""The command line on a pseudo-terminal."""

import os
import pty
import subprocess
from contextlib import contextmanager, suppress

from tests.harness.processes import THREADWORK
from tests.harness.waiting import eventually


class Terminal:
    def __init__(self, master, process):
        self._master, self._process, self._shown = master, process, b""

    def screen(self):
        with suppress(OSError):  # nothing more for now, or ever
            while chunk := os.read(self._master, 65_536):
                self._shown += chunk
        return self._shown.decode(errors="replace")

    async def shows(self, text):
        try:
            await eventually(lambda: text in self.screen() or self._process.poll() is not None, text)
        finally:
            assert text in self.screen()

    async def answer(self, question, text):
        await self.shows(question)
        # A hidden prompt discards what was typed before it wrote its last space.
        await eventually(lambda: self.screen().endswith(": "), "the end of the prompt")
        os.write(self._master, text.encode() + b"\n")

    async def exit_status(self):
        await eventually(lambda: self.screen() is not None and self._process.poll() is not None)
        return self._process.returncode


@contextmanager
def on_terminal(*arguments, cwd, env):
    master, slave = pty.openpty()
    os.set_blocking(master, False)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
    env = env | {"TERM": "xterm", "COLUMNS": "100"}
    # In a session of its own, a hidden prompt cannot find the terminal of whoever runs the tests.
    process = subprocess.Popen([THREADWORK, *arguments], cwd=cwd, env=env, start_new_session=True, **streams)
    os.close(slave)
    try:
        yield Terminal(master, process)
    finally:
        process.kill()
        process.wait()
        os.close(master)
