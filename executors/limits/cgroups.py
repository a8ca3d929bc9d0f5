"""Has the kernel limit a Ticket's processes, in a cgroup below the worker's own."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from schemas.settings.agent_limits import MB, AgentLimits, LimitKey

MOUNT, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
OWN_LEAF = "threadwork"
MOVING_TRIES = 3  # a process may start another while it is being moved

_OURS = re.compile(r"threadwork-(\d+)-\w+")


@dataclass(frozen=True)
class Parents:
    """Where a Ticket's cgroups go. Version 2 has one hierarchy, and version 1 one for each controller."""

    memory: Path
    pids: Path

    @property
    def unified(self) -> bool:
        return self.memory == self.pids


def find_parents() -> Parents | None:
    """None where the worker has no cgroups of its own to make."""
    try:
        lines = (line.split(":", 2) for line in MEMBERSHIP.read_text().splitlines())
        own = {name: path.lstrip("/") for _, names, path in lines for name in names.split(",")}
        if "memory" in own:
            parents = Parents(*(MOUNT / name / own[name] for name in ("memory", "pids")))
        else:
            parents = Parents(*[_delegated(MOUNT / own[""])] * 2)
        for parent in {parents.memory, parents.pids}:
            _make_in(parent).rmdir()
            _sweep(parent)
    except (OSError, KeyError):
        return None
    return parents


def _delegated(own: Path) -> Path:
    """A cgroup whose children have limits may hold no process itself, so those of the service move to a leaf."""
    parent = own.parent if own.name == OWN_LEAF else own
    os.getxattr(
        parent, "user.delegate"
    )  # systemd's mark. Without it, the processes there are not ours to move
    (leaf := parent / OWN_LEAF).mkdir(exist_ok=True)
    for _ in range(MOVING_TRIES):
        for pid in (parent / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                (leaf / "cgroup.procs").write_text(pid)
    (parent / "cgroup.subtree_control").write_text("+memory +pids")
    return parent


def _make_in(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"threadwork-{os.getpid()}-", dir=parent))


def _sweep(parent: Path) -> None:
    """What a worker left when it was killed."""
    for child in parent.iterdir():
        if (found := _OURS.fullmatch(child.name)) and not psutil.pid_exists(int(found[1])):
            with suppress(OSError):
                child.rmdir()


class Cgroup:
    def __init__(self, parents: Parents, limits: AgentLimits) -> None:
        self._limits, self._unified = limits, parents.unified
        self._memory = _make_in(parents.memory)
        self._pids = self._memory if parents.unified else _make_in(parents.pids)
        if limits.processes:
            (self._pids / "pids.max").write_text(str(limits.processes))
        if limits.memory_mb:
            self._limit_memory(limits.memory_mb * MB)

    def _limit_memory(self, size: int) -> None:
        memory, swap = ("max", "swap.max") if self._unified else ("limit_in_bytes", "memsw.limit_in_bytes")
        (self._memory / f"memory.{memory}").write_text(str(size))
        if (file := self._memory / f"memory.{swap}").exists():  # only where swap is counted
            file.write_text("0" if self._unified else str(size))

    def adopt(self, pid: int, mark: int) -> None:
        for folder in {self._memory, self._pids}:
            (folder / "cgroup.procs").write_text(str(pid))

    def passed(self) -> LimitKey | None:
        """The kernel has killed one process, or refused to start one. The rest would stumble on."""
        events, event = ("memory.events", "oom") if self._unified else ("memory.oom_control", "oom_kill")
        if self._limits.memory_mb and _count(self._memory / events, event):
            return "memoryMb"
        if self._limits.processes and _count(self._pids / "pids.events", "max"):
            (self._pids / "pids.max").write_text("0")  # or each that is killed makes room for another
            return "processes"
        return None

    def close(self) -> None:
        for folder in {self._memory, self._pids}:
            with suppress(OSError):  # a process is stuck in the kernel; a later worker removes it
                folder.rmdir()


def _count(file: Path, event: str) -> int:
    return int(dict(line.split() for line in file.read_text().splitlines()).get(event, 0))
