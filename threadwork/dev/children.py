"""Child processes that cannot outlive this one, even if it is killed with SIGKILL."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import IO

STOP_SECONDS = 10

# Leads the children's process group. Its stdin closes when we die, whatever the cause.
_TETHER = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class Children:
    """Their group is not the terminal's, so Ctrl-C reaches only us, and we stop them in order."""

    def __init__(self, group: int) -> None:
        self._group = group
        self.started: list[Process] = []

    async def start(
        self, command: Sequence[str], *, stdout: IO[bytes], stderr: IO[bytes] | None = None
    ) -> Process:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=stdout, stderr=stderr, process_group=self._group
        )
        self.started.append(process)
        return process


@asynccontextmanager
async def tethered_children() -> AsyncIterator[Children]:
    """On exit the later children stop together, and then the first, which they depend on."""
    tether = await asyncio.create_subprocess_exec(*_TETHER, stdin=PIPE, process_group=0)
    children = Children(tether.pid)
    try:
        yield children
    finally:
        try:
            await _stop(children.started[1:], signal.SIGHUP)  # which does not wait for a turn
            await _stop(children.started[:1], signal.SIGTERM)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(tether.pid, signal.SIGKILL)
            await asyncio.gather(tether.communicate(), *(child.wait() for child in children.started))


def send(process: Process, number: signal.Signals) -> None:
    if process.returncode is None:
        # Not terminate(): its poll can reap the child behind asyncio's back.
        with suppress(ProcessLookupError):
            os.kill(process.pid, number)


async def _stop(processes: Sequence[Process], number: signal.Signals) -> None:
    for process in processes:
        send(process, number)
    with suppress(TimeoutError):
        async with asyncio.timeout(STOP_SECONDS):
            for process in processes:
                await process.wait()


async def relay_output(pipe: IO[bytes], ready: asyncio.Event) -> None:
    """Takes a role's `ready` line, and passes the rest to stderr, so that our own is the only one."""
    reader = asyncio.StreamReader()
    loop = asyncio.get_running_loop()
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    try:
        while output := await (reader.read(65_536) if ready.is_set() else reader.readline()):
            if not ready.is_set() and output.startswith(b"ready"):
                ready.set()
            else:
                sys.stderr.buffer.write(output)
                sys.stderr.buffer.flush()
    finally:
        transport.close()
