"""The `http` kind. The API is its read side, and callers collect their answers from the ledger."""

import asyncio
import sys
from pathlib import Path

from gateway.channel import PlainChannel
from gateway.connector import Connector
from schemas.address import Address
from schemas.ids import scoped
from schemas.ports import Channel
from schemas.settings.http import HttpSourceSettings
from schemas.trigger import Attachment, Trigger
from schemas.write import Part
from store import blobs
from store.db import Store


class LedgerChannel(PlainChannel):
    """It posts nothing: the ledger already has the whole write."""

    max_chars = sys.maxsize

    def __init__(self, store: Store) -> None:
        self._store = store

    async def send(self, part: Part) -> str:
        return part.key

    async def download(self, attachment: Attachment, to: Path) -> None:
        """The panel has put it in the store."""
        await asyncio.to_thread(to.write_bytes, await self._store.read(blobs.get, attachment.ref["blob"]))


class HttpConnector(Connector[HttpSourceSettings]):
    settings_type = HttpSourceSettings

    def channel(self) -> Channel:
        return LedgerChannel(self.account.store)

    async def is_open(self, trigger: Trigger) -> bool:
        return True

    async def address(self, channel: str, occasion: str) -> Address:
        return Address(thread=scoped(self.account.source, channel), channel=channel)
