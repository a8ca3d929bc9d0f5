"""Commands. The Thread checks the sender and finds the target; a Ticket carries out those that concern it."""

from collections.abc import Callable, Sequence

from schemas.calls import Arrival
from schemas.phrase import Phrase, say
from schemas.settings.root import Settings
from schemas.signals import BindingNews
from schemas.thread import Admitted
from schemas.trigger import Command, CommandName
from workflows.rules import responses
from workflows.rules.commands import format_duration, is_urgent, parse_duration
from workflows.rules.story import moment
from workflows.rules.thread import bindings, responding, showing, spawning, stopping
from workflows.rules.thread.core import ThreadCore, is_dead
from workflows.rules.thread.spawning import Grant
from workflows.rules.thread.targets import (
    Refused,
    implied,
    known,
    lines_of,
    not_listed,
    send_order,
    target_of,
)


def run(t: ThreadCore, item: Admitted, command: Command) -> None:
    if item.trigger.parent:
        _agent_spawn(t, item, command)
    elif not item.standing.listed and not _is_for_anyone(item, command):
        responding.turn_away(t, item, not_listed(item))
    else:
        try:
            if command.problem:
                raise Refused(command.problem)
            _HANDLERS[command.name](t, item, command)
        except Refused as refused:
            t.dispose(item, "command", refused.phrase)
            if item.standing.listed or item.trigger.held_until:
                t.write(responses.notice(item.trigger, refused.phrase, "refused", refused.lines))


def _is_for_anyone(item: Admitted, command: Command) -> bool:
    """A stop checks its own authority, and whoever the gate lets ask may ask how."""
    asks_how = command.name == "help" and not command.problem and item.standing.strength == "explicit"
    return asks_how or is_urgent(item.trigger)


def _respond(t: ThreadCore, item: Admitted, phrase: Phrase, lines: Sequence[Phrase] = ()) -> None:
    assert item.trigger.command is not None
    t.dispose(item, "command", say("command_done", name=item.trigger.command.name.replace("_", " ")))
    t.write(responses.notice(item.trigger, phrase, "ok", lines))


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
    if t.is_withdrawn(item):
        t.filter(item, say("withdrawn"), "stopped")
        return
    if command.target or not t.memory.shelved:
        card = target_of(t, item, command)
        t.acknowledge(item)
        send_order(t, item, card, name="retry")
        return
    shelved, t.memory.shelved = t.memory.shelved, []
    t.touch()
    for trigger in shelved:
        t.enqueue(Arrival(seq=t.next_seq(), trigger=trigger, any_age=True))
    _respond(t, item, say("retrying_requests", count=len(shelved)))


def _handoff(t: ThreadCore, item: Admitted, command: Command) -> None:
    if not command.agent:
        raise Refused(say("usage_handoff", agents=", ".join(t.terms.agents)))
    card = target_of(t, item, command)
    if problem := spawning.agent_problem(t, item, command.agent):
        raise Refused(problem)
    send_order(t, item, card, name="handoff", agent=t.terms.agents[command.agent])


def _model(t: ThreadCore, item: Admitted, command: Command) -> None:
    if not (command.target or implied(t, item)):
        models = t.models_of(agent := item.standing.agent)
        if not models:
            raise Refused(say("no_models", agent=agent))
        _respond(t, item, say("models_here", models=", ".join(models)))
        return
    card = target_of(t, item, command)
    send_order(t, item, card, name="model", models=t.models_of(card.agent))


def _new(t: ThreadCore, item: Admitted, command: Command) -> None:
    send_order(t, item, target_of(t, item, command), name="new")


def _now(t: ThreadCore, item: Admitted, command: Command) -> None:
    send_order(t, item, target_of(t, item, command), name="now")


# Bindings and Subscriptions.


def _require_bindings(item: Admitted) -> None:
    if item.admission.bindings is None:
        raise Refused(say("no_threads_here"))
    if not item.admission.bindings.enabled:
        raise Refused(say("bindings_disabled", key=Settings.key_of(item.trigger.source)))


def _focus(t: ThreadCore, item: Admitted, command: Command) -> None:
    _require_bindings(item)
    card = target_of(t, item, command)
    if t.memory.binding and t.memory.binding.ticket_id == card.id:
        _respond(t, item, say("already_focused", label=card.label))
    else:
        send_order(t, item, card, name="focus", bindings=item.admission.bindings)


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
    send_order(t, item, target_of(t, item, command), name="attach")


def _unsubscribe(t: ThreadCore, item: Admitted, command: Command) -> None:
    count = sum(not is_dead(subscription.ticket) for subscription in t.memory.subscriptions)
    if t.memory.binding:
        bindings.unbind(t, "unfocus")
    bindings.remove_all_subscriptions(t)
    _respond(t, item, say("unsubscribed", count=count))


# Looking.


def _agents(t: ThreadCore, item: Admitted, command: Command) -> None:
    lines = lines_of(item, sorted(known(t, item), key=lambda card: card.number or 0))
    _respond(t, item, say("agents" if lines else "agents_none"), lines)


def _why(t: ThreadCore, item: Admitted, command: Command) -> None:
    story = item.admission.story
    if not story:
        raise Refused(say("why_unknown", key=Settings.key_of(item.trigger.source)))
    _respond(t, item, story[0], story[1:])


_HANDLERS: dict[CommandName, Callable[[ThreadCore, Admitted, Command], None]] = {
    **dict.fromkeys(responding.COMMANDS, responding.respond),
    "agents": _agents,
    "attach": _attach,
    "diff": showing.diff,
    "focus": _focus,
    "handoff": _handoff,
    "interrupt": stopping.interrupt,
    "log": showing.log,
    "model": _model,
    "new": _new,
    "now": _now,
    "retry": _retry,
    "session_ttl": _session_ttl,
    "spawn": _spawn,
    "stop": stopping.stop,
    "unfocus": _unfocus,
    "unsubscribe": _unsubscribe,
    "why": _why,
}
