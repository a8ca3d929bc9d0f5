"""Each Thread's name, channel name and link, as a turn last read them."""

from collections.abc import Iterable
from datetime import datetime

from sqlmodel import Session

from schemas.base import Value, utcnow
from schemas.conversation import ThreadTitle
from schemas.ids import ThreadKey, own_id_of, source_of
from schemas.ticket import Ticket
from store import positions
from store.db import dump


class _Kept(Value):
    title: ThreadTitle
    read_at: datetime


def save(session: Session, thread: ThreadKey, title: ThreadTitle) -> None:
    positions.set_note(session, *_note(thread), dump(_Kept(title=title, read_at=utcnow())))


def of_threads(
    session: Session, threads: Iterable[ThreadKey], since: datetime | None = None
) -> dict[ThreadKey, ThreadTitle]:
    """Those that are known or, with `since`, were read after it."""
    notes = {thread: positions.note(session, *_note(thread)) for thread in set(threads)}
    kept = {thread: _Kept.model_validate_json(note) for thread, note in notes.items() if note}
    return {thread: it.title for thread, it in kept.items() if since is None or it.read_at > since}


def of_tickets(session: Session, tickets: Iterable[Ticket]) -> dict[str, ThreadTitle]:
    """By Ticket: of its bound Thread, or else the one that it began in."""
    threads = {it.id: it.binding.thread if it.binding else it.request.home for it in tickets}
    known = of_threads(session, threads.values())
    return {ticket_id: known[thread] for ticket_id, thread in threads.items() if thread in known}


def forget(session: Session, threads: Iterable[ThreadKey]) -> None:
    for thread in of_threads(session, threads):
        positions.set_note(session, *_note(thread), None)


def _note(thread: ThreadKey) -> tuple[str, str]:
    return source_of(thread), f"thread-title:{own_id_of(thread)}"
