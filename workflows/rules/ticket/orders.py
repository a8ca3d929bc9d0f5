"""Stops, and the commands that a Thread passes on to a Ticket."""

from schemas.calls import Deliver
from schemas.phrase import Phrase, say
from schemas.signals import Order, Recall, Stop, Subscribe
from schemas.ticket import Input
from schemas.versions import SECOND_RULES
from schemas.write import Write
from workflows.rules.commands import model_named, no_such_model
from workflows.rules.lifecycles import TICKET, mandate_after
from workflows.rules.machine import remember
from workflows.rules.ticket import bindings, inputs, permissions, steering, turns
from workflows.rules.ticket.core import MAX_SEEN, TicketCore

MAX_DECISIONS = 20
MAX_SUBSCRIPTIONS = 50


def stop(t: TicketCore, signal: Stop) -> None:
    ticket, run = t.ticket, t.run
    if t.dead:
        if signal.trigger:
            run.after_kill.append(t.response(signal.trigger, say("already_stopped", label=ticket.label)))
        return
    was_open, binding = ticket.state == "open", ticket.binding
    t.move("stop")
    ticket.mandate_standing = mandate_after(ticket.mandate_standing, "stop")
    ticket.stopped_by, ticket.binding = signal.by, None
    if signal.decision_id:
        remember(ticket.decisions, signal.decision_id, MAX_DECISIONS)
    t.kill()
    for lane in (bindings.LANE, inputs.MANDATE_LANE):
        t.outbox.clear(lane)
    dropped = _drop_output(t)
    for child in ticket.children:
        t.to_thread(child.thread, Recall(trigger_id=child.trigger_id, by=signal.by))
    if not signal.quiet:
        t.tell_parent(say("child_stopped", label=ticket.label, ticket=ticket.id, by=signal.by))

    phrase = say("stopped", label=ticket.label, by=signal.by)
    if run.forgotten and run.rules_version >= SECOND_RULES:
        ticket.stopped_by, phrase = "Threadwork", say("forgotten", label=ticket.label)
    told: list[Write] = [t.response(signal.trigger, phrase)] if signal.trigger else []
    # Those who were waiting for an answer are told too, unless they saw the response to the command.
    audience = binding.address if binding else t.destinations([*ticket.running, *ticket.inputs])[-1]
    saw_it = any(write.address.destination == audience.destination and write.public for write in told)
    if (binding or (was_open and not signal.quiet)) and not saw_it:
        if signal.trigger and signal.trigger.reply_to.destination == audience.destination:
            told = [t.response(signal.trigger, say("stop_done"))]  # or its sender reads one sentence twice
        told.append(t.compose(audience, phrase=phrase))
    unanswered = [*dropped, *(item.id for item in (*ticket.running, *ticket.inputs) if item.wakes)]
    if unanswered:
        told.append(
            t.compose(audience, kind="silence", phrase=phrase, outcome="stopped", answers=tuple(unanswered))
        )
    asked = [*run.focusing, *(proposal.order for proposal in run.proposals if proposal.order)]
    told += [t.response(order.trigger, phrase, "refused") for order in asked]
    run.after_kill += told
    ticket.running, ticket.inputs, ticket.retryable, run.focusing, run.proposals = [], [], [], [], []


def _drop_output(t: TicketCore) -> list[str]:
    """Drop every write that is queued or being tried. Returns the Triggers that they would have answered."""
    answers: list[str] = []
    for lane in [lane for lane in t.outbox.lanes if lane.startswith("write:")]:
        for effect in t.outbox.clear(lane):
            assert isinstance(effect, Deliver)
            t.run.dropped_writes.append(effect.write.id)
            answers += effect.write.answers
    return answers


def on_order(t: TicketCore, order: Order) -> None:
    ticket = t.ticket
    mark = f"{order.name} {order.trigger.id}"  # a message that attaches is an Input as well
    if mark in ticket.seen:
        return
    remember(ticket.seen, mark, MAX_SEEN)
    t.changed()
    if t.dead:
        _refuse(t, order, say("is_stopped", label=ticket.label))
    elif ticket.mandate_standing == "revoked":
        _refuse(t, order, say("mandate_revoked", ticket=ticket.id))
    elif order.name != "interrupt" and t.bars(order.trigger, order.barred_repos):
        _refuse(t, order, say("repo_barred"))
    else:
        {
            "attach": _attach,
            "focus": bindings.focus,
            "handoff": _handoff,
            "interrupt": _interrupt,
            "model": _model,
            "new": _new,
            "now": _now,
            "retry": _retry,
        }[order.name](t, order)


def _refuse(t: TicketCore, order: Order, phrase: Phrase) -> None:
    t.write(t.response(order.trigger, phrase, "refused"))


def _interrupt(t: TicketCore, order: Order) -> None:
    ticket = t.ticket
    ticket.interrupted_at = order.trigger.at
    busy = "interrupt" in TICKET[ticket.phase]
    if not (busy or order.overtook or ticket.phase == "starting"):
        _refuse(t, order, say("nothing_running", label=ticket.label))
        return
    t.kill()
    permissions.withdraw_question(t)
    queued = [
        item for item in ticket.inputs if item.wakes and item.by_person and t.before_interrupt(item.trigger)
    ]
    t.hold(ticket.running, unread=False)
    t.hold(queued, unread=True)
    ticket.running, ticket.inputs = [], [item for item in ticket.inputs if item not in queued]
    if busy:  # one that is starting is held once it has spawned
        t.move("interrupt")
    t.run.after_kill.append(t.response(order.trigger, say("interrupted", label=ticket.label)))


def _now(t: TicketCore, order: Order) -> None:
    ticket = t.ticket
    if ticket.phase != "working" or not steering.waiting(ticket):
        _refuse(t, order, say("nothing_waits", label=ticket.label))
        return
    t.kill()
    if not ticket.agent.reads_context:  # it would run from its start again, ahead of the new message
        if write := t.unanswered(ticket.running, say("going_on_now", label=ticket.label), "stopped"):
            t.run.after_kill.append(write)
        ticket.running = []
    note = say("note_now", by=order.trigger.actor.name)
    turns.requeue(t, Input(id=f"now:{order.trigger.id}", kind="resume", note=note, wakes=False))
    t.run.after_kill.append(t.response(order.trigger, say("going_on_now", label=ticket.label)))


def _retry(t: TicketCore, order: Order) -> None:
    ticket = t.ticket
    stuck = ticket.phase in ("blocked", "interrupted") or (ticket.phase == "ended" and ticket.retryable)
    if not stuck or t.before_interrupt(order.trigger):
        _refuse(t, order, say("nothing_to_retry", label=ticket.label))
        return
    note = Input(
        id=order.trigger.id,
        kind="resume",
        note=say("note_retry", by=order.trigger.actor.name),
        authority=True,
    )
    ticket.inputs, ticket.retryable = [note, *ticket.retryable, *ticket.inputs], []
    t.trim_context()
    ticket.interrupted_at = None
    t.move("revive" if ticket.phase == "ended" else "release")


def _model(t: TicketCore, order: Order) -> None:
    ticket, typed, models = t.ticket, order.trigger.option("model"), order.models
    if models and not typed:
        current = ticket.model if ticket.model in models else models[0]
        phrase = say("model_is", label=ticket.label, model=current, models=", ".join(models))
        t.write(t.response(order.trigger, phrase))
    elif model := model_named(typed or "", models):
        ticket.model = model
        t.write(t.response(order.trigger, say("model_chosen", label=ticket.label, model=model)))
    else:
        _refuse(t, order, no_such_model(typed or "", ticket.agent.id, models))


def _new(t: TicketCore, order: Order) -> None:
    ticket = t.ticket
    if ticket.agent.executor == "command":
        _refuse(t, order, say("no_session", agent=ticket.agent.persona.label))
        return
    ticket.session_id, ticket.renewed_at = None, ticket.assignments
    t.kill()
    if ticket.phase == "working":
        note = say("note_new_session", by=order.trigger.actor.name)
        turns.requeue(t, Input(id=f"new:{order.trigger.id}", kind="resume", note=note, wakes=False))
    t.write(t.response(order.trigger, say("session_renewed", label=ticket.label)))


def _handoff(t: TicketCore, order: Order) -> None:
    ticket = t.ticket
    assert order.agent is not None
    if ticket.phase == "starting":
        _refuse(t, order, say("try_again_shortly", label=ticket.label))
        return
    if order.agent.id == ticket.agent.id:
        t.write(
            t.response(
                order.trigger, say("handed_over", label=ticket.label, agent=ticket.agent.persona.label)
            )
        )
        return
    note = Input(
        id=f"handoff:{order.trigger.id}",
        kind="resume",
        note=say("note_handoff", agent=ticket.agent.id),
        wakes=False,
    )
    ticket.agent, ticket.session_id, ticket.handed_over_at = order.agent, None, ticket.assignments
    ticket.model = None
    t.kill()
    if ticket.phase == "working":
        turns.requeue(t, note)
    else:
        t.add_input(note)
    ticket.inputs, ticket.retryable = (
        _carried(t, order, items) for items in (ticket.inputs, ticket.retryable)
    )
    bindings.rename(t)
    t.run.told.clear()  # its Threads know it by its agent
    t.write(
        t.response(order.trigger, say("handed_over", label=ticket.label, agent=ticket.agent.persona.label))
    )


def _carried(t: TicketCore, order: Order, items: list[Input]) -> list[Input]:
    """Only two people are known to be allowed the new agent. What others wrote becomes context."""
    mandate = t.ticket.mandate
    allowed: tuple[str | None, ...] = (
        order.trigger.sender,
        mandate.sender_key if mandate.strength == "explicit" else None,
    )
    if t.ticket.request.parent:
        allowed += (t.ticket.request.sender,)
    kept = []
    for item in items:
        if item.trigger is None or item.trigger.sender not in allowed:
            item = item.model_copy(update={"authority": False})
        if t.ticket.agent.reads_context or (item.authority and item.wakes):
            kept.append(item)
        elif item.trigger:
            t.dispose(item.trigger, "filtered", say("passed_over"))
    return kept


def _attach(t: TicketCore, order: Order) -> None:
    ticket, thread = t.ticket, order.trigger.home
    if thread not in ticket.subscriptions and len(ticket.subscriptions) >= MAX_SUBSCRIPTIONS:
        _refuse(t, order, say("too_many_threads", limit=MAX_SUBSCRIPTIONS))
        return
    if ticket.subscriptions.get(thread, "followed") == "followed":
        ticket.subscriptions[thread] = "attached"
    t.to_thread(thread, Subscribe(ticket=ticket.card, kind="attached"))
    t.write(t.response(order.trigger, say("attached", label=ticket.label)))
