"""What an agent asks of its Ticket through its tools."""

from schemas import signals
from schemas.ids import ticket_id_for
from schemas.phrase import Phrase, say
from schemas.ticket import Child
from schemas.trigger import Parent
from workflows.rules.machine import remember
from workflows.rules.ticket.core import MAX_QUEUED_WRITES, TicketCore
from workflows.rules.ticket.inputs import MAX_SEEN
from workflows.rules.ticket.orders import MAX_SUBSCRIPTIONS

MAX_DONE_CHILDREN = 50  # remembered, so that a stop reaches those that live on in a thread


def on_request(t: TicketCore, request: signals.AgentRequest) -> None:
    if t.ticket.phase != "working" or request.assignment != t.ticket.assignments:
        return  # too late: the turn was stopped, interrupted or cut off
    t.changed()
    match request:
        case signals.SpawnChild():
            _spawn(t, request)
        case signals.HandBackInput():
            _hand_back(t, request)
        case signals.Follow():
            _follow(t, request)
        case signals.Unfollow():
            if t.ticket.subscriptions.get(request.thread) in ("followed", "attached") and not _is_bound(
                t, request.thread
            ):
                del t.ticket.subscriptions[request.thread]
                t.to_thread(request.thread, signals.Unsubscribe(ticket_id=t.ticket.id))
        case signals.Post():
            _post(t, request)


def _is_bound(t: TicketCore, thread: str) -> bool:
    return t.ticket.binding is not None and t.ticket.binding.thread == thread


def _spawn(t: TicketCore, request: signals.SpawnChild) -> None:
    """The child is in the state before its Trigger leaves, so a stop cannot miss it."""
    ticket, trigger = t.ticket, request.trigger
    assert trigger.command is not None
    if any(child.trigger_id == trigger.id for child in ticket.children):
        return
    parent = Parent(ticket_id=ticket.id, agent=ticket.agent.id, depth=ticket.depth, mandate=ticket.mandate)
    problem = _spawn_problem(t)
    if problem is None:
        done = [child for child in ticket.children if child.done][-MAX_DONE_CHILDREN:]
        child = Child(id=ticket_id_for(trigger.id), trigger_id=trigger.id, thread=trigger.home)
        ticket.children = [*done, *(other for other in ticket.children if not other.done), child]
    # A refused spawn still goes to its Thread, so that the record has it.
    command = trigger.command.model_copy(update={"problem": problem})
    trigger = trigger.model_copy(update={"parent": parent, "command": command})
    t.to_thread(trigger.home, signals.Arrivals(triggers=(trigger,)))


def _spawn_problem(t: TicketCore) -> Phrase | None:
    ticket, terms = t.ticket, t.ticket.terms
    if ticket.depth >= terms.max_spawn_depth:
        return say("spawn_too_deep", limit=terms.max_spawn_depth)
    if sum(not child.done for child in ticket.children) >= terms.max_children:
        return say("too_many_children", limit=terms.max_children)
    return None


def _hand_back(t: TicketCore, request: signals.HandBackInput) -> None:
    ticket = t.ticket
    item = next((item for item in ticket.running if item.id == request.trigger_id and item.by_person), None)
    if item and item.trigger and item.trigger.original_id != ticket.request.original_id:
        ticket.running.remove(item)
        t.dispose(item.trigger, "fanned_out", say("handed_back", ticket=ticket.id))
        t.to_thread(item.trigger.home, signals.HandBack(trigger=item.trigger, ticket_id=ticket.id))


def _follow(t: TicketCore, request: signals.Follow) -> None:
    ticket, known = t.ticket, t.ticket.subscriptions.get(request.thread)
    if known is None and len(ticket.subscriptions) >= MAX_SUBSCRIPTIONS:
        return
    if request.pinned and request.thread not in ticket.awaited:
        ticket.awaited.append(request.thread)
    if known is None or (request.pinned and known != "origin"):
        kind = ticket.subscriptions[request.thread] = "pinned" if request.pinned else "followed"
        t.to_thread(request.thread, signals.Subscribe(ticket=ticket.card, kind=kind))


def _post(t: TicketCore, request: signals.Post) -> None:
    ticket = t.ticket
    if request.id in ticket.seen or t.queued_writes() >= MAX_QUEUED_WRITES:
        return
    remember(ticket.seen, request.id, MAX_SEEN)
    content = {
        "text": request.text,
        "body": request.body,
        "file": request.file,
        "persona": ticket.agent.persona,
    }
    address = request.address or t.destinations(ticket.running)[-1]
    t.write(t.compose(address, kind="file" if request.file else "reply", **content))
