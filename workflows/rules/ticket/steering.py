"""Messages that come during a turn: which may join it, and the sign that each is given.

One that the agent has been given stays among the waiting Inputs until the turn's result names it. So if the
turn has no result, it starts the next, whose prompt leaves out what the agent's session already holds.
"""

from collections.abc import Sequence

from schemas.address import Address
from schemas.ticket import Input, Ticket
from schemas.versions import SECOND_RULES
from schemas.write import Sign, Write
from workflows.rules import responses, sight
from workflows.rules.ticket import permissions
from workflows.rules.ticket.core import TicketCore

MAX_SIGNS = 20  # that show a wait, at once


def key_of(item: Input) -> str:
    """An edit takes the place of a waiting message, and has still to be given."""
    return item.trigger.id if item.trigger else item.id


def waiting(ticket: Ticket) -> list[Input]:
    return [
        item for item in ticket.inputs if item.wakes and item.by_person and key_of(item) not in ticket.steered
    ]


def given(ticket: Ticket) -> list[Input]:
    """Those that have joined the running turn."""
    return [item for item in ticket.inputs if key_of(item) in ticket.steered]


def steers(ticket: Ticket) -> list[Input]:
    """A choice of model or agent needs a new turn. So does a message with other readers: a turn has one answer."""
    if ticket.phase != "working" or not ticket.agent.reads_context or permissions.holds_turn(ticket):
        return []
    asked = [it.trigger for it in ticket.running if it.trigger and it.by_person and it.wakes]
    return [
        item
        for item in waiting(ticket)
        if item.authority and item.trigger and not item.trigger.options
        if all(sight.may_share_answer(item.trigger, it, ticket.binding) for it in asked or [ticket.request])
    ]


def on_steered(t: TicketCore, keys: Sequence[str]) -> None:
    ticket = t.ticket
    ticket.steered = [key for key in map(key_of, ticket.inputs) if key in keys or key in ticket.steered]


def join_turn(t: TicketCore, keys: Sequence[str]) -> None:
    """The turn has finished with these in hand, so its answer is theirs too."""
    ticket = t.ticket
    ticket.running += [item for item in ticket.inputs if key_of(item) in keys]
    ticket.inputs = [item for item in ticket.inputs if key_of(item) not in keys]
    ticket.steered = []
    _end_waits(t)


def plan(t: TicketCore) -> None:
    ticket = t.ticket
    if t.run.rules_version < SECOND_RULES:
        return
    _end_waits(t)
    for item in waiting(ticket) if ticket.phase == "working" else ():
        assert item.trigger is not None
        if item.trigger.reply_to.message and item.id not in ticket.signs and len(ticket.signs) < MAX_SIGNS:
            ticket.signs[item.id] = item.trigger.reply_to
            _sign(t, item.trigger.reply_to, "waiting")


def _end_waits(t: TicketCore) -> None:
    ticket = t.ticket
    still = {item.id for item in waiting(ticket)}
    taken = {item.id for item in (*ticket.running, *ticket.inputs) if item.wakes}
    for input_id in [it for it in ticket.signs if it not in still]:
        _sign(t, ticket.signs.pop(input_id), "taken" if input_id in taken else "dropped")


def _sign(t: TicketCore, address: Address, sign: Sign) -> None:
    t.changed()
    write_id = responses.write_id(t.ticket.id, t.ticket.revision, sign)
    t.write(Write(id=write_id, kind="receipt", address=address, sign=sign))
