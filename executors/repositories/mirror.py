"""The bare copy of a remote repository from which all its Tickets are served. No agent can write to it."""

import asyncio
import fcntl
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from executors.repositories.git import Git, GitFailed
from schemas.ids import BRANCH_PREFIX

LOCK_AGAIN_SECONDS = 0.05
FIRST_BRANCH = "main"  # of an empty repository, which does not say what it expects

Tips = dict[str, str]  # each branch's commit

# Always the same commit, so that two Tickets of an empty repository can be merged.
_EMPTY_ROOT = """tree {tree}
author Threadwork <threadwork@localhost> 1767225600 +0000
committer Threadwork <threadwork@localhost> 1767225600 +0000

Start the repository
"""


class Mirror:
    def __init__(self, git: Git, path: Path, url: str, authorization: str | None) -> None:
        self.git, self.path, self.url, self.authorization = git, path, url, authorization
        self.more: dict[
            str, str
        ] = {}  # other refs of the remote, which are fetched as branches of these names

    async def fetch(self) -> Tips:
        async with self.locked():
            if not self._is_made():
                await self.local("init", "-q", "--bare", "--template=")
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            more = [
                spec
                for name, ref in self.more.items()
                for spec in (f"+{ref}:refs/heads/{name}", f"^refs/heads/{name}")
            ]
            await self.remote(self.path, "fetch", "-q", "--prune", self.url, *refs, *more)
            listing = await self.local(
                "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
            )
        return {name: commit for name, _, commit in (it.partition(" ") for it in listing.split("\n") if it)}

    async def fetch_with_base(self, configured: str | None) -> tuple[Tips, str]:
        """The remote is asked for its default branch meanwhile, which saves a round trip."""
        if configured or not self._is_made():
            return (tips := await self.fetch()), await self.base_among(tips, configured)
        fetched, head = await asyncio.gather(self.fetch(), self._remote_head(), return_exceptions=True)
        if isinstance(fetched, BaseException):
            raise fetched
        # If it failed, or the branches changed between the two, it is asked again.
        return fetched, head if isinstance(head, str) and head in fetched else await self.base_among(
            fetched, None
        )

    async def base_among(self, tips: Tips, configured: str | None) -> str:
        """The branch that work starts from. Only an empty repository may lack it."""
        if not tips:
            return configured or FIRST_BRANCH
        base = configured or await self._default_branch(tips)
        if base not in tips:
            raise GitFailed(f"It has no branch `{base}`.")
        return base

    async def empty_root(self) -> str:
        """What work in an empty repository starts from, since a pull request needs a base."""
        commit = _EMPTY_ROOT.format(tree=await self.local("mktree"))
        return await self.local("hash-object", "-w", "-t", "commit", "--stdin", stdin=commit.encode())

    async def local(self, *arguments: str, stdin: bytes = b"") -> str:
        return await self.git.local(self.path, *arguments, stdin=stdin)

    async def remote(self, repository: Path, *arguments: str) -> str:
        return await self.git.remote(repository, self.url, self.authorization, *arguments)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """No other task or process changes the mirror until the block ends."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.path.with_suffix(".lock").open("w") as lock:
            while not _take(lock.fileno()):  # noqa: ASYNC110
                await asyncio.sleep(LOCK_AGAIN_SECONDS)
            await asyncio.to_thread(self._remove_stale_locks)
            yield

    def _is_made(self) -> bool:
        """`git init` makes this folder last."""
        return (self.path / "objects/info").is_dir()

    async def _remote_head(self) -> str | None:
        answer = await self.remote(self.path, "ls-remote", "--symref", self.url, "HEAD")
        match = re.match(r"ref: refs/heads/(\S+)\tHEAD", answer)
        return match[1] if match else None

    async def _default_branch(self, tips: Tips) -> str:
        if head := await self._remote_head():
            return head
        # A plain server's HEAD may still name a branch that was renamed, or never pushed.
        peoples = [name for name in tips if not name.startswith(BRANCH_PREFIX)]
        if len(peoples) != 1:
            raise GitFailed("It has no default branch. Set one there, or name a `base`.")
        return peoples[0]

    def _remove_stale_locks(self) -> None:
        """A git that was killed leaves them, and they would fail every later fetch."""
        for path in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
            path.unlink()


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
