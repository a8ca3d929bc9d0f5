"""Keeps what a repository's `prepare` made, for the next Ticket.

It is saved before any agent has run in the directory, and each Ticket unpacks a copy of its own. So nothing
that one Ticket's agent writes reaches another.
"""

import asyncio
import json
import logging
import os
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from executors.directory import TicketDirectory
from executors.repositories.mirror import Mirror
from executors.trees import Launch, Trees, finish
from executors.turn_setup import TurnSetup
from schemas.ids import digest
from schemas.phrase import say
from schemas.settings.repo import TeamRepoSettings

log = logging.getLogger(__name__)

MAX_RESULT_BYTES = 2 * 2**30
MAX_KEPT_BYTES = 8 * 2**30
MAX_AGE_DAYS = 7
CHUNK_BYTES = 4 * 2**20

# Downloads, of which the result has its own copy.
_LEFT_OUT = ("home/.npm/_cacache", "home/.npm/_logs", "home/.cache/pip", "home/.cache/uv")
_KEEP_EXISTING = "--skip-old-files" if sys.platform == "linux" else "-k"


class TooLarge(Exception):
    pass


async def key_of(setup: TurnSetup, repo: TeamRepoSettings, mirror: Mirror, commit: str) -> str:
    """Without a `cacheKey` that matches a file, any change to the repository counts."""
    listing = ("diff-tree", "-r", await mirror.local("mktree"), commit, "--", *repo.cache_key)
    files = await mirror.local(*listing) if repo.cache_key else ""
    agent = setup.agent
    surroundings = {
        "env": {name: variable.reveal() for name, variable in agent.env.items()},
        "given": [agent.home_files, agent.mounts],
        "confined": setup.sandbox is not None,
        "path": len(bytes(setup.directory.root)),  # `_relocated` cannot change a length
    }
    files = files or await mirror.local("rev-parse", f"{commit}^{{tree}}")
    return digest(repo.url, repo.prepare or "", files, json.dumps(surroundings, sort_keys=True), length=24)


class WarmStarts:
    def __init__(self, folder: Path, trees: Trees) -> None:
        self._folder, self._trees = folder, trees

    async def restore(self, setup: TurnSetup, key: str) -> bool:
        """False: `prepare` has to run."""
        await asyncio.to_thread(self._evict)
        try:
            archive = (self._folder / key).open("rb")
        except FileNotFoundError:
            return False
        setup.host.progress(say("stage_unpacking"))
        with archive:
            if await self._unpack(setup, archive):
                return True
        (self._folder / key).unlink(missing_ok=True)
        return False

    async def save(self, directory: TicketDirectory, key: str, before: frozenset[str]) -> None:
        """All that is in the directory and was not `before`. A failure costs only the next Ticket's time."""
        try:
            await finish(asyncio.create_task(asyncio.to_thread(self._save, directory, key, before)))
        except TooLarge:
            log.warning("warm_start.not_kept: `prepare` made more than %d GiB", MAX_RESULT_BYTES >> 30)
        except OSError as error:
            log.warning("warm_start.not_kept: %s", error)

    async def _unpack(self, setup: TurnSetup, archive: BinaryIO) -> bool:
        directory = setup.directory
        argv = ("tar", "-x", "-p", "-f", "-", _KEEP_EXISTING, "--no-same-owner", "-C", str(directory.root))
        path = {"PATH": os.environ.get("PATH", os.defpath)}
        # Confined, since a link in this checkout could lead anywhere.
        tree = await self._trees.start(Launch(argv, "PATH", directory, path, sandbox=setup.sandbox))
        try:
            chunks = _relocated(archive, bytes(directory.root))
            with suppress(ConnectionError):
                while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
                    tree.stdin.write(chunk)
                    await tree.stdin.drain()
            tree.stdin.close()
            await tree.wait()
        finally:
            await tree.kill()
        if not tree.succeeded:
            log.warning("warm_start.unusable ticket=%s%s", setup.turn.ticket_id, tree.last_words())
        return tree.succeeded

    def _save(self, directory: TicketDirectory, key: str, before: frozenset[str]) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory.root, prefix="warm-") as folder:
            draft = Path(folder, key)
            with draft.open("wb") as file:
                file.write(bytes(directory.root) + b"\0")
                _pack(directory, [name for name in contents(directory) if name not in before], file)
                file.flush()
                os.fsync(file.fileno())  # tar can take one that a power cut shortened for whole
            draft.replace(self._folder / key)
        self._evict()

    def _evict(self) -> None:
        """The oldest go first. One that is being unpacked is open, and so outlasts its name."""
        kept, oldest = 0, time.time() - MAX_AGE_DAYS * 86_400
        with suppress(FileNotFoundError):  # another Ticket is at it
            results = {path: path.stat() for path in self._folder.iterdir()}
            for path, about in sorted(results.items(), key=lambda item: -item[1].st_mtime):
                kept += about.st_size
                if kept > MAX_KEPT_BYTES or about.st_mtime < oldest:
                    path.unlink()


def contents(directory: TicketDirectory) -> Iterator[str]:
    """The agent's files and folders, from the directory's root. It follows no link, and skips clones' own data."""
    for top in (directory.work, directory.home):
        for parent, folders, files in os.walk(top):
            inside = os.path.relpath(parent, directory.root)
            folders[:] = [it for it in folders if f"{inside}/{it}" not in (*_LEFT_OUT, "work/.git")]
            yield from (f"{inside}/{name}" for name in (*folders, *files))


def _pack(directory: TicketDirectory, names: Sequence[str], file: BinaryIO) -> None:
    with tarfile.open(fileobj=file, mode="w", format=tarfile.PAX_FORMAT) as archive:

        def entry(member: tarfile.TarInfo) -> tarfile.TarInfo:
            if file.tell() + member.size > MAX_RESULT_BYTES:
                raise TooLarge
            directory.check_claim()  # a stop does not wait for the rest
            member.mtime = int(member.mtime)
            if member.issym():  # in a pax record, where no checksum keeps `_relocated` from changing it
                member.pax_headers, member.linkname = {"linkpath": member.linkname}, "-"
            return member

        for name in names:
            archive.add(directory.root / name, name, recursive=False, filter=entry)


def _relocated(archive: BinaryIO, root: bytes) -> Iterator[bytes]:
    """A virtual environment's scripts and links hold the path that they were made at: another Ticket's."""
    made_at, held = archive.read(len(root) + 1)[:-1], b""
    while chunk := archive.read(CHUNK_BYTES):
        data = (held + chunk).replace(made_at, root)
        held = data[-len(root) :]  # a path may straddle two chunks
        yield data[: -len(root)]
    yield held
