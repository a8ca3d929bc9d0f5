"""Tickets and bindings for the API and the command line."""

from sqlmodel import Session, col, select

from schemas.conversation import ThreadTitle
from schemas.listing import ListedBinding, ListedTicket
from schemas.ticket import OPEN_PHASES, Ticket
from store import assignments, threads, titles
from store.tables import TicketRow


def tickets(session: Session, limit: int, *, only_open: bool = False, offset: int = 0) -> list[ListedTicket]:
    """Newest first."""
    query = select(TicketRow).order_by(col(TicketRow.created_at).desc()).limit(limit).offset(offset)
    if only_open:
        query = query.where(col(TicketRow.phase).in_(OPEN_PHASES))
    queued = assignments.queued(session)
    found = [(Ticket.model_validate_json(row.body), row.number) for row in session.exec(query)]
    where = titles.of_tickets(session, (ticket for ticket, _ in found))
    return [_listed(ticket, number, queued, where.get(ticket.id)) for ticket, number in found]


def bindings(session: Session) -> list[ListedBinding]:
    found = threads.bindings(session)
    where = titles.of_threads(session, (binding.thread for binding in found))
    return [ListedBinding(**dict(binding), where=where.get(binding.thread)) for binding in found]


def _listed(ticket: Ticket, number: int, queued: set[str], where: ThreadTitle | None) -> ListedTicket:
    return ListedTicket(
        **(dict(ticket.card) | {"number": number}),
        state=ticket.state,
        mandate=ticket.mandate,
        mandate_standing=ticket.mandate_standing,
        attention=ticket.attention,
        assignments=ticket.assignments,
        queued=ticket.phase == "working" and ticket.id in queued,
        failed=ticket.failed,
        created_at=ticket.created_at,
        changed_at=ticket.changed_at,
        where=where,
    )
