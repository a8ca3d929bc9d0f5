"""Edits and deletions, of messages that the Thread may still hold."""

from schemas.phrase import say
from schemas.signals import Withdraw
from schemas.thread import Admitted
from schemas.trigger import Trigger
from schemas.versions import SECOND_RULES
from workflows.rules.machine import remember
from workflows.rules.thread import evals, routing
from workflows.rules.thread.core import MAX_RECENT, ThreadCore, is_dead


def edit(t: ThreadCore, item: Admitted) -> None:
    """One that catches up with its message becomes that message, since a mere edit revives no Ticket."""
    shelved = _unshelve(t, item.trigger)
    held = _take_back(t, item.trigger, "superseded")
    forms = [*shelved, *(it.trigger for it in held)]
    if t.run.rules_version < SECOND_RULES or not any(form.kind == "message" for form in forms):
        routing.begin(t, item)
        return
    as_message = {
        "trigger": item.trigger.model_copy(update={"kind": "message"}),
        "seq": min(it.seq for it in (item, *held)),
        "acknowledged": any(it.acknowledged for it in (item, *held)),
    }
    routing.begin_in_its_place(t, item.model_copy(update=as_message))


def delete(t: ThreadCore, item: Admitted) -> None:
    original = item.trigger.original_id
    remember(t.run.withdrawn, original, MAX_RECENT)
    _unshelve(t, item.trigger)
    _take_back(t, item.trigger, "deleted")
    for subscription in t.memory.subscriptions:
        if not is_dead(subscription.ticket):  # one that has ended may still keep it for `/retry`
            t.to_ticket(subscription.ticket.id, Withdraw(trigger_id=original))
    t.dispose(item, "filtered", say("deletion"))


def _unshelve(t: ThreadCore, change: Trigger) -> list[Trigger]:
    forms = [it for it in t.memory.shelved if it.original_id == change.original_id]
    t.memory.shelved = [it for it in t.memory.shelved if it not in forms]
    return forms


def _take_back(t: ThreadCore, change: Trigger, reason: str) -> list[Admitted]:
    """Removes and returns the earlier forms of a message that are on their way and have started nothing."""

    def same(item: Admitted) -> bool:
        return item.trigger.original_id == change.original_id

    waiting = [item for item in t.run.waiting if same(item)]
    evals.withdraw(t, waiting, say(reason))
    unsent = [r for r in t.run.routing if same(r.item) and not (r.offers or r.threads or r.relay_for)]
    for it in unsent:
        t.run.routing.remove(it)
        t.filter(it.item, say(reason), "stopped")
    return [*waiting, *(it.item for it in unsent)]
