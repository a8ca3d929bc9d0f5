"""Looks through a Ticket's working directory for work that exists nowhere else."""

import os
import subprocess
import tempfile
from pathlib import Path

from executors.repositories import lfs
from executors.repositories.clone import NOT_SAVED

GIT_TIMEOUT_SECONDS = 60

_SHARED = ("objects", "refs", "packed-refs", "shallow", "info")


def unsaved_work(work: Path) -> str | None:
    """Why the directory must stay, if it must. A checkout that cannot be read stays too."""
    for parent, folders, files in os.walk(work):
        if ".git" in folders:
            folders.remove(".git")
        elif ".git" not in files:
            continue
        checkout = Path(parent)
        try:
            problem = _inspect(checkout)
        except (OSError, ValueError, subprocess.SubprocessError):
            problem = "a state that git could not read"
        if problem:
            return f"the git checkout in {checkout} has {problem}"
    return None


def _inspect(checkout: Path) -> str | None:
    own = checkout / ".git"
    if own.is_file():  # a worktree or a submodule
        own = checkout / _read(own).removeprefix("gitdir: ")
    shared = own / _read(own / "commondir") if (own / "commondir").exists() else own

    # A repository's config can name programs (filters, fsmonitor, hooks), and no flag turns them all off.
    # So git gets a repository of our making, which has the agent's data and no config.
    with tempfile.TemporaryDirectory() as folder:
        view = Path(folder)
        (view / "HEAD").write_text(_read(own / "HEAD") + "\n")
        for path in (*(shared / name for name in _SHARED), own / "index", *own.glob("sharedindex.*")):
            if path.exists():
                (view / path.name).symlink_to(path)
        # Submodules get their own visit; git's would read their config.
        # A large file matches its commit only through the filter, which is the worker's own program.
        large = ("-c", "filter.lfs.clean=git-lfs clean -- %f") if lfs.installed() else ()
        if _git(view, checkout, *large, "status", "--porcelain", "--ignore-submodules=dirty"):
            return "uncommitted changes"
        # A worktree's other branches live on in the repository that it belongs to.
        tips = ("HEAD", "--branches", "refs/stash") if shared == own else ("HEAD",)
        if _git(view, checkout, "rev-list", "-1", "--ignore-missing", *tips, *NOT_SAVED, "--"):
            return "unpushed commits"
    return None


def _read(path: Path) -> str:
    if not path.is_file():  # opening a FIFO would hang
        raise FileNotFoundError(path)
    return path.read_text().strip()


def _git(view: Path, checkout: Path, *arguments: str) -> bytes:
    return subprocess.run(
        ["git", "--no-optional-locks", f"--git-dir={view}", f"--work-tree={checkout}", *arguments],
        cwd=view,
        env={"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=GIT_TIMEOUT_SECONDS,
    ).stdout
