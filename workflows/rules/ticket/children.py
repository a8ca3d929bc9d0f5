"""A Ticket's children: its agent's spawns, their verdicts and their results."""

from schemas.ids import ticket_id_for
from schemas.phrase import Phrase, say
from schemas.runs import TicketRun
from schemas.signals import Arrivals, ChildNews, ChildStarted, SpawnChild
from schemas.spawn import SpawnQuestion, SpawnVerdict
from schemas.ticket import Child, Input
from schemas.trigger import Parent
from schemas.versions import SECOND_RULES
from workflows.rules.ticket.core import TicketCore

MAX_DONE_CHILDREN = 50  # remembered, so that a stop reaches those that live on in a thread
MAX_SPAWNS = 50  # in one turn, refused ones too


def spawn(t: TicketCore, request: SpawnChild) -> None:
    """The child is in the state before its Trigger leaves, so a stop cannot miss it."""
    ticket, trigger, child_id = t.ticket, request.trigger, ticket_id_for(request.trigger.id)
    assert trigger.command is not None
    if any(child.trigger_id == trigger.id for child in ticket.children):
        return
    problem = _problem(t)
    if problem is None:
        done = [child for child in ticket.children if child.done][-MAX_DONE_CHILDREN:]
        child = Child(id=child_id, trigger_id=trigger.id, thread=trigger.home)
        ticket.children = [*done, *(other for other in ticket.children if not other.done), child]
    if awaited := gives_verdicts(t.run) and len(t.run.spawns) < MAX_SPAWNS:
        t.run.spawns[child_id] = SpawnVerdict(refusal=problem)
    parent = Parent(
        ticket_id=ticket.id,
        agent=ticket.agent.id,
        depth=ticket.depth,
        mandate=ticket.mandate,
        awaits_start=awaited,
    )
    # A refused spawn still goes to its Thread, so that the record has it.
    command = trigger.command.model_copy(update={"problem": problem})
    trigger = trigger.model_copy(update={"parent": parent, "command": command})
    t.to_thread(trigger.home, Arrivals(triggers=(trigger,)))


def _problem(t: TicketCore) -> Phrase | None:
    ticket, terms = t.ticket, t.ticket.terms
    if ticket.depth >= terms.max_spawn_depth:
        return say("spawn_too_deep", limit=terms.max_spawn_depth)
    if sum(not child.done for child in ticket.children) >= terms.max_children:
        return say("too_many_children", limit=terms.max_children)
    return None


def gives_verdicts(run: TicketRun) -> bool:
    return run.rules_version >= SECOND_RULES


def verdict_for(run: TicketRun, question: SpawnQuestion) -> SpawnVerdict | None:
    """None while there is reason to wait."""
    verdict, ticket = run.spawns.get(question.child_id, SpawnVerdict()), run.ticket
    running = ticket is not None and (ticket.phase, ticket.assignments) == ("working", question.assignment)
    return None if running and not verdict.decided else verdict


def on_started(t: TicketCore, signal: ChildStarted) -> None:
    _decide(t, signal.child.id, SpawnVerdict(child=signal.child))


def on_news(t: TicketCore, signal: ChildNews) -> None:
    ticket = t.ticket
    if not signal.report:  # it was refused, or stopped before it had started
        _decide(t, signal.child_id, SpawnVerdict(refusal=signal.note))
    child = next((child for child in ticket.children if child.id == signal.child_id and not child.done), None)
    if child is None or t.dead:
        return
    ticket.children.remove(child)
    if signal.started:
        ticket.children.append(child.model_copy(update={"done": True}))
    # The tool call has already told the agent of a refusal, so that needs no turn.
    wakes = signal.started and ticket.state == "open"
    t.add_input(
        Input(id=f"child:{child.id}", kind="child", note=signal.note, report=signal.report, wakes=wakes)
    )


def _decide(t: TicketCore, child_id: str, verdict: SpawnVerdict) -> None:
    if child_id in t.run.spawns and not t.run.spawns[child_id].decided:
        t.run.spawns[child_id] = verdict
