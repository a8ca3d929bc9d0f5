"""Tickets' snapshots. Only a Ticket writes its row."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import Session, col, delete, func, select, update

from schemas.ids import ticket_id_in
from schemas.ticket import OPEN_PHASES, Ticket, TicketCard
from store.db import dump, hold
from store.tables import PlaceRow, TicketRow

MIN_PREFIX_CHARS = 4
MAX_MATCHES = 20

_SAVED = select(TicketRow.phase, TicketRow.revision).where(TicketRow.id == bindparam("key"))
_CHANGE = update(TicketRow).where(col(TicketRow.id) == bindparam("key"))


def save(session: Session, ticket: Ticket, closed: bool) -> None:
    """Twice a turn, so it uses statements that are built once."""
    hold(session, "ticket", ticket.id)
    if ticket.phase == "discarded":
        session.exec(delete(TicketRow).where(col(TicketRow.id) == ticket.id))
        return
    saved = session.connection().execute(_SAVED, {"key": ticket.id}).first()
    values: dict[str, Any] = {
        "revision": ticket.revision,
        "label": ticket.label,
        "agent": ticket.agent.id,
        "phase": ticket.phase,
        "attention": ticket.is_asking,
        "failed": ticket.failed,
        "closed": closed,
        "changed_at": ticket.changed_at,
        "body": dump(ticket),
    }
    if saved is None:
        _add(session, ticket, values)
    # An attempt that timed out may arrive late. A stop outranks any revision, since a wind-up counts on from a
    # snapshot that may not be the last.
    elif (saved.phase == "stopped", saved.revision) <= (ticket.phase == "stopped", ticket.revision):
        session.connection().execute(_CHANGE, {"key": ticket.id, **values})


def _add(session: Session, ticket: Ticket, values: dict[str, Any]) -> None:
    place = ticket.request.place
    last = select(func.max(TicketRow.number)).where(TicketRow.place == place)
    hold(session, "numbers", place)
    kept, pruned = session.exec(last).one() or 0, session.get(PlaceRow, place)
    session.add(
        TicketRow(
            id=ticket.id,
            place=place,
            number=max(kept, pruned.number if pruned else 0) + 1,
            sender=ticket.mandate.sender_key,
            parent_id=ticket.request.parent.ticket_id if ticket.request.parent else None,
            created_at=ticket.created_at,
            **values,
        )
    )


def get(session: Session, ticket_id: str) -> Ticket | None:
    row = session.get(TicketRow, ticket_id)
    return Ticket.model_validate_json(row.body) if row else None


def newer_than(session: Session, ticket_id: str, revision: int) -> Ticket | None:
    query = select(TicketRow.body).where(TicketRow.id == ticket_id, TicketRow.revision > revision)
    body = session.exec(query).first()
    return Ticket.model_validate_json(body) if body else None


def revivable(session: Session, ticket_id: str) -> bool:
    """Only a Ticket that saved itself just before it closed can be started again."""
    return bool(session.exec(select(TicketRow.closed).where(TicketRow.id == ticket_id)).first())


def unclosed(session: Session, after: str, limit: int) -> dict[str, int]:
    """The revisions of those that should have a running workflow, by id and in that order."""
    query = select(TicketRow.id, TicketRow.revision).where(
        col(TicketRow.closed).is_(False), TicketRow.id > after
    )
    return dict(session.exec(query.order_by(col(TicketRow.id)).limit(limit)).all())


def latest(session: Session, limit: int, *, only_open: bool = False) -> list[Ticket]:
    """Newest first."""
    query = select(TicketRow.body).order_by(col(TicketRow.created_at).desc()).limit(limit)
    if only_open:
        query = query.where(col(TicketRow.phase).in_(OPEN_PHASES))
    return [Ticket.model_validate_json(body) for body in session.exec(query)]


def cards_in(session: Session, place: str, limit: int = MAX_MATCHES) -> list[TicketCard]:
    """A place's Tickets: the open ones first, then the newest."""
    here = (
        select(TicketRow).where(TicketRow.place == place).order_by(col(TicketRow.number).desc()).limit(limit)
    )
    rows = {row.id: row for row in session.exec(here.where(col(TicketRow.phase).in_(OPEN_PHASES)))}
    rows |= {row.id: row for row in session.exec(here)}
    return _cards(list(rows.values())[:limit])


def cards_named(session: Session, target: str, place: str | None = None) -> list[TicketCard]:
    """Every Ticket that a target could mean: by id or its prefix, session key, label or number here."""
    if (whole := ticket_id_in(target)) and (row := session.get(TicketRow, whole)):
        return _cards([row])  # a stop must not wait for a scan
    wanted = func.lower(TicketRow.label) == func.lower(target)
    if len(target) >= MIN_PREFIX_CHARS:
        wanted |= col(TicketRow.id).startswith(target.lower(), autoescape=True)
    if (number := target.removeprefix("#")).isascii() and number.isdigit() and len(number) < 10:
        wanted |= (col(TicketRow.place) == place) & (col(TicketRow.number) == int(number))
    query = select(TicketRow).where(wanted).order_by(col(TicketRow.created_at).desc()).limit(MAX_MATCHES)
    return _cards(session.exec(query))


def _cards(rows: Iterable[TicketRow]) -> list[TicketCard]:
    return [
        Ticket.model_validate_json(row.body).card.model_copy(update={"number": row.number}) for row in rows
    ]
