"""The bare copy of a remote repository that all its Tickets borrow objects from."""

import asyncio
import fcntl
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from executors.repositories.git import Git, GitFailed

LOCK_AGAIN_SECONDS = 0.05


class Mirror:
    def __init__(self, git: Git, path: Path, url: str, authorization: str | None) -> None:
        self._git, self._path, self._url, self._authorization = git, path, url, authorization

    @asynccontextmanager
    async def fetched(self) -> AsyncIterator[dict[str, str]]:
        """Each branch's commit. No task or process changes the mirror until the block ends."""
        self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._path.with_suffix(".lock").open("w") as lock:
            while not _take(lock.fileno()):  # noqa: ASYNC110
                await asyncio.sleep(LOCK_AGAIN_SECONDS)
            await asyncio.to_thread(self._remove_stale_locks)
            await self._git.local(self._path, "init", "-q", "--bare", "--template=")
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            await self.remote(self._path, "fetch", "-q", "--prune", self._url, *refs)
            listing = await self._git.local(
                self._path, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
            )
            yield {name: commit for name, _, commit in (line.partition(" ") for line in listing.split("\n"))}

    async def default_branch(self) -> str:
        answer = await self.remote(self._path, "ls-remote", "--symref", self._url, "HEAD")
        if not (match := re.match(r"ref: refs/heads/(\S+)\tHEAD", answer)):
            raise GitFailed("It has no default branch. Push a first commit, or name a `base`.")
        return match[1]

    async def remote(self, repository: Path, *arguments: str) -> str:
        return await self._git.remote(repository, self._url, self._authorization, *arguments)

    def _remove_stale_locks(self) -> None:
        """A git that was killed leaves them, and they would fail every later fetch."""
        for path in (*self._path.glob("*.lock"), *self._path.glob("refs/**/*.lock")):
            path.unlink()


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
