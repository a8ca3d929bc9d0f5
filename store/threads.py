"""Threads' saved memory, and the index of their Subscriptions and bindings. Only a Thread writes its rows."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select

from schemas.binding import Binding
from schemas.ids import SourceId, ThreadKey, source_of
from schemas.thread import ThreadMemory
from schemas.ticket import OPEN_PHASES
from store.db import dump, hold
from store.tables import BindingRow, SubscriptionRow, ThreadRow, TicketRow


def save(session: Session, thread: ThreadKey, memory: ThreadMemory) -> None:
    hold(session, "thread", thread)
    if load(session, thread).revision > memory.revision:
        return  # an attempt that timed out has arrived late
    session.merge(ThreadRow(key=thread, body=dump(memory)))
    session.exec(delete(SubscriptionRow).where(col(SubscriptionRow.thread) == thread))
    session.exec(delete(BindingRow).where(col(BindingRow.thread) == thread))
    source = source_of(thread)
    for item in memory.subscriptions:
        session.add(SubscriptionRow(thread=thread, ticket_id=item.ticket.id, source=source, kind=item.kind))
    if binding := memory.binding:
        session.add(
            BindingRow(
                thread=thread,
                source=source,
                ticket_id=binding.ticket_id,
                expires_at=binding.expires_at,
                body=dump(binding),
            )
        )


def load(session: Session, thread: ThreadKey) -> ThreadMemory:
    row = session.get(ThreadRow, thread)
    return ThreadMemory.model_validate_json(row.body) if row else ThreadMemory()


def subscribed(session: Session, threads: Sequence[ThreadKey]) -> set[ThreadKey]:
    """Those of these Threads that have a Subscription."""
    return set(session.exec(select(SubscriptionRow.thread).where(col(SubscriptionRow.thread).in_(threads))))


def of_open_tickets(session: Session, source: SourceId) -> dict[ThreadKey, datetime]:
    """The Threads to which an open Ticket is subscribed, and when the oldest such Ticket began."""
    query = select(SubscriptionRow.thread, TicketRow.created_at).where(
        SubscriptionRow.source == source,
        SubscriptionRow.ticket_id == TicketRow.id,
        col(TicketRow.phase).in_(OPEN_PHASES),
    )
    return dict(session.exec(query.order_by(col(TicketRow.created_at).desc())).all())


def threads_of(session: Session, ticket_id: str) -> list[ThreadKey]:
    return list(session.exec(select(SubscriptionRow.thread).where(SubscriptionRow.ticket_id == ticket_id)))


def binding_of(session: Session, thread: ThreadKey) -> Binding | None:
    row = session.get(BindingRow, thread)
    return Binding.model_validate_json(row.body) if row else None


def bindings(session: Session, source: SourceId | None = None) -> list[Binding]:
    query = select(BindingRow.body).order_by(col(BindingRow.thread))
    if source:
        query = query.where(BindingRow.source == source)
    return [Binding.model_validate_json(body) for body in session.exec(query)]
