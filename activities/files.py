"""Reads a file that an agent names, without leaving its Ticket's directory."""

import os
import stat
from pathlib import Path

from schemas.ports import ToolRefused

MAX_FILE_BYTES = 10 * 1024 * 1024


def read_inside(directory: Path, name: str) -> bytes:
    try:
        root = directory.parent.resolve() / directory.name
        parts = (root / name).resolve().relative_to(root).parts
        with open(_open_beneath(root, parts), "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (ValueError, RuntimeError):
        raise ToolRefused(f"{name} is outside your working directory. Copy it there first.") from None
    except OSError as error:
        raise ToolRefused(f"Cannot read {name}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise ToolRefused(
            f"{name} is larger than {MAX_FILE_BYTES // 2**20} MiB. Compress it, or send a part."
        )
    return content


def _open_beneath(root: Path, parts: tuple[str, ...]) -> int:
    """One step at a time and following no link, as the agent could swap one in after the path was resolved."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    descriptor = os.open(root, flags)
    for part in parts:
        parent = descriptor
        try:
            descriptor = os.open(part, flags, dir_fd=parent)
        finally:
            os.close(parent)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise ToolRefused("That is not an ordinary file. Put a folder in an archive first.")
    return descriptor
