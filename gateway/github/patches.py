"""A pull request's diff, with the line numbers by which a review names its lines."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Side = Literal["LEFT", "RIGHT"]

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")


class Line(NamedTuple):
    hunk: int
    sign: str
    number: int  # in the old file for a removed line, and otherwise in the new
    text: str

    @property
    def side(self) -> Side:
        return "LEFT" if self.sign == "-" else "RIGHT"


def lines_of(patch: str) -> Iterator[Line]:
    hunk = old = new = 0
    for row in patch.split("\n"):
        if header := _HUNK.match(row):
            hunk, old, new = hunk + 1, int(header[1]), int(header[2])
        elif row[:1] in ("+", "-", " "):
            yield Line(hunk, row[0], old if row[0] == "-" else new, row[1:].removesuffix("\r"))
            old, new = old + (row[0] != "+"), new + (row[0] != "-")


def numbered(patch: str) -> Iterator[str]:
    hunk = 1
    for line in lines_of(patch):
        if line.hunk != hunk:
            hunk = line.hunk
            yield "..."
        yield f"{line.number:>5} {line.sign}{line.text}"


def find(patch: str, number: int, code: str, removed: bool) -> Line | None:
    """The line with that text. Models miscount, so the number only chooses among those that have it."""
    wanted = code.strip().split("\n")[-1].strip()
    lines = [line for line in lines_of(patch) if (line.sign == "-") == removed]
    if there := [line for line in lines if line.number == number and wanted in line.text]:
        return there[0]
    same = [line for line in lines if line.text.strip() == wanted]
    found = same or [line for line in lines if wanted in line.text]
    return found[0] if len(found) == 1 else None
