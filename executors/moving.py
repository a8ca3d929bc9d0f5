"""Points Tickets' checkouts at their mirrors again, once a state directory has another path."""

import json
import os
from contextlib import suppress
from pathlib import Path


def follow_move(folder: Path, old: Path, new: Path) -> None:
    """`folder` holds the state directory that was at `old` and will be at `new`. Nothing is running in it."""
    if old == new:
        return
    tickets = folder / "tickets"
    for record in (*tickets.glob("*/checkout"), *tickets.glob("*/checkouts/*")):
        fields = json.loads(record.read_bytes())
        record.write_text(json.dumps(fields | {"mirror": _moved(fields["mirror"], old, new)}))
    for parent, _, names in os.walk(tickets):  # it follows no link
        borrowed = Path(parent, "alternates")
        if parent.endswith("/objects/info") and borrowed.name in names and not borrowed.is_symlink():
            lines = os.fsdecode(borrowed.read_bytes()).splitlines(keepends=True)
            with suppress(PermissionError):  # what one agent has locked must not fail the whole restore
                borrowed.write_bytes(os.fsencode("".join(_moved(line, old, new) for line in lines)))


def _moved(path: str, old: Path, new: Path) -> str:
    return f"{new}/{path.removeprefix(f'{old}/')}" if path.startswith(f"{old}/") else path
