"""Splits a long text into posts: on lines where it can, with code fences balanced in each."""

import re
from collections.abc import Iterator

import regex

MAX_LANGUAGE_CHARS = 30
_FENCE = re.compile(rf" {{0,8}}(`{{3,}}+(?!.*`)|~{{3,}}+)([^`~\s]{{0,{MAX_LANGUAGE_CHARS}}}).*")
_MARKS = re.compile("```+|~~~+")
_GRAPHEME = regex.compile(r"\X")
_DISGUISE = "\N{ZERO WIDTH SPACE}"


def split(text: str, limit: int) -> list[str]:
    """Taking out the fences that were added and joining with newlines gives the lines back.

    Only a line that cannot fit in a post of its own is cut.
    """
    if len(text) <= limit:
        return [text] if text.strip() else []
    parts: list[str] = []
    lines: list[str] = []
    size = 0
    fence: re.Match[str] | None = None
    for line, cut, after in _lines(text, limit):
        closing = len(after[1]) + 1 if after else 0
        if lines and (cut or size + len(line) + closing > limit):
            parts.append("\n".join([*lines, fence[1]] if fence else lines))
            lines = [fence[1] + fence[2]] if fence else []
            size = sum(len(kept) + 1 for kept in lines)
        lines.append(line)
        size += len(line) + 1
        fence = after
    parts.append("\n".join([*lines, fence[1]] if fence else lines))
    return [part for part in parts if part.strip()]


def _lines(text: str, limit: int) -> Iterator[tuple[str, bool, re.Match[str] | None]]:
    """Each piece of each line, whether it continues a cut line, and the fence that is open after it."""
    marks = min(max((len(run) for run in _MARKS.findall(text)), default=0), limit // 4)
    width = (
        limit - 2 * (marks + 1) - MAX_LANGUAGE_CHARS - len(_DISGUISE)
    )  # room to reopen a fence and close it
    fence: re.Match[str] | None = None
    for line in text.split("\n"):
        for index, piece in enumerate(_pieces(line, width)):
            marker = _FENCE.fullmatch(piece)
            if marker and (index or len(marker[1]) > marks or not _FENCE.fullmatch(line)):
                piece = (
                    _DISGUISE + piece
                )  # only the cut made it look like a fence, or it is too long to repeat
            elif marker and fence is None:
                fence = marker
            elif marker and fence and marker[1].startswith(fence[1]) and piece.strip() == marker[1]:
                fence = None
            yield piece, index > 0, fence


def _pieces(line: str, width: int) -> Iterator[str]:
    """Cut after a space if one is near, and else between two characters as a reader sees them."""
    start = 0
    while len(line) - start > width:
        ahead = line[start : start + width + 1]
        cuts = [found.start() for found in _GRAPHEME.finditer(ahead)][1:] or [width]
        spaced = [cut for cut in cuts if cut > width // 2 and ahead[cut - 1] == " "]
        size = (spaced or cuts)[-1]
        yield ahead[:size]
        start += size
    yield line[start:]
