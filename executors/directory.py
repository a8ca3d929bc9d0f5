"""A Ticket's directory: `work` and `home` are the agent's, and the files beside them are ours."""

import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from executors.errors import TurnFailed
from schemas.base import Value
from schemas.pull_request import PullBranch
from schemas.settings.repo import full_name, is_own_repo

MORE_CHECKOUTS = ".repos"  # in `work`, which itself holds the first


class Checkout(Value):
    """Our record of one of a Ticket's repositories. The agent can rewrite all that the repository itself says."""

    url: str
    mirror: Path
    branch: str
    base: str
    start: str  # the commit that was checked out
    pushed: str | None = None  # the last commit that was pushed from this directory
    name: str = ""  # among `Settings.every_repo`
    folder: str = "."  # relative to `work`
    stage: Literal["begun", "checked_out", "prepared"] = "prepared"
    told: dict[str, str] | None = None  # the remote's branches, as the agent last heard of them
    pull: PullBranch | None = None  # the pull request that it started from

    @property
    def is_on_pull(self) -> bool:
        """Until the agent opens one of its own."""
        return self.pull is not None and self.branch == self.pull.local

    @property
    def title(self) -> str:
        return self.name if self.name and not is_own_repo(self.name) else full_name(self.url)

    def is_called(self, name: str) -> bool:
        return name.lower() in (self.name.lower(), full_name(self.url))


def tickets_folder(state_dir: Path) -> Path:
    """Resolved, because marks derive from this path and every process must arrive at the same ones."""
    return (state_dir / "tickets").resolve()


class TicketDirectory:
    """One caller's view of the directory. Of all views, in any process, at most one holds the claim."""

    def __init__(self, tickets: Path, ticket_id: str) -> None:
        if not re.fullmatch(r"[\w-]+", ticket_id):
            raise ValueError(f"{ticket_id!r} is not a Ticket id")
        self.root = tickets / ticket_id
        self.work = self.root / "work"
        self.home = self.root / "home"
        self.prepared = (
            self.root / "prepared"
        )  # exists once `prepare` has succeeded, and lists for which agents
        self.allowed = self.root / "allowed"  # holds the key of the latest question whose leave was used
        self.fork_mirror = self.root / "fork.git"  # a stranger's commits stay out of the shared one
        self.briefed = self.root / "briefed"  # holds the id of the agent session that knows the Mandate
        self.seen = self.root / "seen"  # how much of the conversation that session has been shown
        self.offered = self.root / "offered"  # the same, once it has the prompt that is on its way
        self.steered = self.root / "steered"  # the marks of messages that were sent into a running turn
        self.cost = self.root / "cost"  # the agent session's running total
        self.oversize = self.root / "oversize"  # its size in bytes, if a turn left it past `limits.diskMb`
        self.download = self.root / "download"  # a file on its way to the agent
        self.checkpoints = self.root / "checkpoints"  # what the next ones are compared with
        self._checkout = self.root / "checkout"  # the record of the one in `work`
        self._checkouts = self.root / "checkouts"  # those of the others
        self._claim = self.root / "claim"
        self._token = uuid.uuid4().hex

    def claim(self) -> None:
        """Become the only turn that may start processes here."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.revoke_claim()  # some file systems flush a file that is overwritten in place
        self._claim.write_text(self._token)
        self._make()

    def share_claim(self) -> bool:
        """Act for the latest turn, until a release or the next turn. False: it has been released."""
        with suppress(FileNotFoundError):
            self._token = self._claim.read_text()
        return self.has_claim()

    def revoke_claim(self) -> None:
        self._claim.unlink(missing_ok=True)

    def move_claim(self, to: Path) -> None:
        """Revokes it, and makes a file where a full disk allows no new one."""
        self._claim.replace(to)

    def has_claim(self) -> bool:
        return holds(self._claim, self._token)

    def check_claim(self) -> None:
        if not self.has_claim():
            raise TurnFailed("The turn was stopped before its program started.")

    def checkout(self) -> Checkout | None:
        return Checkout.model_validate_json(self._checkout.read_bytes()) if self._checkout.exists() else None

    def checkouts(self) -> list[Checkout]:
        records = (self._checkout, *sorted(self._checkouts.glob("*")))
        return [Checkout.model_validate_json(path.read_bytes()) for path in records if path.exists()]

    def has_lost_its_checkout(self) -> bool:
        return self._checkout.exists() and not any(self.work.iterdir())

    def save_checkout(self, checkout: Checkout) -> None:
        record = self._record_of(checkout.folder)
        record.parent.mkdir(exist_ok=True)
        draft = self._checkout.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_text(checkout.model_dump_json())
        draft.replace(record)

    def change_checkout(self, folder: str, **changes: object) -> Checkout:
        checkout = Checkout.model_validate_json(self._record_of(folder).read_bytes())
        if (changed := checkout.model_copy(update=changes)) != checkout:
            self.save_checkout(changed)
        return changed

    def prepared_for(self) -> list[str]:
        return self.prepared.read_text().split() if self.prepared.exists() else []

    def mark_prepared(self, agent_id: str) -> None:
        with self.prepared.open("a") as agents:
            agents.write(f"{agent_id}\n")

    def empty(self) -> None:
        self.check_claim()
        self._checkout.unlink(missing_ok=True)
        remove_path(self._checkouts)
        remove_path(self.checkpoints)
        remove_path(self.work)
        remove_path(self.home)
        self._make()

    def remove(self) -> None:
        # First, so that what a crash leaves half removed does not pass for prepared.
        self.prepared.unlink(missing_ok=True)
        remove_path(self.root)

    def copy_home_files(self, names: Iterable[str], key: str) -> None:
        """A copy that the agent has since changed, by refreshing a token, yields only to a newer original."""
        for name in names:
            original = Path.home() / name
            if not original.is_file():
                raise TurnFailed(f"`~/{name}` is not a file on the worker. Create it, or correct `{key}`.")
            copy = self.home / name
            if not copy.exists() or copy.stat().st_mtime < original.stat().st_mtime:
                shutil.copy2(original, self.download)
                move_into(self.home, name, self.download)

    def _record_of(self, folder: str) -> Path:
        return self._checkout if folder == "." else self._checkouts / Path(folder).name

    def _make(self) -> None:
        self.work.mkdir(exist_ok=True)
        self.home.mkdir(exist_ok=True)


def holds(path: Path, text: str) -> bool:
    try:
        return path.read_text() == text
    except FileNotFoundError:
        return False


def move_into(folder: Path, name: str, source: Path) -> None:
    """Put a file in one of the agent's folders, following no link, even one that a warm agent makes meanwhile."""
    *parents, last = Path(name).parts
    with ExitStack() as opened:
        here = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, here)
        for part in parents:
            with suppress(FileExistsError):
                os.mkdir(part, dir_fd=here)
            try:
                here = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=here)
            except OSError:
                raise PermissionError(f"{name} cannot be written, since {part} is a link or a file") from None
            opened.callback(os.close, here)
        os.replace(source, last, dst_dir_fd=here)


def remove_path(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    elif path.exists():
        # Package caches, such as Go's, make their folders read-only.
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(stat.S_IRWXU)
        shutil.rmtree(path)
