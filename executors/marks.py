"""Finds and kills process trees by a mark that every descendant inherits.

Parents, groups and sessions do not hold a tree together: a daemon leaves all three. A mark is a number that
names the Ticket's directory and the tree's first process, so any worker can find a tree with no record of it,
and a reused pid is never mistaken for a member.

On Linux the mark is the soft limit on file locks, which the kernel no longer enforces. It survives `setsid`,
`env -i` and programs that overwrite their environment, and reading it is one system call. Elsewhere it is a
variable, helped out by sessions and parentage.
"""

import hashlib
import os
import resource
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import psutil

VARIABLE = "THREADWORK_TREE"
KILL_TIMEOUT_SECONDS = 30  # only a process that is stuck in the kernel takes this long

_RLIMIT_LOCKS = 10
_PID_BITS = 22
_FAMILY_BYTES = 5

Wanted = Callable[[int], bool]


def _limit(pid: int, value: tuple[int, int] | None = None) -> tuple[int, int]:
    if sys.platform != "linux":
        raise OSError("only Linux has prlimit")
    return resource.prlimit(pid, _RLIMIT_LOCKS, value) if value else resource.prlimit(pid, _RLIMIT_LOCKS)


def _limit_can_mark() -> bool:
    try:
        return _limit(0, _limit(0))[1] == resource.RLIM_INFINITY
    except OSError:
        return False


BY_LIMIT = _limit_can_mark()


def family_of(directory: Path) -> int:
    """What the marks of one Ticket's trees have in common."""
    return int.from_bytes(hashlib.sha256(bytes(directory)).digest()[:_FAMILY_BYTES])


def mark(pid: int, family: int) -> int:
    """Mark a process that has no children yet. It must also export the result as VARIABLE."""
    value = family << _PID_BITS | pid
    if BY_LIMIT:
        _limit(pid, (value, resource.RLIM_INFINITY))
    return value


def kill_trees(marks: Collection[int]) -> None:
    _kill(marks.__contains__, marks)


def kill_family(family: int, spare: int | None, live: Collection[int]) -> None:
    _kill(lambda value: value >> _PID_BITS == family and value != spare, live)


def members(marks: Collection[int]) -> list[psutil.Process]:
    """Of trees that this process started."""
    return _by_limit(marks.__contains__) if BY_LIMIT else _by_variable(marks.__contains__, set())


def _kill(wanted: Wanted, live: Collection[int]) -> None:
    """`live` are marks of trees that were alive a moment ago, so their sessions' ids are not reused yet."""
    sessions = {value % (1 << _PID_BITS) for value in live if wanted(value)}
    deadline = time.monotonic() + KILL_TIMEOUT_SECONDS
    empty_scans = 0
    # One empty scan proves too little: a member may fork and exit between the listing and the look at it.
    while empty_scans < 2:
        members = _by_limit(wanted) if BY_LIMIT else _by_variable(wanted, sessions)
        # The oldest first, or an agent would see its command die and act on that.
        alive = [member.pid for member in sorted(members, key=_born) if _strike(member)]
        empty_scans = 0 if alive else empty_scans + 1
        if alive:
            if time.monotonic() > deadline:
                raise TimeoutError(f"processes {alive} outlived SIGKILL; look for a hung disk or mount")
            time.sleep(0.002)


def _born(process: psutil.Process) -> float:
    try:
        return process.create_time()
    except psutil.Error:
        return 0


def _strike(process: psutil.Process) -> bool:
    """Whether it was still alive."""
    try:
        alive = process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        process.kill()  # psutil compares the start time first
    except psutil.Error:
        return False
    return alive


def _by_limit(wanted: Wanted) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if wanted(_limit(pid)[0]):
                process = psutil.Process(pid)
                if wanted(_limit(pid)[0]):  # again, now that the start time is pinned
                    members.append(process)
    return members


def _by_variable(wanted: Wanted, sessions: set[int]) -> list[psutil.Process]:
    """Adds to `sessions` those it finds members in, since the member that shows the mark may die first."""
    seen = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            process, session = psutil.Process(pid), os.getsid(pid)
            seen.append((process, process.ppid(), session))
            value = process.environ().get(VARIABLE, "")
            if value.isdecimal() and wanted(int(value)):
                sessions.add(session)
    while True:
        members = {process.pid: process for process, _, session in seen if session in sessions}
        more = {session for _, parent, session in seen if parent in members} - sessions
        if not more:
            return list(members.values())
        sessions |= more
