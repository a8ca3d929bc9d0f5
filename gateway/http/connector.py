"""The `http` kind. The API is its read side, and callers collect their answers from the ledger."""

import sys

from gateway.channel import PlainChannel
from gateway.connector import Connector
from schemas.address import Address
from schemas.ids import scoped
from schemas.ports import Channel
from schemas.settings.http import HttpSourceSettings
from schemas.write import Part


class LedgerChannel(PlainChannel):
    """It posts nothing: the ledger already has the whole write."""

    max_chars = sys.maxsize

    async def send(self, part: Part) -> str:
        return part.key


_CHANNEL = LedgerChannel()


class HttpConnector(Connector[HttpSourceSettings]):
    settings_type = HttpSourceSettings

    def channel(self) -> Channel:
        return _CHANNEL

    async def address(self, channel: str, occasion: str) -> Address:
        return Address(thread=scoped(self.account.source, channel), channel=channel)
