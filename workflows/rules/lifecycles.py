"""The lifecycles of a Ticket, its Mandate and an Assignment, as tables.

A move that is not in a table does not exist. For a Ticket it is a bug and raises; for an Assignment it is a
lost race, and the caller is told.
"""

from typing import Literal

from schemas.mandate import MandateStanding
from schemas.ticket import OPEN_PHASES, Phase

TicketEvent = Literal[
    "spawned",
    "spawn_failed",
    "wake",  # an Assignment starts
    "revive",
    "waiting",
    "ready",
    "ready_with_dependents",
    "dependents_done",
    "blocked",
    "failed_in_session",
    "failed_in_run",
    "dropped",
    "interrupt",
    "release",  # a person wrote or retried
    "idle",
    "stop",
]

TICKET: dict[Phase, dict[TicketEvent, Phase]] = {
    "starting": {"spawned": "waiting", "spawn_failed": "discarded", "stop": "stopped"},
    "waiting": {
        "wake": "working",
        "dropped": "ended",
        "interrupt": "interrupted",
        "idle": "ended",
        "stop": "stopped",
    },
    "working": {
        "waiting": "waiting",
        "ready": "ended",
        "ready_with_dependents": "finishing",
        "blocked": "blocked",
        "failed_in_session": "blocked",
        "failed_in_run": "ended",
        "dropped": "ended",
        "interrupt": "interrupted",
        "stop": "stopped",
    },
    "finishing": {
        "wake": "working",
        "dependents_done": "ended",
        "interrupt": "interrupted",
        "idle": "ended",
        "stop": "stopped",
    },
    "blocked": {"release": "waiting", "idle": "ended", "stop": "stopped"},
    "interrupted": {"release": "waiting", "idle": "ended", "stop": "stopped"},
    "ended": {"revive": "waiting", "stop": "stopped"},
    "stopped": {},
    "discarded": {},
}

MandateEvent = Literal["stop", "basis_gone"]

MANDATE: dict[MandateStanding, dict[MandateEvent, MandateStanding]] = {
    "valid": {"stop": "withdrawn", "basis_gone": "revoked"},
    "revoked": {"stop": "withdrawn"},
    "withdrawn": {},
}

AssignmentEvent = Literal["start", "finish", "settle"]

# The new state, and how the Assignment ended if it did.
ASSIGNMENT: dict[str, dict[AssignmentEvent, tuple[str, str | None]]] = {
    "pending": {"start": ("running", None), "settle": ("ended", "never_ran")},
    "running": {"finish": ("ended", "finished"), "settle": ("ended", "cut_off")},
    "ended": {},
}


class IllegalMove(Exception):
    pass


def ticket_after(phase: Phase, event: TicketEvent) -> Phase:
    if event not in TICKET[phase]:
        raise IllegalMove(f"A Ticket that is {phase} cannot take the event {event!r}")
    return TICKET[phase][event]


def ends(before: Phase, after: Phase) -> bool:
    return before in OPEN_PHASES and after not in OPEN_PHASES


def mandate_after(standing: MandateStanding, event: MandateEvent) -> MandateStanding:
    return MANDATE[standing].get(event, standing)


def assignment_after(state: str, event: AssignmentEvent) -> tuple[str, str | None] | None:
    return ASSIGNMENT[state].get(event)
