"""Turns what `git diff-tree` printed into a Diff that may be shown."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from schemas.checkpoint import MAX_FILES, MAX_PATCH_BYTES, Diff, FileChange, Tally
from schemas.masking import Masker

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_SECTION = re.compile(r"^(?=diff --git )", re.MULTILINE)
# git cuts the line that it quotes in a hunk's header at 80 bytes, perhaps in the middle of a secret.
_CUT_HEADER = re.compile(rb"^(@@ [^@\n]* @@) .{76,}$", re.MULTILINE)


def diff_of(listing: bytes, patch: bytes, secrets: Masker) -> Diff:
    """From `-z --raw --numstat`, and from `-p` up to one byte past its limit."""
    # In a patch, each line of a secret such as a private key has a sign before it.
    mask = Masker([*secrets.secrets, *(line.strip() for it in secrets.secrets for line in it.splitlines())])
    patches = _patches(mask(_CUT_HEADER.sub(rb"\1", patch).decode(errors="replace")))
    if len(patch) > MAX_PATCH_BYTES:
        patches.pop()
    listed = list(_listed(listing.decode(errors="replace")))
    files = [
        FileChange.model_validate(
            {
                "path": mask(paths[-1]),
                "old_path": mask(paths[0]) if len(paths) > 1 else None,
                "status": _STATUS.get(letter, "modified"),
                "added": added or 0,
                "removed": removed or 0,
                "binary": added is None,
                "patch": patches[number] if number < len(patches) else None,
            }
        )
        for number, (letter, paths, added, removed) in enumerate(listed[:MAX_FILES])
    ]
    added, removed = sum(it[2] or 0 for it in listed), sum(it[3] or 0 for it in listed)
    return Diff(tally=Tally(files=len(listed), added=added, removed=removed), files=tuple(files))


def _listed(listing: str) -> Iterator[tuple[str, list[str], int | None, int | None]]:
    """Every file comes first with its status, and then again with its counts."""
    fields, named = iter(listing.split("\0")), []
    while (field := next(fields)).startswith(":"):
        letter = field.rpartition(" ")[2][0]
        named.append((letter, list(islice(fields, 2 if letter == "R" else 1))))
    for letter, paths in named:
        added, removed = (None if count == "-" else int(count) for count in field.split("\t")[:2])
        yield letter, paths, added, removed
        field = next(islice(fields, 2 if letter == "R" else 0, None))


def _patches(patch: str) -> list[str]:
    """One for each file. A file that became a link has two sections, under the same heading."""
    sections = _SECTION.split(patch)[1:]
    return ["".join(same) for _, same in groupby(sections, key=lambda it: it[: it.find("\n")])]
