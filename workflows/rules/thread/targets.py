"""Which Ticket a command means, and whether its sender may give it orders."""

from collections.abc import Sequence

from schemas.phrase import Phrase, say
from schemas.settings.root import Settings
from schemas.signals import Order
from schemas.thread import Admitted
from schemas.ticket import TicketCard
from schemas.trigger import Command
from workflows.rules.commands import match_target
from workflows.rules.thread.core import ThreadCore, has_authority, is_dead, newer


class Refused(Exception):
    def __init__(self, phrase: Phrase, lines: Sequence[Phrase] = ()) -> None:
        self.phrase, self.lines = phrase, lines


class NeedsStore(Exception):
    """A stop was admitted without the store, and its target is not known here."""


def not_listed(item: Admitted) -> Phrase:
    return say("command_not_listed", key=Settings.key_of(item.trigger.source), id=item.trigger.actor.id)


def order_of(item: Admitted, **fields: object) -> Order:
    standing = {"policy_version": item.standing.policy_version, "barred_repos": item.standing.barred_repos}
    return Order.model_validate({"trigger": item.trigger, **standing, **fields})


def send_order(t: ThreadCore, item: Admitted, card: TicketCard, **fields: object) -> None:
    order = order_of(item, **fields)
    t.dispose(item, "command", say("command_sent", name=order.name, ticket=card.id), ticket_id=card.id)
    t.to_ticket(card.id, order, urgent=order.name == "interrupt")


def known(t: ThreadCore, item: Admitted) -> list[TicketCard]:
    cards = {subscription.ticket.id: subscription.ticket for subscription in reversed(t.memory.subscriptions)}
    for card in item.admission.cards:
        cards[card.id] = newer(cards[card.id], card) if card.id in cards else card
    return list(cards.values())


def _shown(item: Admitted, card: TicketCard) -> TicketCard:
    return card.unlabelled() if card.id in item.admission.unseen else card


def lines_of(item: Admitted, cards: Sequence[TicketCard]) -> list[Phrase]:
    """Work that cannot be seen from here is listed only for its own sender, and without its label."""
    listed = (c for c in cards if c.id not in item.admission.unseen or c.sender == item.trigger.sender)
    return [_line_of(_shown(item, card), item.trigger.place) for card in listed]


def _line_of(card: TicketCard, place: str) -> Phrase:
    # Not "3.", which Markdown takes for a list and numbers afresh.
    number = f"[{card.number}]" if card.number and card.place == place else "-"
    thread = card.bound_thread if card.bound_thread and not is_dead(card) else None
    key = "agents_line_bound" if thread else "agents_line"
    return say(
        key,
        number=number,
        label=card.label,
        agent=card.agent,
        phase=card.phase,
        ticket=card.id,
        thread=thread or "",
    )


def only_one(item: Admitted, cards: Sequence[TicketCard], none: Phrase) -> TicketCard:
    if not cards:
        raise Refused(none)
    if len(cards) > 1:
        raise Refused(say("which_ticket"), lines_of(item, cards))
    return cards[0]


def named(t: ThreadCore, item: Admitted, target: str) -> TicketCard:
    found = match_target(target, known(t, item), item.trigger.place)
    if item.admission.offline and len(found) != 1:
        raise NeedsStore
    return only_one(item, found, say("no_such_ticket", target=target))


def implied(t: ThreadCore, item: Admitted) -> list[TicketCard]:
    """With no target: the one replied to, the bound one, the open ones, or else the latest."""
    owners = [s.ticket for s in t.memory.subscriptions if s.kind != "followed"]
    for ticket_id in (item.trigger.replies_to_ticket, t.memory.binding and t.memory.binding.ticket_id):
        if found := [card for card in owners if card.id == ticket_id]:
            return found
    # A Ticket that a message is on its way to revive is as good as open.
    waking = {ticket_id for routing in t.run.routing for ticket_id in routing.tickets}
    waking |= {arrival.trigger.replies_to_ticket or "" for arrival in t.run.inbox}
    return [card for card in owners if card.open or card.id in waking] or owners[-1:]


def target_of(t: ThreadCore, item: Admitted, command: Command) -> TicketCard:
    if command.target:
        card = named(t, item, command.target)
    else:
        card = only_one(item, implied(t, item), say("target_needed", name=command.name))
    require_authority(item, card)
    if is_dead(card):
        raise Refused(say("is_stopped", label=_shown(item, card).label))
    return card


def require_authority(item: Admitted, card: TicketCard) -> None:
    if not has_authority(item, card):
        raise Refused(
            say("gate_agent_not_allowed", agent=card.agent) if item.standing.listed else not_listed(item)
        )
