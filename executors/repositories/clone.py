"""One of the agent's repositories. Its config and hooks can run anything, so every git in it is confined."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from executors.confinement.sandbox import Sandbox
from executors.repositories.git import Git
from executors.repositories.mirror import Mirror

# Commits that the remote has had. A branch there can be deleted, and its work is still not "unpushed".
SAVED_REFS = "refs/threadwork"
NOT_SAVED = ("--not", "--remotes", f"--glob={SAVED_REFS}/*")

Command = Sequence[str]  # git's arguments


@dataclass(frozen=True)
class Clone:
    git: Git
    sandbox: Sandbox | None
    folder: str  # relative to the working directory
    mirror: Mirror

    def inner(self, path: str, mirror: Mirror) -> "Clone":
        return replace(self, folder=str(PurePosixPath(self.folder, path)), mirror=mirror)

    async def create(self, *commands: Command, borrow: bool = False) -> None:
        """An agent that is running sees no further mirror, so only a directory's first clone can `borrow`."""
        script = [f"mkdir -p {self._quoted}", f"cd {self._quoted}", "git init -q --template="]
        if borrow:
            objects = shlex.quote(str(self.mirror.path / "objects"))
            script.append(f"printf '%s\\n' {objects} > .git/objects/info/alternates")
        origin = (
            ("config", "--", "remote.origin.url", self.mirror.url),
            ("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"),
        )
        await self._shell([*script, *map(_line, (*origin, *commands))])

    def fetching(self, *more: str) -> Command:
        """The command that brings `origin/*` level with the mirror."""
        only = ("--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
        branches = "+refs/heads/*:refs/remotes/origin/*"
        return ("fetch", "-q", "--prune", *only, str(self.mirror.path), branches, *more)

    async def run(self, *commands: Command, stdin: bytes = b"") -> str:
        """In one sandbox, up to the first that fails."""
        return (await self.output(*commands, stdin=stdin)).decode(errors="replace").strip()

    async def output(self, *commands: Command, stdin: bytes = b"") -> bytes:
        return await self._shell([f"cd {self._quoted}", *map(_line, commands)], stdin)

    async def read(self, path: str) -> bytes:
        """A file in its git directory. One that is missing is empty."""
        found = _line(("rev-parse", "--git-path", path))
        return await self._shell(
            [f"cd {self._quoted}", f"file=$({found})", 'test ! -f "$file" || cat "$file"']
        )

    async def unpack(self, path: str, archive: bytes) -> None:
        """A tar archive, into a folder of its git directory."""
        folder = shlex.quote(f"./{self.folder}/.git/{path}")
        await self._shell([f"mkdir -p {folder}", f"tar -x -f - --no-same-owner -C {folder}"], archive)

    async def exists(self) -> bool:
        return bool(await self._shell([f"test ! -e {self._quoted}/.git || echo yes"]))

    async def add_hook(self, name: str, script: str) -> None:
        path = f".git/hooks/{name}"
        await self._shell(
            [f"cd {self._quoted}", "mkdir -p .git/hooks", f"cat > {path}", f"chmod +x {path}"],
            script.encode(),
        )

    @property
    def _quoted(self) -> str:
        return shlex.quote(f"./{self.folder}")

    async def _shell(self, lines: Sequence[str], stdin: bytes = b"") -> bytes:
        sandbox = self.sandbox and replace(self.sandbox, lent=(self.mirror.path,))
        return await self.git.among_agents_files(sandbox, "\n".join(lines), stdin)


def saving(name: str, commit: str) -> Command:
    return ("update-ref", f"{SAVED_REFS}/{name}", commit)


def _line(command: Command) -> str:
    return shlex.join(("git", "--git-dir=.git", *command))
