"""Which Thread and Ticket one of our own messages belongs to.

The ledger learns a post's id only after the service has shown it, and after a crash much later. A reply can
come sooner, so a post is also recognised by its key or by its words.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlmodel import Session

from schemas.address import Address
from schemas.ids import ThreadKey
from store import ledger
from store.tables import PostRow, WriteRow


@dataclass(frozen=True)
class OwnPost:
    thread: ThreadKey
    ticket_id: str | None
    write_id: str | None = None  # a status has none


def by_id(session: Session, at: Address, message_id: str) -> OwnPost | None:
    return _of(ledger.post_in(session, at.destination, message_id))


def by_key(session: Session, at: Address, key: str) -> OwnPost | None:
    """For a service that shows the key of the Part with its post."""
    row = session.get(PostRow, key)
    return _of(row) if row and row.lane == at.destination else None


def unconfirmed(session: Session, at: Address, is_of: Callable[[WriteRow], bool]) -> OwnPost | None:
    """The latest post there whose id is not known yet, of a write that `is_of` accepts."""
    return _of(
        next((row for row, write in ledger.unconfirmed(session, at.destination) if is_of(write)), None)
    )


def _of(row: PostRow | None) -> OwnPost | None:
    return OwnPost(row.thread, row.ticket_id, row.write_id) if row else None
