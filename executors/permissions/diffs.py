"""An edit, as a person is shown it."""

import difflib
from pathlib import Path

from executors.permissions.rules import relative

MAX_COMPARED_LINES = 5_000  # difflib can take minutes on more


def diff_of(path: str, old: str, new: str, work: Path) -> str:
    """With no line numbers, since an agent may give only the piece that it changes."""
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > MAX_COMPARED_LINES:
        before, after = _without_same_ends(before, after)
    if len(before) + len(after) > MAX_COMPARED_LINES:
        lines = [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = list(difflib.unified_diff(before, after, lineterm=""))[3:]
    return "\n".join([f"@@ {relative(path, work)}", *("@@" if it.startswith("@@") else it for it in lines)])


def _without_same_ends(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
    for _ in ("start", "end"):
        same = next(
            (at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b),
            min(len(before), len(after)),
        )
        before, after = before[same:][::-1], after[same:][::-1]
    return before, after
