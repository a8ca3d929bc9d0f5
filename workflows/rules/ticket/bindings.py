"""A Ticket's side of spawning and binding: it proposes a binding, and the Thread confirms it."""

from datetime import timedelta

from schemas.binding import Binding, BindingPlace, BindingTerms
from schemas.calls import CallSpawned, CallSpawning, PrepareBinding
from schemas.hooks import SpawnedEvent, SpawningEvent, SpawningResult
from schemas.ids import digest
from schemas.jobs import Failed
from schemas.outbox import SignalTicket
from schemas.phrase import Phrase, say
from schemas.runs import Proposal
from schemas.signals import Bind, BindingNews, ChildStarted, Order, Unbind
from schemas.trigger import Trigger
from schemas.versions import SECOND_RULES
from schemas.write import Write
from workflows.rules import responses
from workflows.rules.commands import format_duration
from workflows.rules.story import moment
from workflows.rules.ticket.core import TicketCore

LANE = "spawn"
MAX_FOCUSING = 10


def begin(t: TicketCore) -> None:
    ticket = t.ticket
    if ticket.thread_wanted == "no" and "subagent_spawning" not in ticket.terms.hooks:
        _spawned(t)
        return
    event = SpawningEvent(subagent=t.subagent, thread=ticket.thread_wanted, bindings=ticket.binding_terms)
    t.outbox.add(LANE, CallSpawning(event=event))


def on_spawning(t: TicketCore, _: CallSpawning, result: SpawningResult | Failed) -> None:
    ticket = t.ticket
    if isinstance(result, Failed) or result.status == "error":
        _discard(t, say("spawn_failed", error=result.error or "A hook refused it.").because(_cause(result)))
    elif result.place:
        if ticket.thread_wanted == "if_possible":
            ticket.mode = "session"
        _propose(t, result.place, ticket.binding_terms, ticket.request, None)
    elif result.no_thread_for_seconds and t.run.rules_version >= SECOND_RULES:
        ticket.mode = "run"  # a session needs a thread
        wait = format_duration(timedelta(seconds=result.no_thread_for_seconds))
        t.write(t.compose(ticket.requester, phrase=say("no_thread_for_now", wait=wait)))
        _spawned(t)
    elif ticket.thread_wanted == "required":
        _discard(t, say("no_threads_here"))
    else:
        _spawned(t)


def _cause(result: SpawningResult | Failed) -> Phrase | None:
    return None if isinstance(result, Failed) else result.cause


def _spawned(t: TicketCore) -> None:
    t.move("spawned")
    if t.ticket.interrupted_at:
        t.move("interrupt")
    parent = t.ticket.request.parent
    if parent and parent.awaits_start and t.run.rules_version >= SECOND_RULES:
        t.outbox.add(
            "parent", SignalTicket(ticket_id=parent.ticket_id, signal=ChildStarted(child=t.ticket.card))
        )
    if "subagent_spawned" in t.ticket.terms.hooks:
        t.outbox.add("hooks", CallSpawned(event=SpawnedEvent(subagent=t.subagent, binding=t.ticket.binding)))


def _discard(t: TicketCore, reason: Phrase) -> None:
    ticket = t.ticket
    t.move("spawn_failed")
    for item in ticket.inputs:
        if item.trigger:
            t.dispose(item.trigger, "filtered", reason)
    if ticket.request.parent:
        t.tell_parent(reason, started=False)
    else:
        answers = tuple(item.id for item in ticket.inputs)
        refusal = {"outcome": "refused", "answers": answers, "held_until": ticket.request.held_until}
        t.write(t.compose(ticket.requester, phrase=reason, **refusal))
    ticket.inputs = []


def focus(t: TicketCore, order: Order) -> None:
    if t.ticket.phase == "starting" or len(t.run.focusing) >= MAX_FOCUSING:
        t.write(t.response(order.trigger, say("try_again_shortly", label=t.ticket.label), "refused"))
        return
    t.run.focusing.append(order)
    request = PrepareBinding(
        subagent=t.subagent, at=order.trigger.reply_to, terms=order.bindings or BindingTerms()
    )
    t.outbox.add(LANE, request)


def on_prepared(t: TicketCore, request: PrepareBinding, result: SpawningResult | Failed) -> None:
    order = t.run.focusing.pop(0)
    if isinstance(result, Failed) or result.place is None:
        refusal = say("focus_failed", error=result.error).because(_cause(result))
        t.write(t.response(order.trigger, refusal, "refused"))
    else:
        t.ticket.mode = "session"  # whoever focuses means to keep talking
        _propose(t, result.place, request.terms, order.trigger, order)


def _agent_fields(t: TicketCore) -> dict[str, str]:
    agent = t.ticket.agent
    return {
        "target_kind": agent.target_kind,
        "target_session_key": t.ticket.session_key,
        "agent_id": agent.id,
        "label": agent.persona.label,
    }


def _propose(
    t: TicketCore, place: BindingPlace, terms: BindingTerms, asked: Trigger, order: Order | None
) -> None:
    ticket = t.ticket
    binding = Binding.model_validate(
        {
            **dict(place),
            **_agent_fields(t),
            "id": "b" + digest(ticket.id, asked.id),
            "account_id": place.address.source.split(":")[1],
            "ticket_id": ticket.id,
            "bound_by": asked.actor.id,
            "bound_at": t.now,
            "expires_at": t.now + timedelta(hours=terms.ttl_hours) if terms.ttl_hours else None,
            "idle_hours": terms.idle_hours,
        }
    )
    t.run.proposals.append(Proposal(binding=binding, order=order))
    if ticket.subscriptions.get(binding.thread, "followed") == "followed":
        ticket.subscriptions[binding.thread] = "attached"
    t.changed()
    t.to_thread(binding.thread, Bind(binding=binding, ticket=ticket.card))


def on_news(t: TicketCore, news: BindingNews) -> None:
    ticket, binding = t.ticket, news.binding
    proposal = next((proposal for proposal in t.run.proposals if proposal.binding.id == binding.id), None)
    t.changed()
    if proposal and news.bound:
        t.run.proposals.remove(proposal)
        _confirmed(t, news, proposal.order)
    elif ticket.binding and ticket.binding.id == binding.id:
        ticket.binding = binding if news.bound else None


def _confirmed(t: TicketCore, news: BindingNews, order: Order | None) -> None:
    ticket, binding, old = t.ticket, news.binding, t.ticket.binding
    moved = old is not None and old.thread != binding.thread
    if old and moved:
        t.to_thread(old.thread, Unbind(binding_id=old.id, cause="moved"))
    ticket.binding = binding
    who = {"agent": binding.label, "label": ticket.label}
    if until := binding.expires_at:
        intro = say("intro", left=format_duration(until - binding.bound_at), until=moment(until), **who)
    else:
        intro = say("intro_lasting", **who)
    t.write(_in_thread(t, binding, "intro", intro))
    if order is None:
        _spawned(t)
        return
    lines = [say("focus_moved")] * moved + (
        [say("focus_replaced", label=news.replaced)] if news.replaced else []
    )
    # A command typed in the thread itself is answered by the intro, unless there is more to say.
    if lines or order.trigger.held_until or order.trigger.reply_to.destination != binding.address.destination:
        t.write(t.response(order.trigger, say("focused", thread=binding.thread, **who), "ok", lines))


def _in_thread(t: TicketCore, binding: Binding, name: str, phrase: Phrase) -> Write:
    write_id = responses.write_id(binding.id, name)
    return Write(id=write_id, kind="notice", address=binding.address, phrase=phrase, ticket_id=t.ticket.id)


def leave(t: TicketCore) -> None:
    binding, t.ticket.binding = t.ticket.binding, None
    if binding:
        t.to_thread(binding.thread, Unbind(binding_id=binding.id, cause="completed"))
        t.write(
            _in_thread(
                t, binding, "farewell", say("farewell_completed", agent=binding.label, ticket=t.ticket.id)
            )
        )


def rename(t: TicketCore) -> None:
    """After a hand-over the binding names the new agent."""
    if t.ticket.binding:
        t.ticket.binding = t.ticket.binding.model_copy(update=_agent_fields(t))
        t.to_thread(
            t.ticket.binding.thread, Bind(binding=t.ticket.binding, ticket=t.ticket.card, update=True)
        )
