"""The one path by which a Ticket starts, and the one by which a Thread stops it."""

from typing import Literal, NamedTuple

from schemas.base import clip, headline
from schemas.ids import ticket_id_for
from schemas.mandate import Mandate
from schemas.outbox import StartTicket
from schemas.phrase import Phrase, say
from schemas.settings.root import Settings
from schemas.signals import ChildNews, Stop
from schemas.thread import Admitted, Subscription
from schemas.ticket import Input, Ticket
from schemas.trigger import INLINE_TEXT_CHARS, Command, OptionName
from workflows.rules import responses
from workflows.rules.commands import model_named, no_such_model
from workflows.rules.thread import bindings
from workflows.rules.thread.core import MAX_SUBSCRIPTIONS, ThreadCore

_ORDINARY = Command(name="spawn")


class Grant(NamedTuple):
    """What an accept is about to put in a Mandate."""

    agent: str
    scope: str
    reason: Phrase
    label: str | None = None
    matched_rules: tuple[str, ...] = ()
    repo: str | None = None  # only a suggestion


def accept(t: ThreadCore, item: Admitted, grant: Grant) -> Subscription | None:
    """Start a Ticket, or refuse and say why. The Ticket is in the state at once, so a stop can reach it."""
    trigger, options = item.trigger, item.trigger.command or _ORDINARY
    ticket_id = ticket_id_for(trigger.original_id)
    grant = grant._replace(agent=_chosen(item, "agent") or grant.agent)
    if problem := _problem(t, item, grant.agent, options):
        refuse(t, item, problem)
        return None
    decision = t.decide(
        item, "accept", grant.reason, used=True, ticket_id=ticket_id, matched_rules=grant.matched_rules
    )
    ticket = Ticket(
        id=ticket_id,
        label=headline(grant.label or grant.scope) or ticket_id,
        agent=t.terms.agents[grant.agent],
        model=model_named(_chosen(item, "model") or "", t.terms.agents[grant.agent].models),
        terms=t.terms.ticket,
        mandate=_mandate(t, item, grant),
        checked_policy=item.standing.policy_version,
        decisions=[decision.id],
        request=trigger,
        mode=options.mode or ("session" if options.thread else "run"),
        thread_wanted=_thread_wanted(item),
        run_timeout_seconds=options.run_timeout_seconds,
        suggested_repo=grant.repo,
        created_at=t.now,
        changed_at=t.now,
        inputs=[_first_input(t, item, grant)],
        seen=[trigger.id],
        subscriptions={t.run.key: "origin"},
    )
    ticket.binding_terms = item.admission.bindings or ticket.binding_terms
    t.acknowledge(item)
    t.mark_used(item)
    t.subscribe(ticket.card, "origin")
    t.outbox.add(f"ticket:{ticket_id}", StartTicket(ticket=ticket))
    return t.subscription(ticket_id)


def refuse(t: ThreadCore, item: Admitted, reason: Phrase) -> None:
    """Tell whoever asked outright: a person on their Channel, an agent through its Ticket."""
    t.decide(item, "ignore", reason)
    if parent := item.trigger.parent:
        child_id = ticket_id_for(item.trigger.id)
        t.to_ticket(parent.ticket_id, ChildNews(child_id=child_id, note=reason, started=False))
    elif item.standing.strength == "explicit":
        t.write(responses.notice(item.trigger, reason, "refused"))


def stop(t: ThreadCore, item: Admitted, ticket_id: str, reason: Phrase) -> None:
    decision = t.decide(item, "stop", reason, ticket_id=ticket_id)
    order = Stop(by=item.trigger.actor.name, trigger=item.trigger, decision_id=decision.id)
    t.to_ticket(ticket_id, order, urgent=True)
    bindings.mark_stopped(t, ticket_id)


def agent_problem(t: ThreadCore, item: Admitted, agent: str) -> Phrase | None:
    standing = item.standing
    if agent not in t.terms.agents:
        return say("no_such_agent", agent=agent, agents=", ".join(t.terms.agents))
    if standing.routed and agent != standing.agent:
        return say("agent_routed", agent=standing.agent, key=Settings.key_of(item.trigger.source))
    return None if agent in standing.agents else say("gate_agent_not_allowed", agent=agent)


def _problem(t: ThreadCore, item: Admitted, agent: str, options: Command) -> Phrase | None:
    terms = item.admission.bindings
    if options.mode == "session" and not options.thread:
        return say("session_needs_thread")
    if options.thread and terms is None:
        return say("no_threads_here")
    if options.thread and terms and not terms.enabled:
        return say("bindings_disabled", key=Settings.key_of(item.trigger.reply_to.source))
    if not t.has_room():
        return say("thread_full", limit=MAX_SUBSCRIPTIONS)
    return item.admission.over_limit or agent_problem(t, item, agent) or _model_problem(t, item, agent)


def _chosen(item: Admitted, name: OptionName) -> str | None:
    """Where a rule let the message in, the rule chooses, and not its sender."""
    return item.trigger.option(name) if item.standing.strength == "explicit" else None


def _model_problem(t: ThreadCore, item: Admitted, agent: str) -> Phrase | None:
    typed, models = _chosen(item, "model"), t.terms.agents[agent].models
    return no_such_model(typed, agent, models) if typed and not model_named(typed, models) else None


def _first_input(t: ThreadCore, item: Admitted, grant: Grant) -> Input:
    """A `command` runs what it is given. So where a rule let a stranger's message in, it gets the rule's scope."""
    trigger, standing = item.trigger, item.standing
    asked = standing.strength == "explicit" or standing.listed or trigger.parent
    if not asked and not t.terms.agents[grant.agent].reads_context:
        trigger = trigger.model_copy(update={"text": grant.scope, "clipped": False})
    return Input(id=trigger.id, trigger=trigger, authority=True)


def _thread_wanted(item: Admitted) -> Literal["no", "if_possible", "required"]:
    terms, command = item.admission.bindings, item.trigger.command
    if command:
        return "required" if command.thread else "no"
    return "if_possible" if terms and terms.enabled and terms.spawn_subagent_sessions else "no"


def _mandate(t: ThreadCore, item: Admitted, grant: Grant) -> Mandate:
    trigger, standing = item.trigger, item.standing
    own = {
        "policy_version": standing.policy_version,
        "scope": clip(grant.scope, INLINE_TEXT_CHARS),
        "via": trigger.via,
        "trigger_id": trigger.id,
        "granted_at": t.now,
    }
    if trigger.parent:
        return trigger.parent.mandate.model_copy(update=own)
    basis = {
        "strength": standing.strength,
        "matched_rules": grant.matched_rules,
        "sender": trigger.actor,
        "source": trigger.source,
        "addressed": trigger.addressed,
        "places": trigger.places,
    }
    return Mandate.model_validate(own | basis)
