"""Reads Claude Code's own record of a session, which alone says what a continued session will know."""

import json
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

MAX_READ_BYTES = 16 * 2**20  # from its end


def holds(home: Path, session_id: str, marks: Sequence[str]) -> set[str]:
    if not re.fullmatch(r"[\w-]+", session_id):
        return set()
    lines = (line for path in home.glob(f".claude/projects/*/{session_id}.jsonl") for line in _end_of(path))
    return {mark for line in lines for mark in marks if mark.encode() in line and _is_prompt(line)}


def _is_prompt(line: bytes) -> bool:
    """It also notes a message as it queues it, and that note is not continued."""
    with suppress(ValueError, LookupError, TypeError):
        return json.loads(line)["type"] in ("user", "attachment")
    return False


def _end_of(path: Path) -> list[bytes]:
    """The agent can put a link or a pipe there."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if stat.S_ISREG((found := os.fstat(file.fileno())).st_mode):
            file.seek(max(0, found.st_size - MAX_READ_BYTES))
            return file.read(MAX_READ_BYTES).splitlines()
    return []
