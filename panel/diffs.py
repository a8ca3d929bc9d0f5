"""A patch as numbered lines, and how much of a large change one page shows."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schemas.checkpoint import FileChange

MAX_LISTED_FILES = 500
MAX_PAGE_LINES = 2_000  # each file past this has a page of its own
MAX_FILE_LINES = 20_000  # there

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str


class Shown(NamedTuple):
    file: FileChange
    lines: list[Line] | None  # None: it does not fit on this page


def shown(files: Sequence[FileChange], only: str | None) -> list[Shown]:
    chosen = [file for file in files if only in (None, file.path)][:MAX_LISTED_FILES]
    room, found = MAX_FILE_LINES if only else MAX_PAGE_LINES, []
    for file in chosen:
        size = (file.patch or "").count("\n")
        found.append(Shown(file, list(lines_of(file.patch or "")) if size <= room else None))
        room -= size if size <= room else 0
    return found


def lines_of(patch: str) -> Iterator[Line]:
    old = new = None
    for text in patch.removesuffix("\n").split("\n"):
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            yield Line("hunk", None, None, text)
        elif old is None or new is None:
            continue  # the file's header
        elif text.startswith("+"):
            yield Line("added", None, new, text)
            new += 1
        elif text.startswith("-"):
            yield Line("taken", old, None, text)
            old += 1
        elif text.startswith(" "):
            yield Line("same", old, new, text)
            old, new = old + 1, new + 1
        else:
            yield Line("hunk", None, None, text)
