"""How much room a disk has. When it is full, everything else fails first and blames something else."""

import os
from pathlib import Path
from typing import Literal

from schemas.base import Value

FULL_BYTES = 2 * 2**20  # SQLite fails before the last block is gone
LOW_BYTES = 5 * 2**30
LOW_SHARE = 0.1  # of a small disk, and of any disk's inodes

Room = Literal["ok", "low", "full"]


class Disk(Value):
    folder: Path
    room: Room
    left: str

    def describe(self, host: str | None = None) -> str:
        disk = f"The disk of {self.folder}" + (f" on {host}" if host else "")
        if self.room == "full":
            return f"{disk} is full ({self.left}); free some space there."
        if self.room == "low":
            return f"{disk} is filling up ({self.left}); free some space there before it is full."
        return f"{disk} has {self.left}."


def disk_of(folder: Path) -> Disk:
    """The folder need not exist yet."""
    found = os.statvfs(next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path)))
    free, size = found.f_bavail * found.f_frsize, found.f_blocks * found.f_frsize
    space = f"{free / 2**20:,.0f} MiB free"
    files = f"room for {found.f_favail:,} more files"
    # A file system that keeps no count of one or the other gives its total as 0.
    if size and free < FULL_BYTES:
        return Disk(folder=folder, room="full", left=space)
    if found.f_favail < LOW_SHARE * found.f_files:
        return Disk(folder=folder, room="low" if found.f_favail else "full", left=files)
    return Disk(folder=folder, room="low" if free < min(LOW_BYTES, LOW_SHARE * size) else "ok", left=space)


def blame_disk(folder: Path, otherwise: str) -> str:
    """The cause of an outage, for a person."""
    disk = disk_of(folder)
    return disk.describe() if disk.room == "full" else otherwise
