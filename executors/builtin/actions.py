"""A `builtin` agent's own tools, as the rules for permissions see their calls."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from executors.builtin.files import text_of
from executors.permissions.diffs import diff_of
from executors.permissions.rules import relative
from schemas.permission import Action
from schemas.ports import ToolRefused


def action_of(name: str, arguments: Mapping[str, Any], work: Path, reason: str) -> Action:
    identity = json.dumps([name, arguments], ensure_ascii=False, sort_keys=True)
    match name, arguments:
        case "shell", {"command": str(command)}:
            return Action("shell", identity, command, (command,), reason=reason)
        case "read" | "list", _:
            path = str(arguments.get("path", "."))
            return Action("read", identity, f"{name} {path}", (path,), reason=reason)
        case "write", {"path": str(path), "content": str(new)}:
            diff = diff_of(path, _present(path, work), new, work)
        case "edit", {"path": str(path), "old": str(old), "new": str(new)}:
            diff = diff_of(path, old, new, work)
        case _:
            shown = json.dumps(arguments, ensure_ascii=False, indent=1)
            return Action("tool", identity, name, (name,), arguments=shown, reason=reason)
    return Action("edit", identity, f"{name} {path}", (path,), diff, reason=reason)


def _present(path: str, work: Path) -> str:
    """What a write would replace. Nothing outside the directory is shown."""
    inside = relative(path, work)
    with suppress(OSError, UnicodeError, ToolRefused):
        if not inside.startswith(("/", "~")) and (work / inside).is_file():
            return text_of(work / inside)
    return ""
