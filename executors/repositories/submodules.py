"""Submodules, each with a mirror of its own. Their URLs come from the base, never from what an agent wrote."""

import posixpath
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

from executors.repositories import lfs
from executors.repositories.clone import Clone, saving
from executors.repositories.git import GitFailed
from executors.repositories.mirror import Mirror
from executors.repositories.mirrors import Mirrors
from schemas.settings.repo import URL_PATTERN

MAX_DEPTH = 3
MAX_SUBMODULES = 50  # of one repository

_SERVER_AND_PATH = re.compile(r"(\w+://[^/]*|[^/:]+:|)(.*)")


class Submodule(NamedTuple):
    path: str
    url: str
    commit: str


async def update(clone: Clone, mirrors: Mirrors, trusted: str, depth: int = 0) -> AsyncIterator[str]:
    """Fetch each, and check out those that are not yet. Yields what went wrong, since work can go on."""
    for number, module in enumerate(await listed(clone.mirror, trusted)):
        try:
            if number >= MAX_SUBMODULES or depth >= MAX_DEPTH:
                raise GitFailed(f"The limit is {MAX_SUBMODULES} submodules, nested {MAX_DEPTH} deep.")
            _check_url(module.url, clone.mirror.url)
            inner = clone.inner(module.path, await mirrors.for_submodule(clone.mirror, module.url))
            if await _update_one(clone, inner, module):
                async for problem in update(inner, mirrors, module.commit, depth + 1):
                    yield problem
        except GitFailed as failure:
            yield f"The submodule `{module.path}` could not be fetched: {failure}"


async def check_pushed(clone: Clone, mirrors: Mirrors, trusted: str, head: str) -> None:
    """A branch that points at a commit which only this directory has could be checked out by nobody."""
    for module in await listed(clone.mirror, trusted):
        commit = _commit_in(await clone.run(("ls-tree", head, "--", module.path)))
        if commit in (None, module.commit):
            continue
        _check_url(module.url, clone.mirror.url)
        mirror = await mirrors.for_submodule(clone.mirror, module.url)
        await mirror.fetch()
        if "missing" in await mirror.local("cat-file", "--batch-check", stdin=f"{commit}\n".encode()):
            raise GitFailed(
                f"The submodule `{module.path}` is at {commit}, which {module.url} does not have. "
                "Submodules are not pushed: point it at a commit that is there."
            )


async def listed(mirror: Mirror, commit: str) -> list[Submodule]:
    entries = ""
    with suppress(GitFailed):  # it has no such file
        entries = await mirror.local("config", "-z", "--list", f"--blob={commit}:.gitmodules")
    config = {key: value for key, _, value in (entry.partition("\n") for entry in entries.split("\0"))}
    found = []
    for key, path in config.items():
        url = config.get(key.removesuffix(".path") + ".url")
        inside = path and not path.startswith("/") and ".." not in path.split("/")
        if key.endswith(".path") and url and inside:
            entry = await mirror.local("--literal-pathspecs", "ls-tree", commit, "--", path)
            if pinned := _commit_in(entry):
                found.append(Submodule(path, _resolved(url, mirror.url), pinned))
    return found


async def _update_one(outer: Clone, inner: Clone, module: Submodule) -> bool:
    """False: the agent's branch does not have it, or not yet."""
    await inner.mirror.fetch()
    if await inner.exists():
        await inner.run(inner.fetching(module.commit))
        await lfs.fetch(inner, module.commit, check_out=False)
        return True
    if not (commit := _commit_in(await outer.run(("ls-files", "--stage", "--", module.path)))):
        return False
    await outer.run(("submodule", "--quiet", "init", "--", module.path))
    await inner.create(
        inner.fetching(commit), ("checkout", "-q", "--detach", commit), saving("start", commit)
    )
    await lfs.fetch(inner, module.commit, commit, check_out=True)
    return True


def _commit_in(entry: str) -> str | None:
    match = re.match(r"160000 (?:commit )?([0-9a-f]{40})", entry)
    return match[1] if match else None


def _resolved(url: str, parent: str) -> str:
    if not url.startswith(("./", "../")):
        return url
    match = _SERVER_AND_PATH.fullmatch(parent)
    assert match
    return match[1] + posixpath.normpath(posixpath.join(match[2], url))


def _check_url(url: str, parent: str) -> None:
    on_disk = ("/", "file:")
    if not re.fullmatch(URL_PATTERN, url) or (url.startswith(on_disk) and not parent.startswith(on_disk)):
        raise GitFailed("Its URL in `.gitmodules` is not that of a git server.")
