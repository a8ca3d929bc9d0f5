"""The paths through the two workflows: each signal, activity, timer, change of phase and way to close."""

from unittest.mock import patch

from schemas.jobs import declared_calls
from tests.replay.saved import replay
from workflows import mail
from workflows.rules.lifecycles import TICKET, ticket_after
from workflows.rules.thread.machine import ThreadMachine
from workflows.rules.ticket import core
from workflows.rules.ticket.machine import TicketMachine

_CLOSINGS = ("completed", "continued_as_new", "cancel_requested")

EVERY_PATH = {
    *(("signal", "Thread", name) for name in mail.THREAD_SIGNALS),
    *(("signal", "Ticket", name) for name in mail.TICKET_SIGNALS),
    *(("job", call.__name__) for call in declared_calls()),
    *(("timer", "Thread", name) for name in ("retire", "ttl", "idle")),
    *(("timer", "Ticket", name) for name in ("idle", "cleanup", "linger")),
    *(("move", phase, event) for phase, moves in TICKET.items() for event in moves),
    *(("close", kind, how) for kind in ("Thread", "Ticket") for how in _CLOSINGS),
    ("queue", "of a host"),
}


async def paths_in(histories):
    """Replays them."""
    found = {path for history in histories for path in _in_events(history.events)}

    def noting(method, note):
        def noted(*args):
            found.add(note(*args))
            return method(*args)

        return noted

    def job(machine, effect, result):
        return "job", type(effect).__name__

    with (
        patch.object(core, "ticket_after", noting(ticket_after, lambda *move: ("move", *move))),
        patch.object(
            ThreadMachine, "fire", noting(ThreadMachine.fire, lambda _, it: ("timer", "Thread", it))
        ),
        patch.object(
            TicketMachine, "fire", noting(TicketMachine.fire, lambda _, it: ("timer", "Ticket", it))
        ),
        patch.object(ThreadMachine, "done", noting(ThreadMachine.done, job)),
        patch.object(TicketMachine, "done", noting(TicketMachine.done, job)),
    ):
        await replay(histories)
    return found


def _in_events(events):
    kind = events[0].workflow_execution_started_event_attributes.workflow_type.name
    for event in events:
        if name := event.workflow_execution_signaled_event_attributes.signal_name:
            yield "signal", kind, name
        activity = event.activity_task_scheduled_event_attributes
        if activity.activity_type.name:
            yield "job", activity.activity_type.name.title().replace("_", "")
        if "@" in activity.task_queue.name:
            yield "queue", "of a host"
        for how in _CLOSINGS:
            if event.HasField(f"workflow_execution_{how}_event_attributes"):
                yield "close", kind, how
