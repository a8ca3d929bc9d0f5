"""Makes a checkpoint of each of a Ticket's checkouts."""

import asyncio
import json
import logging
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from executors.checkpoints import reader
from executors.checkpoints.diffs import diff_of
from executors.checkpoints.reader import Facts, Request
from executors.confinement.choice import Sandboxes
from executors.directory import Checkout, TicketDirectory
from executors.errors import TurnFailed
from executors.repositories.clone import NOT_SAVED
from executors.repositories.git import Git, GitFailed
from executors.trees import Trees
from schemas.base import Value, headline, scrub
from schemas.checkpoint import (
    BUNDLE_REF,
    MAX_CHECKPOINT_BYTES,
    MAX_FILES,
    MAX_PATCH_BYTES,
    Checkpoint,
    KeepCheckpoint,
    Snapshot,
    Unsaved,
)
from schemas.ids import digest

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 120  # for one checkout
MAX_PROBLEM_CHARS = 300
MAX_PATH_CHARS = 200

_PROGRAM = Path(reader.__file__).resolve()


class _Memory(Value):
    """What one checkout's next checkpoint is compared with."""

    before: str | None = None  # the work as the next turn finds it; None: as it was checked out
    saved: dict[str, Any] | None = None  # the Facts that the store has
    start: str | None = None  # of the directory that this one was rebuilt from


class ReadOnlyDirectory(TicketDirectory):
    """A checkpoint changes nothing of the agent's, and follows a stop too, so it needs no claim."""

    def check_claim(self) -> None:
        return None


class Checkpoints:
    def __init__(self, trees: Trees, sandboxes: Sandboxes) -> None:
        self._trees, self._sandboxes = trees, sandboxes

    async def make(self, directory: TicketDirectory, keep: KeepCheckpoint) -> None:
        """Of those that have changed. No agent has run in a directory that is not prepared."""
        for checkout in directory.checkouts() if directory.prepared.exists() else ():
            if checkout.stage == "begun":
                continue
            memory = _recall(directory, checkout)
            try:
                with _scratch(directory, checkout) as scratch:
                    facts = await self._read(directory, checkout, memory, scratch, only_facts=False)
                    if facts._asdict() == memory.saved:
                        continue
                    made = await asyncio.to_thread(self._snapshot, checkout, memory, facts, scratch)
            except (GitFailed, TurnFailed, OSError) as failure:
                problem = headline(scrub(self._trees.mask(str(failure))), MAX_PROBLEM_CHARS)
                log.warning("checkpoint.failed ticket=%s: %s", directory.root.name, problem)
                await keep(Unsaved(checkout.folder, checkout.title, problem))
                _remember(directory, checkout, saved=None)
            else:
                await keep(made)
                _remember(directory, checkout, before=facts.shown, saved=facts._asdict())

    async def begin_here(
        self, directory: TicketDirectory, checkout: Checkout, start: str | None = None
    ) -> Facts | None:
        """What is in the checkout now will not count as the turn's. None: it could not be read."""
        if start:
            _remember(directory, checkout, start=start)
        try:
            with _scratch(directory, checkout) as scratch:
                memory = _recall(directory, checkout)
                facts = await self._read(directory, checkout, memory, scratch, only_facts=True)
        except GitFailed:
            return None  # the checkpoint at the end of the turn says why
        _remember(directory, checkout, before=facts.shown)
        return facts

    async def _read(
        self, directory: TicketDirectory, checkout: Checkout, memory: _Memory, scratch: Path, only_facts: bool
    ) -> Facts:
        tips = {checkout.base: checkout.start} if checkout.told is None else checkout.told
        request = Request(
            work=str(directory.work / checkout.folder),
            scratch=str(scratch),
            objects=str(scratch.parent / "objects"),
            mirror=str(checkout.mirror),
            ignore=str(directory.home / ".config/git/ignore"),
            branch=checkout.branch,
            base=tips.get(checkout.base, checkout.start),
            start=checkout.start,
            before=memory.before or checkout.start,
            since=(memory.start or checkout.start) if checkout.is_on_pull else None,
            lasting=[commit for name, commit in tips.items() if name != checkout.branch],
            pushed=list(filter(None, (checkout.start, checkout.pushed, tips.get(checkout.branch)))),
            saved=memory.saved,
            only_facts=only_facts,
            secrets=self._trees.mask.secrets,
            max_bytes=MAX_CHECKPOINT_BYTES,
            max_files=MAX_FILES,
            max_patch_bytes=MAX_PATCH_BYTES,
            bundle_ref=BUNDLE_REF,
            not_saved=NOT_SAVED,
        )
        sandbox = self._sandboxes.bare()
        sandbox = sandbox and replace(sandbox, lent=(checkout.mirror, _PROGRAM), given=(scratch.parent,))
        script = shlex.join(("exec", os.path.realpath(sys.executable), "-I", "-S", str(_PROGRAM)))
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                stdin = json.dumps(request._asdict()).encode()
                output = await Git(self._trees, directory).among_agents_files(sandbox, script, stdin)
        except TimeoutError:
            raise GitFailed(f"Reading it took more than {TIMEOUT_SECONDS} seconds.") from None
        return Facts(**json.loads(output))

    def _snapshot(self, checkout: Checkout, memory: _Memory, facts: Facts, scratch: Path) -> Snapshot:
        mask = self._trees.mask
        of_turn, of_ticket = (
            diff_of((scratch / f"{name}.list").read_bytes(), (scratch / f"{name}.patch").read_bytes(), mask)
            for name in ("turn", "ticket")
        )
        bundle = (scratch / "bundle").read_bytes() if (scratch / "bundle").exists() else b""
        checkpoint = Checkpoint(
            repo=checkout.name,
            title=checkout.title,
            url=checkout.url,
            folder=checkout.folder,
            branch=checkout.branch,
            base=checkout.base,
            pull=checkout.pull if checkout.is_on_pull else None,
            start=memory.start or checkout.start,
            pushed=checkout.pushed,
            head=facts.head,
            on=facts.on,
            work=facts.work,
            refs=facts.refs,
            unpushed=facts.unpushed,
            has_bundle=bool(bundle),
            left_out=tuple(headline(mask(path), MAX_PATH_CHARS) for path in facts.left_out),
            left_out_count=facts.left_out_count,
            with_secrets=tuple(headline(mask(path), MAX_PATH_CHARS) for path in facts.with_secrets),
            squashed=facts.squashed,
            changed=of_turn.tally,
        )
        return Snapshot(checkpoint, bundle, of_turn, of_ticket)


def _folder(directory: TicketDirectory, checkout: Checkout) -> Path:
    folder = directory.checkpoints / digest(checkout.folder)
    (folder / "objects").mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _scratch(directory: TicketDirectory, checkout: Checkout) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=_folder(directory, checkout)) as scratch:
        yield Path(scratch)


def _recall(directory: TicketDirectory, checkout: Checkout) -> _Memory:
    path = _folder(directory, checkout) / "memory"
    return _Memory.model_validate_json(path.read_bytes()) if path.exists() else _Memory()


def _remember(directory: TicketDirectory, checkout: Checkout, **changes: object) -> None:
    with _scratch(directory, checkout) as scratch:
        (scratch / "memory").write_text(
            _recall(directory, checkout).model_copy(update=changes).model_dump_json()
        )
        (scratch / "memory").replace(scratch.parent / "memory")
