"""The workflows' inputs: everything that a run hands to the next when it continues as new."""

from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from schemas.base import State
from schemas.binding import Binding
from schemas.calls import Arrival
from schemas.decision import Assessment, Decision, Disposition
from schemas.ids import ThreadKey
from schemas.outbox import Outbox
from schemas.signals import InputAnswer, Order, ThreadSignal, TicketSignal
from schemas.spawn import SpawnVerdict
from schemas.thread import Admitted, Terms, ThreadMemory
from schemas.ticket import Phase, Ticket
from schemas.versions import FIRST_RULES, NEWEST_RULES, rules_needed
from schemas.write import Write


class Routing(State):
    """A Trigger that the Thread keeps until each Ticket has taken or refused it."""

    item: Admitted
    relay_for: ThreadKey | None = None  # its home, if that is another Thread
    offers: dict[str, bool] = Field(default_factory=dict)  # by Ticket: whether it could revive
    tickets: list[str] = Field(default_factory=list)  # yet to answer
    threads: list[ThreadKey] = Field(default_factory=list)  # likewise
    relayed_at: datetime | None = None
    patient_with: str | None = None  # of `tickets`, the one that may keep its answer until its turn ends
    hurried: bool = False
    fresh: bool = True  # it has waited for nothing since the gate judged it
    evaluated: bool = False  # it was in an accept's batch, so even a bot's message stays with that Ticket
    reached: bool = False
    kept: bool = False  # it stays with a Ticket, and skips Eval
    unless_recorded: str | None = None  # as in an Arrival

    def answered_by(self, ticket_id: str) -> None:
        self.tickets.remove(ticket_id)
        if self.patient_with == ticket_id:
            self.patient_with = None

    @property
    def only_patient(self) -> bool:
        """All that it awaits is an answer that may take a whole turn."""
        return self.tickets == [self.patient_with] and not self.threads


class RunningEval(State):
    policy_version: str
    batch: list[int]  # by seq; the Decision rests on the first
    assessment: Assessment | None = None  # set while the Policy's version is checked again


class StopMark(NamedTuple):
    """What its sender wrote before this is withdrawn, whenever it arrives."""

    at: datetime
    seq: int  # for Sources whose clock has only whole seconds


class Run(State):
    rules_version: int = FIRST_RULES  # fixed when the run starts
    next_rules_version: int = FIRST_RULES  # if higher, it hands over at its next quiet moment
    outbox: Outbox = Field(default_factory=Outbox)

    def understands(self, value: object) -> bool:
        return self.rules_version >= NEWEST_RULES or self.rules_version >= rules_needed(value)


class ThreadRun(Run):
    key: ThreadKey
    loaded: bool = False
    memory: ThreadMemory = Field(default_factory=ThreadMemory)
    terms: Terms | None = None
    seq: int = 0
    recent: list[str] = Field(default_factory=list)  # Trigger ids, to drop duplicates
    used: list[str] = Field(default_factory=list)  # those that reached a Ticket, for edits
    deferred: list[ThreadSignal] = Field(default_factory=list)  # until the memory is loaded
    postponed: list[ThreadSignal] = Field(default_factory=list)  # until a run with newer rules
    stops: list[Arrival] = Field(default_factory=list)
    inbox: list[Arrival] = Field(default_factory=list)
    routing: list[Routing] = Field(default_factory=list)
    waiting: list[Admitted] = Field(default_factory=list)  # for a Decision
    eval: RunningEval | None = None
    stopped: dict[str, StopMark] = Field(default_factory=dict)  # by sender, the latest last
    withdrawn: list[str] = Field(default_factory=list)  # Triggers that were deleted or recalled
    closing: bool = False

    # Not yet in the store.
    saved_outline: str = ""
    unclaimed: list[Arrival] = Field(default_factory=list)
    decisions: list[Decision] = Field(default_factory=list)
    dispositions: list[Disposition] = Field(default_factory=list)


class Proposal(State):
    """A binding that its Thread has yet to confirm."""

    binding: Binding
    order: Order | None = None  # the `/focus` that asked for it


class TicketRun(Run):
    id: str
    ticket: Ticket | None = None  # None: load its snapshot
    lost: bool = False  # its own workflow was terminated or cancelled, and this run winds it up
    forgotten: bool = False  # it is lost because Temporal no longer has that workflow
    begun: bool = False
    deferred: list[TicketSignal] = Field(default_factory=list)  # until it is loaded, or its Mandate checked
    postponed: list[TicketSignal] = Field(default_factory=list)  # until a run with newer rules
    focusing: list[Order] = Field(default_factory=list)
    proposals: list[Proposal] = Field(default_factory=list)
    answers: list[tuple[ThreadKey, InputAnswer]] = Field(default_factory=list)  # owed for offers
    untold: dict[ThreadKey, list[str]] = Field(default_factory=dict)  # patient offers that it has taken
    told: dict[ThreadKey, Phase] = Field(default_factory=dict)
    after_kill: list[Write] = Field(default_factory=list)  # said only once the processes are dead
    linger_until: datetime | None = None
    cancelled: bool = False
    spawns: dict[str, SpawnVerdict] = Field(default_factory=dict)  # of the running turn, by child

    # Not yet in the store.
    saved_revision: int = -1
    saved_closed: bool = False
    dropped_writes: list[str] = Field(default_factory=list)
    dispositions: list[Disposition] = Field(default_factory=list)
