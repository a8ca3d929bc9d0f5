"""What the gate, the assessment and routing conclude about a Trigger."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from schemas.base import Value
from schemas.ids import ThreadKey
from schemas.mandate import Strength
from schemas.phrase import Phrase
from schemas.policy import Guests


class Standing(Value):
    """The gate's verdict on one Trigger under one Policy version."""

    policy_version: str
    listed: bool
    strength: Strength | None = None  # None: not admitted
    reason: Phrase
    agent: str  # the place's route, else the default
    routed: bool = False  # so new work here goes to no other
    agents: tuple[str, ...]  # those that this sender may use
    barred_repos: tuple[str, ...] = ()  # those whose `allowFrom` leaves this sender out
    guests: Guests = "wake"


class Assessment(Value):
    """A model's judgement, as it gave it. Nothing in it is trusted."""

    decision: Literal["accept", "stop", "ignore"]
    reason: str = ""
    scope: str | None = None
    label: str | None = None
    agent: str | None = None
    repo: str | None = None
    matched_rules: tuple[str, ...] = ()
    answer: str | None = None  # short, and needs no Ticket
    ticket: str | None = None  # to stop, or with `accept` to attach


class Decision(Value):
    """An Eval's outcome."""

    id: str
    kind: Literal["accept", "stop", "ignore", "unavailable"]
    thread: ThreadKey
    trigger_id: str  # the one that it rests on
    policy_version: str
    reason: Phrase
    at: datetime
    ticket_id: str | None = None
    matched_rules: tuple[str, ...] = ()
    would_accept: bool = False  # only `acceptMode: observe` held it back


DispositionKind = Literal["filtered", "evaluated", "fanned_out", "command"]

_USED_UNDER_FIRST_RULES = (
    "accepted_assessed",
    "accepted_by_rule",
    "accepted_explicit",
    "accepted_spawn",
    "answered",
    "attached_by_name",
    "fanned_out",
)


class Disposition(Value):
    """One thing that became of a Trigger."""

    id: str
    trigger_id: str
    thread: ThreadKey
    kind: DispositionKind
    reason: Phrase
    at: datetime
    standing: Standing | None = None
    ticket_id: str | None = None
    decision_id: str | None = None
    used: bool | None = None  # None: recorded under the first rules, where only the reason shows it

    @property
    def acted_on(self) -> bool:
        """The Trigger started a Ticket, reached one that answers there, or was answered."""
        return self.reason.key in _USED_UNDER_FIRST_RULES if self.used is None else self.used


# What became of a Trigger in all, as a person would put it. Of several, the earliest here counts.
Fate = Literal["not_started", "started", "answered", "passed_on", "command", "ignored", "undecided"]


def fate_of(dispositions: Sequence[Disposition]) -> Fate:
    return min(map(_fate, dispositions), key=get_args(Fate).index, default="undecided")


def _fate(item: Disposition) -> Fate:
    key = item.reason.key
    discarded = item.kind == "filtered" and key in ("spawn_failed", "no_threads_here")
    if discarded or key in ("unavailable", "agent_needs_restart"):
        return "not_started"
    if key.startswith("accepted_"):
        return "started"
    if key == "answered":
        return "answered"
    if item.kind == "fanned_out" or key == "attached_by_name":
        return "passed_on"
    refused_spawn = item.decision_id and not item.ticket_id
    return (
        "command" if key.startswith("stop_") or (item.kind == "command" and not refused_spawn) else "ignored"
    )
