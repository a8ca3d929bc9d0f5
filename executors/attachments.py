"""Brings the files that people attach into the Ticket's directory."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from executors.directory import move_into
from executors.turn_setup import TurnSetup
from schemas.ids import digest
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.trigger import MAX_ATTACHED_BYTES, MAX_ATTACHMENT_BYTES, Attachment
from schemas.turn import TurnInput

FOLDER = ".attachments"
MAX_NAME_CHARS = 60
OUTAGE_SECONDS = 30  # agents give up on a tool, which may be fetching, after a minute
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.25, 4


@dataclass(frozen=True)
class Fetched:
    input_id: str
    name: str  # safe in a path and in a prompt
    path: Path | None = None
    problem: str | None = None


async def fetch_attachments(setup: TurnSetup, inputs: Iterable[TurnInput]) -> list[Fetched]:
    fetched, patience = [], _Patience()
    for item in inputs:
        total = _Total()
        fetched += [
            await _fetch(setup, item.id, str(n), each, total, patience)
            for n, each in enumerate(item.attachments)
        ]
    return fetched


async def fetch_one(setup: TurnSetup, message_id: str, which: str, attachment: Attachment) -> Fetched:
    return await _fetch(setup, message_id, which, attachment, _Total(), _Patience())


class _Patience:
    """With a service that is away. A turn's files share it, or each would wait as long again."""

    def __init__(self) -> None:
        self._until: float | None = None

    async def repeating(self, download: Callable[[], Awaitable[None]]) -> None:
        doubling = FIRST_PAUSE_SECONDS
        while True:
            try:
                return await download()
            except ChannelUnavailable as error:
                self._until = self._until or time.monotonic() + OUTAGE_SECONDS
                left = self._until - time.monotonic()
                if left < (error.retry_after_seconds or 0):
                    raise
                await asyncio.sleep(error.retry_after_seconds or min(doubling, left))
                doubling = min(2 * doubling, MAX_PAUSE_SECONDS)


class _Total:
    """Of one message's files. Some services give no size, so what arrives is what counts."""

    def __init__(self) -> None:
        self.bytes = 0

    def require_room(self, size: int) -> None:
        if self.bytes + size > MAX_ATTACHED_BYTES:
            raise ChannelRefused(
                f"the message's files come to more than {MAX_ATTACHED_BYTES >> 20} MiB; ask for it in another message"
            )

    def add(self, path: Path) -> None:
        self.bytes += path.stat().st_size
        if self.bytes > MAX_ATTACHED_BYTES:
            path.unlink()
        self.require_room(0)


async def _fetch(
    setup: TurnSetup, input_id: str, which: str, attachment: Attachment, total: _Total, patience: _Patience
) -> Fetched:
    name = re.sub(r"[^\w.-]+", "_", attachment.name)[-MAX_NAME_CHARS:]
    if (attachment.size or 0) > MAX_ATTACHMENT_BYTES:
        return Fetched(
            input_id, name, problem=f"it is larger than {MAX_ATTACHMENT_BYTES >> 20} MiB; ask for a link"
        )
    directory = setup.directory
    relative = f"{FOLDER}/{digest(input_id, which, length=6)}-{name}"
    path = directory.work / relative
    try:
        total.require_room(attachment.size or 0)
        if not path.exists():  # a turn that was cut off may have fetched it
            # Keeps a checkout clean, and attachments out of the agent's commits.
            directory.download.write_text("*\n")
            move_into(directory.work, f"{FOLDER}/.gitignore", directory.download)
            await patience.repeating(partial(setup.host.download, input_id, attachment, directory.download))
            total.add(directory.download)
            move_into(directory.work, relative, directory.download)
        else:
            total.bytes += path.stat().st_size
    except (ChannelRefused, ChannelUnavailable, OSError) as error:
        return Fetched(input_id, name, problem=str(error))
    return Fetched(input_id, name, path)
