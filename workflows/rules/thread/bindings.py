"""The binding of a Thread, which that Thread alone owns, with its two timers."""

from datetime import timedelta

from schemas.binding import Binding, UnbindCause
from schemas.phrase import Phrase, say
from schemas.signals import Bind, BindingNews, Unbind, Unsubscribed
from schemas.thread import Admitted
from schemas.ticket import BUSY_PHASES, TicketCard
from schemas.versions import SECOND_RULES
from schemas.write import Write
from workflows.rules.machine import Timer
from workflows.rules.responses import write_id
from workflows.rules.story import moment
from workflows.rules.thread.core import ThreadCore, is_dead, newer

# What each cause does to the Subscription, and whether this Thread says farewell.
# A Ticket that completes or stops says its own, so that it comes after the Ticket's last words.
_UNBINDING: dict[UnbindCause, tuple[str, bool]] = {
    "completed": ("stays", False),
    "stopped": ("stays", False),
    "ttl": ("addressed_only", True),
    "idle": ("addressed_only", True),
    "archived": ("addressed_only", False),
    "moved": ("addressed_only", True),
    "replaced": ("removed", False),
    "revoked": ("stays", False),
    "unfocus": ("removed", False),
    "deleted": ("removed", False),
}
_WHY_UNBOUND: dict[UnbindCause, str] = {
    "ttl": "unbound_expired",
    "idle": "unbound_expired",
    "stopped": "unbound_stopped",
}
# All that these say is that nobody mentioned the agent.
_UNADDRESSED = (
    "accept_mode_off",
    "gate_listed_unaddressed_ignored",
    "no_assessor",
    "no_rule_matched",
    "no_rules",
)


def active_binding(t: ThreadCore, item: Admitted) -> Binding | None:
    """The binding, unless the account's kill switch is off."""
    terms = item.admission.bindings
    return t.memory.binding if terms is None or terms.enabled else None


def with_guest_reason(t: ThreadCore, item: Admitted) -> Admitted:
    """In a bound thread nobody needs a mention, so what an unlisted person lacks is a place on the list."""
    standing = item.standing
    ignored = standing.reason.key == "gate_unlisted_unaddressed_ignored" and item.trigger.by_person
    if not (ignored and active_binding(t, item) and t.run.rules_version >= SECOND_RULES):
        return item
    standing = standing.model_copy(update={"reason": say("gate_unlisted_bound", **standing.reason.params)})
    return item.model_copy(update={"admission": item.admission.model_copy(update={"standing": standing})})


def why_ignored(t: ThreadCore, item: Admitted, reason: Phrase) -> Phrase:
    """Where a binding has ended, its sender most likely expected the agent still to be listening."""
    return (t.memory.unbound if item.standing.listed and reason.key in _UNADDRESSED else None) or reason


def bind(t: ThreadCore, signal: Bind) -> None:
    binding, old, replaced = signal.binding, t.memory.binding, None
    known = t.subscription(binding.ticket_id)
    if (known and is_dead(known.ticket)) or (signal.update and not (old and old.id == binding.id)):
        return
    if old and old.id == binding.id:
        binding = binding.model_copy(update={"expires_at": old.expires_at})
    elif old and old.ticket_id != binding.ticket_id:
        previous = t.subscription(old.ticket_id)
        replaced = previous.ticket.label if previous else old.label
        unbind(t, "replaced")
    t.memory.binding, t.memory.unbound = binding, None
    t.subscribe(signal.ticket, "attached")
    t.to_ticket(binding.ticket_id, BindingNews(binding=binding, bound=True, replaced=replaced))


def on_unbind(t: ThreadCore, signal: Unbind) -> None:
    if t.memory.binding and (t.memory.binding.id == signal.binding_id or signal.cause == "deleted"):
        unbind(t, signal.cause)
    if signal.cause == "deleted":
        remove_all_subscriptions(t)


def unbind(t: ThreadCore, cause: UnbindCause) -> None:
    binding = t.memory.binding
    assert binding is not None
    t.memory.binding = None
    t.touch()
    if t.run.rules_version >= SECOND_RULES:
        t.memory.unbound = say(
            _WHY_UNBOUND.get(cause, "unbound_unfocus"), ticket=binding.ticket_id, at=moment(t.now)
        )
    effect, farewell = _UNBINDING[cause]
    if cause not in ("completed", "stopped", "moved"):
        t.to_ticket(binding.ticket_id, BindingNews(binding=binding, bound=False))
    if effect == "removed":
        _remove_subscription(t, binding.ticket_id)
    elif effect == "addressed_only" and (subscription := t.subscription(binding.ticket_id)):
        subscription.addressed_only_after = t.now
    if farewell:
        say_farewell(t, binding, say(f"farewell_{cause}", agent=binding.label, ticket=binding.ticket_id))


def say_farewell(t: ThreadCore, binding: Binding, phrase: Phrase) -> None:
    t.write(Write(id=write_id(binding.id, "farewell"), kind="notice", address=binding.address, phrase=phrase))


def remove_all_subscriptions(t: ThreadCore) -> None:
    for subscription in list(t.memory.subscriptions):
        _remove_subscription(t, subscription.ticket.id)


def _remove_subscription(t: ThreadCore, ticket_id: str) -> None:
    subscription = t.subscription(ticket_id)
    if subscription and not is_dead(subscription.ticket):
        t.to_ticket(ticket_id, Unsubscribed(thread=t.run.key))
    t.unsubscribe(ticket_id)


def hear(t: ThreadCore, card: TicketCard) -> None:
    """Update the hint on a Ticket. One that is dead loses its binding."""
    subscription = t.subscription(card.id)
    if subscription is None:
        return
    t.hint(subscription, newer(subscription.ticket, card))
    t.touch()
    if is_dead(card) and t.memory.binding and t.memory.binding.ticket_id == card.id:
        unbind(t, "stopped")
    if card.phase == "discarded":
        t.unsubscribe(card.id)


def mark_stopped(t: ThreadCore, ticket_id: str) -> None:
    if subscription := t.subscription(ticket_id):
        hear(t, subscription.ticket.model_copy(update={"phase": "stopped"}))


def timers(t: ThreadCore) -> dict[str, Timer]:
    binding, found = t.memory.binding, {}
    if binding is None:
        return {}
    if binding.expires_at:
        found["ttl"] = Timer(binding.expires_at, "The binding's TTL", exact=True)
    subscription = t.subscription(binding.ticket_id)
    working = subscription is not None and subscription.ticket.phase in BUSY_PHASES
    if binding.idle_hours and not working:
        since = t.memory.active_at or binding.bound_at
        found["idle"] = Timer(since + timedelta(hours=binding.idle_hours), "The binding's idle time")
    return found
