"""A base for Channels whose service lacks some of the port."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from schemas.address import Address
from schemas.binding import BindingPlace, BindingTerms
from schemas.hooks import Subagent
from schemas.ids import ThreadKey
from schemas.ports import ChannelRefused
from schemas.trigger import Attachment
from schemas.write import Part, Sign, Status


class PlainChannel:
    """It can only post, and posting a part again is harmless."""

    max_chars = 2_000
    seconds_between_edits = 0.0  # of any two statuses, where the service limits the whole account

    def literal(self, text: str) -> str:
        return text

    def link(self, thread: ThreadKey) -> str:
        return thread

    async def send(self, part: Part) -> str:
        raise NotImplementedError

    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        return None

    async def receipt(self, address: Address) -> None:
        return None

    async def sign(self, address: Address, sign: Sign) -> None:
        """Show how a message stands that came during a turn. Repeating it changes nothing."""
        if sign != "dropped":
            await self.receipt(address)

    async def show_status(self, status: Status, message_id: str | None) -> str | None:
        return None

    async def find_status(self, address: Address, ticket_id: str) -> str | None:
        return None

    async def clear_status(self, address: Address, message_id: str) -> None:
        return None

    async def download(self, attachment: Attachment, to: Path) -> None:
        raise ChannelRefused("This Source has no attachments.")

    async def prepare_binding(self, subagent: Subagent, at: Address, terms: BindingTerms) -> BindingPlace:
        raise ChannelRefused("This Source has no threads to bind.")
