"""The Tickets that may be listed, suggested or guessed at from one place."""

from collections.abc import Iterable

from sqlmodel import Session, col, select

from schemas.ticket import TicketCard
from store import tickets
from store.tables import SubscriptionRow
from workflows.rules.commands import match_target
from workflows.rules.sight import Viewpoint, sees_ticket

LOOK_AT = 100  # so that private work does not crowd the rest out of a list


def sees(session: Session, view: Viewpoint, ticket_id: str) -> bool:
    """A child's work is as open as its parent's."""
    ticket = tickets.get(session, ticket_id)
    if ticket is None or sees_ticket(view, ticket):
        return True  # with no snapshot yet, only its own Thread knows of it
    parent = ticket.request.parent
    return bool(parent and tickets.get(session, parent.ticket_id) and sees(session, view, parent.ticket_id))


def unseen(session: Session, view: Viewpoint, cards: Iterable[TicketCard]) -> tuple[str, ...]:
    """Among these, and those that listen to the Thread."""
    listening = session.exec(
        select(col(SubscriptionRow.ticket_id)).where(SubscriptionRow.thread == view.home)
    )
    ids = dict.fromkeys([*(card.id for card in cards), *listening])
    return tuple(ticket_id for ticket_id in ids if not sees(session, view, ticket_id))


def _is_listed(session: Session, view: Viewpoint, card: TicketCard) -> bool:
    return card.sender == view.sender or sees(session, view, card.id)


def cards_here(session: Session, view: Viewpoint) -> list[TicketCard]:
    """With the asker's own private work, which a stop must find."""
    cards = tickets.cards_in(session, view.place, LOOK_AT)
    return [card for card in cards if _is_listed(session, view, card)][: tickets.MAX_MATCHES]


def cards_named(session: Session, view: Viewpoint, target: str) -> list[TicketCard]:
    """Other work is found only by a name that fits it alone, and never by its number, which anyone can guess."""
    cards = tickets.cards_named(session, target, view.place)
    if listed := [card for card in cards if _is_listed(session, view, card)]:
        return listed
    unnumbered = [card.model_copy(update={"number": None}) for card in cards]
    found = match_target(target, unnumbered, view.place)
    return found if len(found) == 1 else []


def without_unseen_labels(session: Session, view: Viewpoint, cards: Iterable[TicketCard]) -> list[TicketCard]:
    return [card if sees(session, view, card.id) else card.unlabelled() for card in cards]


def suggestions(session: Session, view: Viewpoint) -> list[TicketCard]:
    return without_unseen_labels(session, view, cards_here(session, view))
