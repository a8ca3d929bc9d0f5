"""`/stop` and `/interrupt`. They overtake their Thread's inbox, so they also answer for what is in it."""

from datetime import timedelta

from schemas.ids import digest, ticket_id_in
from schemas.phrase import say
from schemas.runs import StopMark
from schemas.signals import Arrivals
from schemas.thread import Admitted
from schemas.ticket import TicketCard
from schemas.trigger import Command, Trigger
from schemas.versions import SECOND_RULES
from workflows.rules import responses
from workflows.rules.thread import evals, spawning, targets
from workflows.rules.thread.core import ThreadCore, has_authority, is_dead
from workflows.rules.thread.targets import NeedsStore, Refused

# Without the store nothing shows that a stop is a duplicate, so only a recent one goes ahead.
MAX_UNCLAIMED_AGE = timedelta(minutes=5)
_MUTE_FOR_FIRST_RULES = timedelta(days=365)  # a 0.1.0 worker knows no `muted`, but posts nothing that is held


def stop(t: ThreadCore, item: Admitted, command: Command) -> None:
    whole = ticket_id_in(command.target or "")
    if whole and item.admission.offline and item.standing.listed:
        _withdraw_earlier(t, item)
        spawning.stop(t, item, whole, say("stop_command", ticket=whole))
        return
    cards = _meant(t, item, command)
    if cards and t.run.eval:
        evals.void(t)  # it was shown Tickets that are now stopped
    for card in cards:
        spawning.stop(t, item, card.id, say("stop_command", ticket=card.id))


def interrupt(t: ThreadCore, item: Admitted, command: Command) -> None:
    """A hint may be behind, so even a Ticket that seems to have ended is told."""
    overtook = any(not _is_spawn(trigger) for trigger in _overtaken(t, item))
    for card in _meant(t, item, command):
        if is_dead(card):
            raise Refused(say("nothing_to_stop"))
        targets.send_order(t, item, card, name="interrupt", overtook=overtook)


def _meant(t: ThreadCore, item: Admitted, command: Command) -> list[TicketCard]:
    """The Tickets to act on. Where there are none, the sender has been answered."""
    if item.admission.offline and t.now - item.trigger.at > MAX_UNCLAIMED_AGE:
        raise NeedsStore
    cards = [targets.named(t, item, command.target)] if command.target else targets.implied(t, item)
    overtaken = _overtaken(t, item)
    withdrew = _withdraw_earlier(t, item) or bool(overtaken)
    if withdrew and not command.target and all(map(_is_spawn, overtaken)):
        cards = [card for card in cards if card.open or card.bound_thread]  # it meant the new work
    if not cards and not withdrew:
        withdrew = _pass_on(t, item)
        cards = [] if withdrew else [_in_channel(t, item)]
    allowed = [card for card in cards if has_authority(item, card)]
    if not allowed and not withdrew:
        targets.require_authority(item, cards[0])
    if not allowed:
        t.decide(item, "stop", say("stop_withdrew"))
        if item.standing.listed or item.trigger.held_until:
            t.write(responses.notice(item.trigger, say("stop_withdrew")))
    return allowed


def _is_spawn(trigger: Trigger) -> bool:
    return trigger.command is not None and trigger.command.name == "spawn"


def _overtaken(t: ThreadCore, item: Admitted) -> list[Trigger]:
    """What its sender wrote earlier, that is still on its way and could start a turn."""
    offered = [
        r.item for r in t.run.routing if not r.only_patient or t.outbox.busy(f"ticket:{r.patient_with}")
    ]
    coming = [(it.trigger, it.seq) for it in t.run.inbox] + [(it.trigger, it.seq) for it in offered]
    return [
        trigger
        for trigger, seq in coming
        if trigger.sender == item.trigger.sender
        and (trigger.at, seq) < (item.trigger.at, item.seq)
        and (trigger.command is None or trigger.command.name in ("spawn", "retry"))
    ]


def _withdraw_earlier(t: ThreadCore, item: Admitted) -> bool:
    """Withdraw the sender's earlier requests that await a Decision. True if there are any."""
    run, sender = t.run, item.trigger.sender
    mark = StopMark(item.trigger.at, item.seq)
    run.stopped[sender] = max(mark, run.stopped.pop(sender, mark))
    waiting = [other for other in run.waiting if t.is_withdrawn(other)]
    evals.withdraw(t, waiting, say("withdrawn"))
    shelved = [trigger for trigger in t.memory.shelved if trigger.sender == sender]
    t.memory.shelved = [trigger for trigger in t.memory.shelved if trigger not in shelved]
    return bool(waiting or shelved)


def _pass_on(t: ThreadCore, item: Admitted) -> bool:
    """At a channel's top level each request has a Thread of its own, so the stop is repeated in those."""
    trigger = item.trigger
    answered_here: dict[str, object] = {"muted": True}
    if t.run.rules_version < SECOND_RULES:
        answered_here = {"held_until": t.now + _MUTE_FOR_FIRST_RULES}
    for thread in item.admission.undecided:
        again = answered_here | {
            "id": f"{trigger.id}:{digest(thread)}",
            "threads": (thread,),
            "via": f"{trigger.via} in the channel",
        }
        t.to_thread(thread, Arrivals(triggers=(trigger.model_copy(update=again),)))
    return bool(item.admission.undecided)


def _in_channel(t: ThreadCore, item: Admitted) -> TicketCard:
    """Failing those, it means its sender's one open Ticket in the channel."""
    trigger = item.trigger
    if not trigger.top_level:
        raise Refused(say("nothing_to_stop"))
    if item.admission.offline:
        raise NeedsStore
    running = [card for card in targets.known(t, item) if card.open and card.place == trigger.place]
    own = [card for card in running if card.sender == trigger.sender]
    if running and len(own) != 1 and item.standing.listed:
        raise Refused(say("which_ticket"), targets.lines_of(item, running))
    return targets.only_one(item, own, say("nothing_to_stop"))
