"""Git LFS: large files travel between the server and an agent's clone by way of the worker, as commits do."""

import asyncio
import hashlib
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from executors.repositories.clone import Clone, Command
from executors.repositories.git import GitFailed
from executors.repositories.mirror import Mirror

_CONFIG = {
    "filter.lfs.clean": "git-lfs clean -- %f",
    "filter.lfs.smudge": "git-lfs smudge -- %f",
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
    "lfs.skipDownloadErrors": "true",  # the agent has no login, and may still look at another branch
}
_ADDED_POINTER = re.compile(r"^[ +]*\+oid sha256:([0-9a-f]{64})$", re.MULTILINE)


def installed() -> bool:
    return shutil.which("git-lfs") is not None


def configuring() -> list[Command]:
    return [("config", key, value) for key, value in _CONFIG.items()] if installed() else []


async def fetch(clone: Clone, trusted: str, *others: str, check_out: bool) -> None:
    """The large files of these commits. Only the `trusted` one may say where their server is."""
    mirror, commits = clone.mirror, list(dict.fromkeys((trusted, *others)))
    if not await _is_used(mirror, mirror.path, commits):
        return
    async with mirror.locked():
        await mirror.local("update-ref", "--no-deref", "HEAD", trusted)  # git-lfs reads `.lfsconfig` there
        await mirror.remote(mirror.path, *_through(mirror.url), "fetch", "origin", *commits)
    from_mirror = ("-c", f"lfs.url={mirror.path.as_uri()}", "lfs", "fetch", "origin", *commits)
    await clone.run(*configuring(), from_mirror, *([("lfs", "checkout")] if check_out else []))


async def push(clone: Clone, stage: Path, head: str, known: Sequence[str]) -> None:
    """Upload what the commits after `known` point to. The stage has those commits, and a trusted HEAD."""
    mirror = clone.mirror
    if not await _is_used(mirror, stage, [head]):
        return
    pointers = ("log", "--format=", "-c", "-p", "-U0", "-G^oid sha256:", head, "--not", *known)
    staged = []
    for oid in dict.fromkeys(_ADDED_POINTER.findall(await mirror.git.local(stage, *pointers))):
        path = f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
        # The clone lacks a file that the agent only moved, but then the server has it.
        if content := await clone.read(path):
            await asyncio.to_thread(_keep, stage / path, content)
            staged.append(oid)
    if staged:
        await mirror.remote(stage, *_through(mirror.url), "push", "--object-id", "origin", *staged)


def _keep(path: Path, content: bytes) -> None:
    if hashlib.sha256(content).hexdigest() != path.name:
        raise GitFailed(f"The Git LFS object {path.name} is damaged. Add its file again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


async def is_asked_for(mirror: Mirror, repository: Path, commits: Sequence[str]) -> bool:
    with suppress(GitFailed):  # which is how grep says that there is no match
        await mirror.git.local(repository, "grep", "-q", "filter=lfs", *commits, "--", "*.gitattributes")
        return True
    return False


async def _is_used(mirror: Mirror, repository: Path, commits: Sequence[str]) -> bool:
    if (used := await is_asked_for(mirror, repository, commits)) and not installed():
        raise GitFailed("git-lfs is not installed on the worker.")
    return used


def _through(url: str) -> Command:
    return ("-c", f"remote.origin.url={url}", "-c", "lfs.locksVerify=false", "lfs")
