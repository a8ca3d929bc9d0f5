"""Which Thread and Ticket one of our own messages belongs to."""

from dataclasses import dataclass

import discord
from sqlmodel import Session

from gateway.discord.components import StopButton, first_button, parse_button
from gateway.discord.location import Location
from gateway.discord.markup import MAX_MESSAGE_CHARS
from gateway.discord.tables import without_tables
from schemas.address import Address
from schemas.ids import ThreadKey
from store import ledger, tickets
from store.tables import WriteRow
from workflows.rules.splitting import split


@dataclass(frozen=True)
class OwnPost:
    thread: ThreadKey
    ticket_id: str | None
    write_id: str | None = None  # a status has none


def own_post(
    session: Session, at: Location, message_id: int, message: discord.Message | None
) -> OwnPost | None:
    """`message` is None once it has been deleted."""
    post = ledger.find_post(session, at.source, str(message_id))
    if post is None and message:
        if isinstance(button := parse_button(first_button(message) or ""), StopButton):
            return _status(session, at, button.ticket_id)
        # The ledger learns a post's id only after Discord has shown it, and after a crash much later.
        post = next(
            (row for row, write in ledger.unconfirmed(session, at.key) if _is_of(message, write)), None
        )
    return OwnPost(post.thread, post.ticket_id, post.write_id) if post else None


def _status(session: Session, at: Location, ticket_id: str) -> OwnPost | None:
    if (ticket := tickets.get(session, ticket_id)) is None:
        return None
    if at.is_thread:
        return OwnPost(at.key, ticket_id)
    asked_at = ticket.request.reply_to
    return OwnPost(asked_at.thread, ticket_id) if asked_at.destination == at.key else None


def _is_of(message: discord.Message, write: WriteRow) -> bool:
    request = Address.model_validate_json(write.address).message
    if message.reference and str(message.reference.message_id) != request:
        return False
    # Discord trims text. A very long one goes as a file, under other words.
    parts = [part.split() for part in split(without_tables(write.text), MAX_MESSAGE_CHARS) or [""]]
    return message.content.split() in parts or [it.size for it in message.attachments] == [
        len(write.text.encode())
    ]
