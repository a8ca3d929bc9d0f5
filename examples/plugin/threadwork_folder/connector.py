"""The `folder` kind: a file moved into `in/` is a request from its owner, and answers appear in `out/`."""

import asyncio
import sys
from datetime import UTC, datetime
from pathlib import Path

from gateway.channel import PlainChannel
from gateway.connector import Connector
from schemas.address import Address
from schemas.ids import SourceId, scoped
from schemas.mandate import Actor
from schemas.ports import Channel, Health, Inbox, Source, SourceFailure
from schemas.settings.accounts import AccountSettings
from schemas.settings.base import Seconds
from schemas.trigger import Trigger
from schemas.write import Part


class FolderSettings(AccountSettings):
    """`channels.folder`. It inherits `allowFrom`, here of numeric user ids, `accounts` and the rest."""

    path: Path  # a relative one starts at the config's folder
    poll_seconds: Seconds = 1


class FolderSource:
    def __init__(self, source: SourceId, settings: FolderSettings) -> None:
        self._source, self._settings = source, settings

    async def run(self, inbox: Inbox, health: Health) -> None:
        folder = self._settings.path / "in"
        if not folder.is_dir():
            raise SourceFailure(f"{folder} is missing; make it, and restart the gateway.")
        while True:
            for file in sorted(folder.glob("*.txt")):
                await inbox.submit([self._trigger(file)])
                file.unlink()  # only now: after a crash it is read again, and its id makes that harmless
            health.up()
            await asyncio.sleep(self._settings.poll_seconds)

    def _trigger(self, file: Path) -> Trigger:
        stat, thread = file.stat(), scoped(self._source, file.stem)
        return Trigger(
            id=scoped(self._source, f"{file.stem}@{stat.st_mtime_ns}"),
            threads=(thread,),
            places=(file.stem,),
            actor=Actor(id=str(stat.st_uid), name=f"user {stat.st_uid}"),
            text=file.read_text(encoding="utf-8", errors="replace"),
            at=datetime.fromtimestamp(stat.st_mtime, UTC),
            via="file",
            reply_to=Address(thread=thread, channel=file.stem),
            addressed=True,
        )


class FolderChannel(PlainChannel):
    max_chars = sys.maxsize

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def send(self, part: Part) -> str:
        """The key is the same on every retry, so a repeat writes the same file."""
        self._folder.mkdir(exist_ok=True)
        (self._folder / f"{part.address.channel}.{part.key}.txt").write_text(part.text, encoding="utf-8")
        return part.key


class FolderConnector(Connector[FolderSettings]):
    settings_type = FolderSettings

    def source(self) -> Source:
        return FolderSource(self.account.source, self.account.settings)

    def channel(self) -> Channel:
        return FolderChannel(self.account.settings.path / "out")
