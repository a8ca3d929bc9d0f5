"""Fan-out and revival: which Tickets a Trigger is offered to, and what follows from their answers."""

from datetime import timedelta
from typing import NamedTuple

from schemas.decision import Disposition
from schemas.phrase import say
from schemas.runs import Routing
from schemas.signals import Hurry, Offer, Relay, Relayed, Verdict
from schemas.thread import Admitted, Subscription
from schemas.ticket import Input
from schemas.versions import SECOND_RULES
from workflows.rules import responses
from workflows.rules.machine import Timer
from workflows.rules.thread.bindings import active_binding
from workflows.rules.thread.core import ThreadCore, has_authority, is_dead

DIRECT_REVIVAL_HOURS = 2  # in a DM, a later message is a new request
RELAY_PATIENCE = timedelta(minutes=5)


class Recipient(NamedTuple):
    subscription: Subscription
    revive: bool = False
    within_hours: float | None = None

    @property
    def id(self) -> str:
        return self.subscription.ticket.id


def is_persons(item: Admitted) -> bool:
    return item.trigger.by_person and item.trigger.kind != "event"


def recipients(t: ThreadCore, item: Admitted) -> list[Recipient]:
    """By the hints. A Ticket has the last word, so one that may have just ended is allowed to revive."""
    trigger, binding = item.trigger, active_binding(t, item)
    may_revive = is_persons(item) and trigger.kind == "message"
    hearing = [s for s in t.memory.subscriptions if _hears(s, item)]
    if binding and is_persons(item):
        bound = [s for s in hearing if s.ticket.id == binding.ticket_id and not s.ticket.revoked]
        return [Recipient(s, may_revive) for s in bound if may_revive or s.ticket.open]
    found = {s.ticket.id: Recipient(s) for s in hearing if s.ticket.open}
    owners = [s for s in hearing if s.kind != "followed"]
    if may_revive and owners:
        answered = next((s for s in owners if s.ticket.id == trigger.replies_to_ticket), None)
        # If the latest was stopped, an older one does not come back in its place.
        chosen = answered or owners[-1]
        alone = all(s is chosen or not s.ticket.open for s in owners)
        # A stop that overtook this reply could not know which Ticket it was for, and took the latest.
        missed = chosen is not owners[-1] and t.is_withdrawn(item)
        if (answered or alone) and not missed and not is_dead(chosen.ticket) and not chosen.ticket.revoked:
            within = DIRECT_REVIVAL_HOURS if trigger.direct and not answered else None
            found[chosen.ticket.id] = Recipient(chosen, True, within)
    return list(found.values())


def _hears(subscription: Subscription, item: Admitted) -> bool:
    trigger, since = item.trigger, subscription.addressed_only_after
    if since is not None and trigger.at > since and not trigger.addressed:
        return False
    if trigger.option("agent") not in (None, subscription.ticket.agent):
        return False  # it asks another agent, for new work
    guest = trigger.by_person and not item.standing.listed and trigger.sender != subscription.ticket.sender
    return not (guest and item.standing.guests == "quiet")


def begin(t: ThreadCore, item: Admitted, relay_for: str | None = None) -> None:
    routing = Routing(item=item, relay_for=relay_for, offers=dict.fromkeys(item.offered, True))
    if relay_for is None and not (active_binding(t, item) and is_persons(item)):
        routing.threads = list(item.admission.related)
        _relay(t, routing)
    t.run.routing.append(routing)


def begin_in_its_place(t: ThreadCore, item: Admitted) -> None:
    """Ahead of what came to this Thread after it."""
    begin(t, item)
    queue = t.run.routing
    place = next(index for index, it in enumerate(queue) if not it.relay_for and it.item.seq >= item.seq)
    queue.insert(place, queue.pop())


def _relay(t: ThreadCore, routing: Routing) -> None:
    routing.relayed_at = t.now
    for thread in routing.threads:
        t.to_thread(thread, Relay(item=routing.item))


def relay_again(t: ThreadCore) -> None:
    """A Thread that was terminated will never answer. Tickets drop what they have had already."""
    for routing in t.run.routing:
        _relay(t, routing)


def timers(t: ThreadCore) -> dict[str, Timer]:
    sent = [routing.relayed_at for routing in t.run.routing if routing.threads and routing.relayed_at]
    return {"relay": Timer(min(sent) + RELAY_PATIENCE, "Ask the other Threads again")} if sent else {}


def hand_to(t: ThreadCore, item: Admitted, subscription: Subscription) -> None:
    """Give a Trigger that was waiting for a Decision to the Ticket that the Decision made."""
    routing = Routing(item=item, offers=dict.fromkeys(item.offered, True), evaluated=True)
    t.run.routing.append(routing)
    if _hears(subscription, item):
        _offer(t, routing, Recipient(subscription, is_persons(item)))


def on_answer(
    t: ThreadCore, ticket_id: str, trigger_id: str, verdict: Verdict, *, recorded: bool = False
) -> None:
    for routing in t.run.routing:
        item = routing.item
        if ticket_id not in routing.tickets or trigger_id != item.trigger.id:
            continue
        routing.answered_by(ticket_id)
        subscription = t.subscription(ticket_id)
        owner = subscription is None or subscription.kind != "followed"
        if verdict == "taken":
            routing.reached = True
            routing.kept |= owner and (is_persons(item) or routing.evaluated)
            if not recorded:
                t.run.dispositions.append(_taken(t, item, ticket_id, owner=owner))
        elif verdict == "full":
            t.dispose(item, "filtered", say("ticket_full", ticket=ticket_id), ticket_id=ticket_id)
            if owner and is_persons(item):
                routing.kept = True
                t.write(responses.notice(item.trigger, say("ticket_full", ticket=ticket_id), "refused"))
        elif verdict == "revoked":
            t.dispose(item, "filtered", say("mandate_revoked", ticket=ticket_id), ticket_id=ticket_id)


def _taken(t: ThreadCore, item: Admitted, ticket_id: str, *, owner: bool = True) -> Disposition:
    reason = say("fanned_out" if owner else "followed", ticket=ticket_id)
    return t.disposition(item, "fanned_out", reason, ticket_id=ticket_id, used=owner)


def on_gone(t: ThreadCore, ticket_id: str) -> None:
    """It will answer nothing. It may have run a patient offer, which only the record can now tell."""
    for routing in [routing for routing in t.run.routing if ticket_id in routing.tickets]:
        if routing.patient_with == ticket_id:
            routing.unless_recorded = _taken(t, routing.item, ticket_id).id
        routing.answered_by(ticket_id)


def hurry(t: ThreadCore) -> None:
    slow = [routing for routing in t.run.routing if routing.patient_with and not routing.hurried]
    for ticket_id in dict.fromkeys(routing.patient_with for routing in slow):
        assert ticket_id is not None
        t.to_ticket(ticket_id, Hurry(thread=t.run.key))
    for routing in slow:
        routing.hurried = True


def on_relayed(t: ThreadCore, signal: Relayed) -> None:
    for routing in t.run.routing:
        if routing.item.trigger.id == signal.trigger_id and signal.thread in routing.threads:
            routing.threads.remove(signal.thread)
            routing.kept |= signal.kept


def advance(t: ThreadCore) -> list[Routing]:
    """Make the offers that are due. Returns the Triggers that are through and go on to Eval."""
    through = []
    # People's earlier messages that may yet be refused and routed again. No later one may overtake them.
    unsettled: set[tuple[str, bool]] = set()
    for routing in list(t.run.routing):
        if not routing.tickets and not routing.kept:
            due = [r for r in recipients(t, routing.item) if _is_due(routing, r)]
            if unsettled and (
                len(unsettled) > 1 or unsettled != {(r.id, True) for r in due if r.revive} or len(due) > 1
            ):
                hurry(t)
                break
            for recipient in due:
                _offer(t, routing, recipient)
        if is_persons(routing.item):
            unsettled |= {(ticket_id, routing.offers[ticket_id]) for ticket_id in routing.tickets}
        if not routing.tickets and not routing.threads:
            t.run.routing.remove(routing)
            if routing.kept:
                t.mark_used(routing.item)
            if routing.relay_for:
                t.to_thread(
                    routing.relay_for,
                    Relayed(trigger_id=routing.item.trigger.id, thread=t.run.key, kept=routing.kept),
                )
            elif not routing.kept:
                through.append(routing)
    for routing in t.run.routing:
        routing.fresh = False
    return through


def _is_due(routing: Routing, recipient: Recipient) -> bool:
    return recipient.id not in routing.offers or (recipient.revive and not routing.offers[recipient.id])


def _offer(t: ThreadCore, routing: Routing, recipient: Recipient) -> None:
    item, subscription = routing.item, recipient.subscription
    trigger, followed = item.trigger, subscription.kind == "followed"
    binding = active_binding(t, item)
    other = t.subscription(trigger.replies_to_ticket)
    for_another_ticket = (
        not binding and other is not None and other is not subscription and not is_dead(other.ticket)
    )
    wakes = not (trigger.aimed_elsewhere or for_another_ticket)
    authority = not followed and has_authority(item, subscription.ticket)
    if authority and wakes and trigger.addressed and trigger.kind == "message":
        routing.item = t.acknowledge(item)
    if binding and wakes and is_persons(item):
        # Here it needed no mention, which counts if the agent hands it back.
        trigger = trigger.model_copy(update={"addressed": True})
    routing.offers[recipient.id] = recipient.revive
    routing.tickets.append(recipient.id)
    # A person's message is nearly always taken. One that was relayed has its home waiting, which cannot hurry it.
    patient = recipient.revive and not (followed or routing.relay_for) and t.run.rules_version >= SECOND_RULES
    if patient:
        routing.patient_with, routing.hurried = recipient.id, False
        t.hint(subscription, subscription.ticket)
    t.to_ticket(
        recipient.id,
        Offer(
            input=Input(id=trigger.id, trigger=trigger, authority=authority, wakes=wakes, followed=followed),
            thread=t.run.key,
            policy_version=item.standing.policy_version,
            listed=item.standing.listed,
            barred_repos=item.standing.barred_repos,
            models=t.models_of(subscription.ticket.agent) if trigger.option("model") else (),
            revive=recipient.revive,
            revive_within_hours=recipient.within_hours,
            if_taken=_taken(t, item, recipient.id) if patient else None,
        ),
    )
