"""Taking or refusing Inputs, and the check on a Mandate before a revival."""

from datetime import timedelta

from schemas.calls import CheckMandate, MandateCheck
from schemas.phrase import say
from schemas.signals import (
    InputAnswer,
    Offer,
    Order,
    PolicyNews,
    TicketSignal,
    Unbind,
    Unreadable,
    Verdict,
    Withdraw,
)
from schemas.ticket import Input
from schemas.trigger import Trigger
from schemas.versions import SECOND_RULES
from workflows.rules.commands import model_named, no_such_model
from workflows.rules.lifecycles import mandate_after
from workflows.rules.machine import remember
from workflows.rules.small_talk import is_bare_thanks
from workflows.rules.ticket import permissions
from workflows.rules.ticket.core import MAX_INPUTS, MAX_SEEN, TicketCore

MANDATE_LANE = "mandate"


def must_check_mandate(t: TicketCore, signal: Offer | Order) -> bool:
    """Before a hand-over, and a revival under a Policy that is new to it. The signal waits meanwhile."""
    ticket = t.ticket
    if isinstance(signal, Order) and signal.agent and signal.agent.id != ticket.agent.id and not t.dead:
        t.outbox.add(MANDATE_LANE, CheckMandate(mandate=ticket.mandate, agent=signal.agent.id))
        return True
    reviving = signal.revive if isinstance(signal, Offer) else signal.name == "retry"
    if ticket.phase != "ended" or not reviving or ticket.mandate_standing != "valid":
        return False
    mandate, trigger = ticket.mandate, signal.input.trigger if isinstance(signal, Offer) else signal.trigger
    # Roles are not in the Policy, so its sender's loss of one shows only when they write again.
    sender = trigger.actor if trigger and trigger.sender == mandate.sender_key else mandate.sender
    if signal.policy_version == ticket.checked_policy and set(mandate.sender.roles) <= set(sender.roles):
        return False
    request = CheckMandate(mandate=mandate.model_copy(update={"sender": sender}), agent=ticket.agent.id)
    t.outbox.add(MANDATE_LANE, request)
    return True


def on_mandate_checked(
    t: TicketCore, signal: TicketSignal, request: CheckMandate, result: MandateCheck
) -> bool:
    """Whether to go on with the signal that was waiting."""
    ticket = t.ticket
    if isinstance(signal, Order) and signal.agent:
        if not result.holds:
            t.write(t.response(signal.trigger, say("handoff_not_allowed", agent=request.agent), "refused"))
        return result.holds
    ticket.checked_policy = result.policy_version
    if not result.holds:
        ticket.mandate_standing = mandate_after(ticket.mandate_standing, "basis_gone")
        t.run.told.clear()
        if binding := ticket.binding:
            t.to_thread(binding.thread, Unbind(binding_id=binding.id, cause="revoked"))
        ticket.binding = None
    t.changed()
    return True


def on_offer(t: TicketCore, offer: Offer) -> None:
    verdict = _take(t, offer)
    if verdict == "taken" and offer.if_taken and t.run.rules_version >= SECOND_RULES:
        t.run.dispositions.append(offer.if_taken)
        t.run.untold.setdefault(offer.thread, []).append(offer.input.id)
        t.changed()
    else:
        answer = InputAnswer(trigger_id=offer.input.id, verdict=verdict, ticket=t.ticket.card)
        t.run.answers.append((offer.thread, answer))


def _take(t: TicketCore, offer: Offer) -> Verdict:
    ticket, item = t.ticket, offer.input
    if item.id in ticket.seen:
        return "taken"
    if t.dead:
        return "stopped"
    if not ticket.agent.reads_context and ticket.mandate.strength == "inferred" and not offer.listed:
        item = item.model_copy(update={"authority": False})  # a rule gave its sender no shell
    if item.trigger and t.bars(item.trigger, offer.barred_repos):
        item = item.model_copy(update={"authority": False})
    assert item.trigger is not None
    usable = item.authority or ticket.agent.reads_context
    if ticket.phase == "ended":
        if ticket.mandate_standing == "revoked":
            return "revoked"
        hours = offer.revive_within_hours
        too_late = hours is not None and item.trigger.at - ticket.changed_at > timedelta(hours=hours)
        if not offer.revive or too_late or not usable:
            return "ended"
    in_hand = sum(other.wakes and other.by_person for other in (*ticket.running, *ticket.inputs))
    if in_hand >= MAX_INPUTS and item.wakes and item.by_person:
        return "full"
    remember(ticket.seen, item.id, MAX_SEEN)
    _echo(t, item.trigger)
    if item.authority and (typed := item.trigger.option("model")):
        if not (model := model_named(typed, offer.models)):
            t.write(t.response(item.trigger, no_such_model(typed, ticket.agent.id, offer.models), "refused"))
            return "taken"
        ticket.model = model
    if item.trigger.kind == "edit" and _replace_original(t, item):
        return "taken"
    if permissions.takes(t, item):
        return "taken"
    item = item.model_copy(update={"wakes": usable and _wakes(t, item)})
    if item.trigger and item.trigger.closes and item.trigger.home in ticket.awaited:
        ticket.awaited.remove(item.trigger.home)
    if item.wakes and item.by_person and t.before_interrupt(item.trigger):
        t.hold([item], unread=True)
        t.changed()
        return "taken"
    # A `command` would run a quiet message with the next, so it keeps only what wakes it.
    if item.wakes or ticket.agent.reads_context:
        t.add_input(item)
    t.changed()
    if not item.wakes:
        if write := t.unanswered([item], say("no_turn"), "ok"):
            t.write(write)
    elif ticket.phase == "ended":
        t.move("revive")
    return "taken"


def _echo(t: TicketCore, trigger: Trigger) -> None:
    """Or the agent's reply would make no sense to the people who get it."""
    elsewhere = trigger.replies_to_ticket == t.ticket.id and trigger.reply_to.source != trigger.source
    if trigger.echo and elsewhere and t.run.rules_version >= SECOND_RULES:
        said = say("said_in_panel", sender=trigger.actor.name)
        t.write(t.compose(trigger.reply_to, phrase=said, body=trigger.echo))


def _wakes(t: TicketCore, item: Input) -> bool:
    ticket, trigger = t.ticket, item.trigger
    assert trigger is not None
    if trigger.closes and trigger.home in ticket.awaited:
        return ticket.phase == "waiting"  # otherwise it has said, or is about to say, what it will do
    if trigger.routine:
        return ticket.phase == "waiting" and not ticket.attention
    if trigger.kind == "edit" and not ticket.agent.reads_context:
        return False  # its first form may have run already
    if ticket.attention and ticket.attention.needs_authority and not item.authority:
        return item.wakes and permissions.is_waited_for(t)  # that turn may yet end with no question open
    thanks = ticket.phase == "ended" and not trigger.has_files and is_bare_thanks(trigger.text)
    return item.wakes and not thanks


def _replace_original(t: TicketCore, edit: Input) -> bool:
    """An edit of a message that no Assignment has seen takes its place."""
    inputs = t.ticket.inputs
    for index, item in enumerate(inputs):
        if item.trigger and edit.trigger and item.trigger.original_id == edit.trigger.original_id:
            inputs[index] = item.model_copy(update={"trigger": edit.trigger})
            t.changed()
            return True
    return False


def on_withdraw(t: TicketCore, signal: Withdraw) -> None:
    ticket = t.ticket
    for items in (ticket.inputs, ticket.retryable):
        for item in [
            item for item in items if item.trigger and item.trigger.original_id == signal.trigger_id
        ]:
            assert item.trigger is not None
            items.remove(item)
            t.dispose(item.trigger, "filtered", say("deleted"))


def on_policy_news(t: TicketCore, signal: PolicyNews) -> None:
    ticket = t.ticket
    if ticket.state == "open" and signal.id not in ticket.seen:
        remember(ticket.seen, signal.id, MAX_SEEN)
        t.add_input(Input(id=signal.id, kind="policy", note=signal.note, wakes=False))


def on_unreadable(t: TicketCore, signal: Unreadable) -> None:
    trigger = signal.trigger
    t.dispose(trigger, "filtered", say("unreadable"))
    if trigger.addressed:
        t.write(t.response(trigger, say("unreadable"), "refused"))
    if (
        signal.awaited_by
    ):  # as taken, or the Thread would start other work for a message meant for this Ticket
        answer = InputAnswer(trigger_id=trigger.id, verdict="taken", ticket=t.ticket.card)
        t.run.answers.append((signal.awaited_by, answer))
