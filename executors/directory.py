"""A Ticket's directory: `work` and `home` are the agent's, and the files beside them are ours."""

import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterable
from pathlib import Path

from executors.errors import TurnFailed


class TicketDirectory:
    """One caller's view of the directory. Of all views, in any process, at most one holds the claim."""

    def __init__(self, tickets: Path, ticket_id: str) -> None:
        if not re.fullmatch(r"[\w-]+", ticket_id):
            raise ValueError(f"{ticket_id!r} is not a Ticket id")
        self.root = tickets / ticket_id
        self.work = self.root / "work"
        self.home = self.root / "home"
        self.prepared = self.root / "prepared"  # exists once `prepare` has succeeded
        self.briefed = self.root / "briefed"  # holds the id of the agent session that knows the Mandate
        self.cost = self.root / "cost"  # the agent session's running total
        self.download = self.root / "download"
        self._claim = self.root / "claim"
        self._token = uuid.uuid4().hex

    def claim(self) -> None:
        """Become the only turn that may start processes here."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.revoke_claim()  # some file systems flush a file that is overwritten in place
        self._claim.write_text(self._token)
        self._make()

    def revoke_claim(self) -> None:
        self._claim.unlink(missing_ok=True)

    def has_claim(self) -> bool:
        return holds(self._claim, self._token)

    def check_claim(self) -> None:
        if not self.has_claim():
            raise TurnFailed("The turn was stopped before its program started.")

    def empty(self) -> None:
        self.check_claim()
        _remove(self.work)
        _remove(self.home)
        self._make()

    def remove(self) -> None:
        # First, so that what a crash leaves half removed does not pass for prepared.
        self.prepared.unlink(missing_ok=True)
        _remove(self.root)

    def copy_home_files(self, names: Iterable[str], key: str) -> None:
        """A copy that the agent has since changed, by refreshing a token, yields only to a newer original."""
        for name in names:
            original = Path.home() / name
            if not original.is_file():
                raise TurnFailed(f"`~/{name}` is not a file on the worker. Create it, or correct `{key}`.")
            copy = place_in(self.home, name)
            if not copy.exists() or copy.stat().st_mtime < original.stat().st_mtime:
                copy.unlink(missing_ok=True)
                shutil.copy2(original, copy)

    def _make(self) -> None:
        self.work.mkdir(exist_ok=True)
        self.home.mkdir(exist_ok=True)


def holds(path: Path, text: str) -> bool:
    try:
        return path.read_text() == text
    except FileNotFoundError:
        return False


def place_in(folder: Path, name: str) -> Path:
    """A path in one of the agent's folders that no link of its making leads out of."""
    path = folder / name
    if not path.parent.resolve().is_relative_to(folder):
        raise PermissionError(f"{name} leads out of the Ticket's directory through a link")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink():
        path.unlink()
    return path


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        # Package caches, such as Go's, make their folders read-only.
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
