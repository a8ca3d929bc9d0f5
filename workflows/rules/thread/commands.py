"""Commands. The Thread checks the sender and finds the target; a Ticket carries out those that concern it."""

from collections.abc import Callable, Sequence

from schemas.calls import Arrival
from schemas.ids import ticket_id_in
from schemas.phrase import Phrase, say
from schemas.settings.root import Settings
from schemas.signals import BindingNews, Order
from schemas.thread import Admitted
from schemas.ticket import TicketCard
from schemas.trigger import Command, CommandName
from workflows.rules import responses
from workflows.rules.commands import URGENT, format_duration, match_target, parse_duration
from workflows.rules.story import moment
from workflows.rules.thread import bindings, evals, spawning
from workflows.rules.thread.core import ThreadCore, has_authority, is_dead, newer
from workflows.rules.thread.spawning import Grant


class Refused(Exception):
    def __init__(self, phrase: Phrase, lines: Sequence[Phrase] = ()) -> None:
        self.phrase, self.lines = phrase, lines


class NeedsStore(Exception):
    """A stop was admitted without the store, and its target is not known here."""


def run(t: ThreadCore, item: Admitted, command: Command) -> None:
    if item.trigger.parent:
        _agent_spawn(t, item, command)
    elif not item.standing.listed and command.name not in URGENT:
        t.filter(item, _not_listed(item))
    else:
        try:
            if command.problem:
                raise Refused(command.problem)
            _HANDLERS[command.name](t, item, command)
        except Refused as refused:
            t.dispose(item, "command", refused.phrase)
            if item.standing.listed or item.trigger.held_until:
                t.write(responses.notice(item.trigger, refused.phrase, "refused", refused.lines))


def _not_listed(item: Admitted) -> Phrase:
    return say("command_not_listed", key=Settings.key_of(item.trigger.source), id=item.trigger.actor.id)


def _respond(t: ThreadCore, item: Admitted, phrase: Phrase, lines: Sequence[Phrase] = ()) -> None:
    assert item.trigger.command is not None
    t.dispose(item, "command", say("command_done", name=item.trigger.command.name.replace("_", " ")))
    t.write(responses.notice(item.trigger, phrase, "ok", lines))


def _order(t: ThreadCore, item: Admitted, card: TicketCard, **fields: object) -> None:
    order = Order.model_validate(
        {"trigger": item.trigger, "policy_version": item.standing.policy_version, **fields}
    )
    t.dispose(item, "command", say("command_sent", name=order.name, ticket=card.id), ticket_id=card.id)
    t.to_ticket(card.id, order, urgent=order.name == "interrupt")


# Targets.


def _known(t: ThreadCore, item: Admitted) -> list[TicketCard]:
    cards = {subscription.ticket.id: subscription.ticket for subscription in reversed(t.memory.subscriptions)}
    for card in item.admission.cards:
        cards[card.id] = newer(cards[card.id], card) if card.id in cards else card
    return list(cards.values())


def _line(card: TicketCard, place: str) -> Phrase:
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


def _one(item: Admitted, cards: Sequence[TicketCard], none: Phrase) -> TicketCard:
    if not cards:
        raise Refused(none)
    if len(cards) > 1:
        raise Refused(say("which_ticket"), [_line(card, item.trigger.place) for card in cards])
    return cards[0]


def _named(t: ThreadCore, item: Admitted, target: str) -> TicketCard:
    found = match_target(target, _known(t, item), item.trigger.place)
    if item.admission.offline and len(found) != 1:
        raise NeedsStore
    return _one(item, found, say("no_such_ticket", target=target))


def _implied(t: ThreadCore, item: Admitted) -> list[TicketCard]:
    """With no target: the one replied to, the bound one, the open ones, or else the latest."""
    owners = [s.ticket for s in t.memory.subscriptions if s.kind != "followed"]
    for ticket_id in (item.trigger.replies_to_ticket, t.memory.binding and t.memory.binding.ticket_id):
        if found := [card for card in owners if card.id == ticket_id]:
            return found
    return [card for card in owners if card.open] or owners[-1:]


def _target(t: ThreadCore, item: Admitted, command: Command) -> TicketCard:
    if command.target:
        card = _named(t, item, command.target)
    else:
        card = _one(item, _implied(t, item), say("target_needed", name=command.name))
    _require_authority(item, card)
    if is_dead(card):
        raise Refused(say("is_stopped", label=card.label))
    return card


def _require_authority(item: Admitted, card: TicketCard) -> None:
    if not has_authority(item, card):
        raise Refused(
            say("gate_agent_not_allowed", agent=card.agent) if item.standing.listed else _not_listed(item)
        )


# Stopping.


def _withdraw_earlier(t: ThreadCore, item: Admitted) -> bool:
    """Withdraw the sender's earlier requests that await a Decision. True if there are any."""
    run, sender = t.run, item.trigger.sender
    run.withdrawn[sender] = max(item.seq, run.withdrawn.get(sender, 0))
    waiting = [other for other in run.waiting if t.is_withdrawn(other)]
    evals.withdraw(t, waiting, say("withdrawn"))
    shelved = [trigger for trigger in t.memory.shelved if trigger.sender == sender]
    if shelved:
        t.memory.shelved = [trigger for trigger in t.memory.shelved if trigger.sender != sender]
        t.touch()
    coming = [*run.inbox, *(routing.item for routing in run.routing)]
    return bool(waiting or shelved) or any(o.seq < item.seq and o.trigger.sender == sender for o in coming)


def _stop(t: ThreadCore, item: Admitted, command: Command) -> None:
    withdrew = _withdraw_earlier(t, item)
    if (
        command.target
        and item.admission.offline
        and item.standing.listed
        and (whole := ticket_id_in(command.target))
    ):
        spawning.stop(t, item, whole, say("stop_command", ticket=whole))
        return
    cards = [_named(t, item, command.target)] if command.target else _implied(t, item)
    if not command.target and withdrew:
        cards = [card for card in cards if card.open or card.bound_thread]
    if not cards and not withdrew:
        cards = [_in_channel(t, item)]
    allowed = [card for card in cards if has_authority(item, card)]
    if not allowed and not withdrew:
        _require_authority(item, cards[0])
    if allowed and t.run.eval:
        evals.void(t)  # it was shown Tickets that are now stopped
    for card in allowed:
        spawning.stop(t, item, card.id, say("stop_command", ticket=card.id))
    if not allowed:
        _said_withdrawn(t, item)


def _said_withdrawn(t: ThreadCore, item: Admitted) -> None:
    t.decide(item, "stop", say("stop_withdrew"))
    if item.standing.listed or item.trigger.held_until:
        t.write(responses.notice(item.trigger, say("stop_withdrew")))


def _in_channel(t: ThreadCore, item: Admitted) -> TicketCard:
    """At a channel's top level a command has a Thread of its own, so it means its sender's one open Ticket."""
    trigger = item.trigger
    if len(trigger.places) > 1 or trigger.direct:
        raise Refused(say("nothing_to_stop"))
    if item.admission.offline:
        raise NeedsStore
    running = [card for card in _known(t, item) if card.open and card.place == trigger.place]
    own = [card for card in running if card.sender == trigger.sender]
    if running and len(own) != 1 and item.standing.listed:
        raise Refused(say("which_ticket"), [_line(card, trigger.place) for card in running])
    return _one(item, own, say("nothing_to_stop"))


def _interrupt(t: ThreadCore, item: Admitted, command: Command) -> None:
    withdrew = _withdraw_earlier(t, item)
    cards = [_named(t, item, command.target)] if command.target else _implied(t, item)
    if not cards and not withdrew:
        cards = [_in_channel(t, item)]
    # A hint may be behind, so even a Ticket that seems to have ended is asked, unless something else was meant.
    allowed = [c for c in cards if has_authority(item, c) and not is_dead(c) and (c.open or not withdrew)]
    for card in allowed:
        _order(t, item, card, name="interrupt")
    if not allowed and withdrew:
        _said_withdrawn(t, item)
    elif not allowed:
        _require_authority(item, cards[0])
        raise Refused(say("nothing_to_stop"))


# Starting.


def _spawn(t: ThreadCore, item: Admitted, command: Command) -> None:
    if t.is_withdrawn(item):
        t.filter(item, say("withdrawn"), "stopped")
    elif item.standing.strength is None:
        raise Refused(item.standing.reason)
    else:
        agent = command.agent or item.standing.agent
        spawning.accept(t, item, Grant(agent, item.trigger.text, say("accepted_spawn"), command.label))


def _agent_spawn(t: ThreadCore, item: Admitted, command: Command) -> None:
    if problem := command.problem or (None if item.standing.strength else item.standing.reason):
        spawning.refuse(t, item, problem)
    else:
        _spawn(t, item, command)


def _retry(t: ThreadCore, item: Admitted, command: Command) -> None:
    if command.target or not t.memory.shelved:
        card = _target(t, item, command)
        t.acknowledge(item)
        _order(t, item, card, name="retry")
        return
    shelved, t.memory.shelved = t.memory.shelved, []
    t.touch()
    for trigger in shelved:
        t.enqueue(Arrival(seq=t.next_seq(), trigger=trigger, excused=True))
    _respond(t, item, say("retrying_requests", count=len(shelved)))


def _handoff(t: ThreadCore, item: Admitted, command: Command) -> None:
    if not command.agent:
        raise Refused(say("usage_handoff", agents=", ".join(t.terms.agents)))
    card = _target(t, item, command)
    if problem := spawning.agent_problem(t, item, command.agent):
        raise Refused(problem)
    _order(t, item, card, name="handoff", agent=t.terms.agents[command.agent])


# Bindings and Subscriptions.


def _require_bindings(item: Admitted) -> None:
    if item.admission.bindings is None:
        raise Refused(say("no_threads_here"))
    if not item.admission.bindings.enabled:
        raise Refused(say("bindings_disabled", key=Settings.key_of(item.trigger.source)))


def _focus(t: ThreadCore, item: Admitted, command: Command) -> None:
    _require_bindings(item)
    card = _target(t, item, command)
    if t.memory.binding and t.memory.binding.ticket_id == card.id:
        _respond(t, item, say("already_focused", label=card.label))
    else:
        _order(t, item, card, name="focus", bindings=item.admission.bindings)


def _unfocus(t: ThreadCore, item: Admitted, command: Command) -> None:
    _require_bindings(item)
    binding = t.memory.binding
    if binding is None or command.binding_id not in (None, binding.id):
        raise Refused(say("not_bound"))
    bindings.unbind(t, "unfocus")
    farewell = say("farewell_unfocus", agent=binding.label, ticket=binding.ticket_id)
    if item.trigger.held_until:  # only its sender sees the response, and the others need to know too
        bindings.say_farewell(t, binding, farewell)
    _respond(t, item, say("unfocus_done") if item.trigger.held_until else farewell)


def _session_ttl(t: ThreadCore, item: Admitted, command: Command) -> None:
    _require_bindings(item)
    binding = t.memory.binding
    if binding is None:
        raise Refused(say("not_bound"))
    if command.duration:
        off, duration = command.duration.strip().lower() in ("off", "0"), parse_duration(command.duration)
        if not off and duration is None:
            raise Refused(say("bad_duration", text=command.duration))
        binding = t.memory.binding = binding.model_copy(update={"expires_at": duration and t.now + duration})
        t.touch()
        t.to_ticket(binding.ticket_id, BindingNews(binding=binding, bound=True))
    until = binding.expires_at
    _respond(
        t,
        item,
        say("ttl_is", left=format_duration(until - t.now), until=moment(until)) if until else say("ttl_off"),
    )


def _attach(t: ThreadCore, item: Admitted, command: Command) -> None:
    if not command.target:
        raise Refused(say("target_needed", name="attach"))
    _order(t, item, _target(t, item, command), name="attach")


def _unsubscribe(t: ThreadCore, item: Admitted, command: Command) -> None:
    count = sum(not is_dead(subscription.ticket) for subscription in t.memory.subscriptions)
    if t.memory.binding:
        bindings.unbind(t, "unfocus")
    bindings.remove_all_subscriptions(t)
    _respond(t, item, say("unsubscribed", count=count))


# Looking.


def _agents(t: ThreadCore, item: Admitted, command: Command) -> None:
    cards = sorted(_known(t, item), key=lambda card: card.number or 0)
    _respond(
        t,
        item,
        say("agents" if cards else "agents_none"),
        [_line(card, item.trigger.place) for card in cards],
    )


def _why(t: ThreadCore, item: Admitted, command: Command) -> None:
    story = item.admission.story
    if not story:
        raise Refused(say("why_unknown", key=Settings.key_of(item.trigger.source)))
    _respond(t, item, story[0], story[1:])


_HANDLERS: dict[CommandName, Callable[[ThreadCore, Admitted, Command], None]] = {
    "agents": _agents,
    "attach": _attach,
    "focus": _focus,
    "handoff": _handoff,
    "interrupt": _interrupt,
    "retry": _retry,
    "session_ttl": _session_ttl,
    "spawn": _spawn,
    "stop": _stop,
    "unfocus": _unfocus,
    "unsubscribe": _unsubscribe,
    "why": _why,
}
