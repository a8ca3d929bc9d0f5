"""What an agent asks of its Ticket through its tools."""

from schemas import signals
from schemas.phrase import say
from schemas.versions import SECOND_RULES
from workflows.rules.machine import remember
from workflows.rules.ticket import children, permissions, steering
from workflows.rules.ticket.core import MAX_QUEUED_WRITES, MAX_SEEN, TicketCore
from workflows.rules.ticket.orders import MAX_SUBSCRIPTIONS


def on_request(t: TicketCore, request: signals.AgentRequest) -> None:
    if t.ticket.phase != "working" or request.assignment != t.ticket.assignments:
        return  # too late: the turn was stopped, interrupted or cut off
    t.changed()
    match request:
        case signals.SpawnChild():
            children.spawn(t, request)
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
        case signals.AskPermission():
            permissions.ask(t, request.question)
        case signals.Steered():
            steering.on_steered(t, request.trigger_ids)
        case signals.Post():
            _post(t, request)
        case signals.WaitsForDisk():
            _tell_of_disk(t)


def _tell_of_disk(t: TicketCore) -> None:
    """Once for a turn, which each restart of its worker offers again under a new number."""
    ticket = t.ticket
    if ticket.running and (told := f"disk:{ticket.running[0].id}") not in ticket.seen:
        remember(ticket.seen, told, MAX_SEEN)
        for address in t.destinations(ticket.running):
            t.write(t.compose(address, phrase=say("waits_for_disk")))


def _is_bound(t: TicketCore, thread: str) -> bool:
    return t.ticket.binding is not None and t.ticket.binding.thread == thread


def _hand_back(t: TicketCore, request: signals.HandBackInput) -> None:
    ticket = t.ticket
    # One that joined the turn on its way is still among the waiting.
    held = ticket.running + (ticket.inputs if t.run.rules_version >= SECOND_RULES else [])
    item = next((item for item in held if item.id == request.trigger_id and item.by_person), None)
    if item and item.trigger and item.trigger.original_id != ticket.request.original_id:
        (ticket.running if item in ticket.running else ticket.inputs).remove(item)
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
        "choices": request.choices,
        "proposal": request.proposal,
        "persona": ticket.agent.persona,
    }
    address = request.address or t.destinations(ticket.running)[-1]
    t.write(t.compose(address, kind="file" if request.file else "reply", **content))
