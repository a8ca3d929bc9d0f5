"""Looks at what a Ticket uses. Unlike a cgroup, this learns of an excess only afterwards."""

import asyncio
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from executors import marks
from executors.directory import TicketDirectory
from schemas.settings.agent_limits import MB, AgentLimits, LimitKey

RECOUNT_SECONDS = 60
TIDYING_BYTES = 16 * MB  # what an agent writes, such as its session, while it deletes things


class Processes:
    def __init__(self, limits: AgentLimits) -> None:
        self._limits = limits
        self._marks: frozenset[int] = frozenset()

    def adopt(self, pid: int, mark: int) -> None:
        self._marks |= {mark}

    def passed(self) -> LimitKey | None:
        limits, members = self._limits, marks.members(self._marks)
        if limits.processes and _total(members, psutil.Process.num_threads) > limits.processes:
            return "processes"
        # The first is quick, and counts a shared page once for each process.
        if (size := limits.memory_mb) and all(_total(members, it) > size * MB for it in (_resident, _share)):
            return "memoryMb"
        return None

    def close(self) -> None:
        pass


def _total(members: Iterable[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for member in members:
        with suppress(psutil.Error):
            total += measure(member)
    return total


def _resident(process: psutil.Process) -> int:
    return int(process.memory_info().rss)


def _share(process: psutil.Process) -> int:
    with suppress(psutil.AccessDenied, AttributeError):  # only Linux says, and not of every process
        return int(process.memory_full_info().pss)
    return _resident(process)


class DirectorySize:
    """A directory that is too large may stay so during a turn, or its agent could never be asked to tidy it."""

    def __init__(self, directory: TicketDirectory, limit_mb: int) -> None:
        self._directory, self._limit = directory, limit_mb * MB
        self._size, self._disk_used, self._counted_at, self._rest_until = 0, 0, -float("inf"), 0.0

    async def has_outgrown(self) -> bool:
        """Counting is slow, so it waits until the whole disk has grown by as much as is left."""
        ceiling, now = self._ceiling(), time.monotonic()
        at_most = self._size + shutil.disk_usage(self._directory.root).used - self._disk_used
        if now >= self._rest_until and (at_most > ceiling or now - self._counted_at > RECOUNT_SECONDS):
            await self._count()
        return self._size > ceiling

    async def settle(self) -> bool:
        """Once nothing writes any more: whether it is too large, which the next turn is then allowed."""
        await self._count()
        note = self._directory.oversize
        if self._size <= self._limit:
            note.unlink(missing_ok=True)
        elif not note.exists():  # or each turn could add to it
            note.write_text(str(self._size))
        return self._size > self._limit

    def _ceiling(self) -> int:
        with suppress(FileNotFoundError, ValueError):
            return max(self._limit, int(self._directory.oversize.read_text()) + TIDYING_BYTES)
        return self._limit

    async def _count(self) -> None:
        began, used = time.monotonic(), shutil.disk_usage(self._directory.root).used
        command = ("du", "-sk", self._directory.root)
        # It complains of files that vanish meanwhile, and gives its total all the same.
        du = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            output, _ = await du.communicate()
        finally:
            with suppress(ProcessLookupError):
                du.kill()
        self._size, self._disk_used = int((output.split() or [b"0"])[0]) * 1024, used
        self._counted_at = time.monotonic()
        self._rest_until = 2 * self._counted_at - began
