"""What workflows ask of activities, and the results. A request's `type` is its activity's name."""

from typing import Literal

from schemas.address import Address
from schemas.base import Value
from schemas.binding import Binding, BindingTerms
from schemas.decision import Assessment, Decision, Disposition
from schemas.hooks import EndedEvent, SpawnedEvent, SpawningEvent, Subagent
from schemas.ids import ThreadKey
from schemas.mandate import Mandate
from schemas.report import Attention
from schemas.signals import ThreadSignal
from schemas.thread import Admission, Admitted, Terms, ThreadMemory
from schemas.ticket import Input, Ticket, TicketCard
from schemas.trigger import Trigger
from schemas.write import Write


class LoadThread(Value):
    type: Literal["load_thread"] = "load_thread"
    thread: ThreadKey


class Arrival(Value):
    seq: int
    trigger: Trigger
    claim: str | None = None  # None: it was claimed before, and is only judged again
    offered: tuple[str, ...] = ()  # Tickets that have had their say
    handed_back_by: str | None = None
    attempts: int = 0
    acknowledged: bool = False
    excused: bool = False  # a person asked for it with `/retry`, so its age does not matter


class Admit(Value):
    """Claim Triggers in the store and put them through the gate."""

    type: Literal["admit"] = "admit"
    thread: ThreadKey
    arrivals: tuple[Arrival, ...]
    known_terms: str | None = None
    urgent: bool = False  # stops: go on without the store if it is slow


class Admissions(Value):
    items: tuple[Admission, ...]
    terms: Terms | None = None  # None: as the Thread knows them


class Assess(Value):
    type: Literal["assess"] = "assess"
    thread: ThreadKey
    policy_version: str
    seconds: float
    batch: tuple[Admitted, ...]  # the Decision rests on the first; the others are waiting too
    tickets: tuple[TicketCard, ...]
    decisions: tuple[Decision, ...]


class Assessed(Value):
    """With neither field, the Policy changed meanwhile and the Eval is void."""

    assessment: Assessment | None = None
    error: str | None = None


class RecordThread(Value):
    type: Literal["record_thread"] = "record_thread"
    thread: ThreadKey
    memory: ThreadMemory | None = None  # None: unchanged
    # Each under its own claim. This may be written by a workflow task that then times out and is run again.
    unclaimed: tuple[Arrival, ...] = ()
    decisions: tuple[Decision, ...] = ()
    dispositions: tuple[Disposition, ...] = ()


class Forward(Value):
    """Signal a Thread whose workflow is not running, which a workflow cannot do by itself."""

    type: Literal["forward"] = "forward"
    thread: ThreadKey
    signal: ThreadSignal


class CheckRevivable(Value):
    type: Literal["check_revivable"] = "check_revivable"
    ticket_id: str


class LoadTicket(Value):
    type: Literal["load_ticket"] = "load_ticket"
    ticket_id: str


class Snapshot(Value):
    ticket: Ticket | None = None


class CheckMandate(Value):
    type: Literal["check_mandate"] = "check_mandate"
    mandate: Mandate
    agent: str


class MandateCheck(Value):
    policy_version: str
    holds: bool


class CallSpawning(Value):
    type: Literal["subagent_spawning"] = "subagent_spawning"
    event: SpawningEvent


class CallSpawned(Value):
    type: Literal["subagent_spawned"] = "subagent_spawned"
    event: SpawnedEvent


class CallEnded(Value):
    type: Literal["subagent_ended"] = "subagent_ended"
    event: EndedEvent


class PrepareBinding(Value):
    type: Literal["prepare_binding"] = "prepare_binding"
    subagent: Subagent
    at: Address
    terms: BindingTerms


class OnHost(Value):
    """Work on a Ticket's directory or processes."""

    ticket_id: str
    host: str | None = None  # None: it has no directory yet
    patience_seconds: float = 10  # for that host to take it up


class RunAssignment(OnHost):
    type: Literal["run_assignment"] = "run_assignment"
    number: int
    agent_id: str
    label: str
    mandate: Mandate
    inputs: tuple[Input, ...]
    first: bool
    request: Trigger
    address: Address  # where its answer will go
    binding: Binding | None = None
    session_id: str | None = None
    attention: Attention | None = None
    subscriptions: tuple[ThreadKey, ...] = ()
    timeout_seconds: float | None = None  # None: the agent's own
    heartbeat_seconds: float

    @property
    def id(self) -> str:
        return assignment_id(self.ticket_id, self.number)


def assignment_id(ticket_id: str, number: int) -> str:
    return f"{ticket_id}/{number}"


class SettleAssignment(OnHost):
    """Kill the Ticket's processes, bar the Assignment from starting or finishing, and say how far it got."""

    type: Literal["settle_assignment"] = "settle_assignment"
    number: int


class Deliver(Value):
    type: Literal["deliver"] = "deliver"
    write: Write


class RecordTicket(Value):
    type: Literal["record_ticket"] = "record_ticket"
    ticket: Ticket
    closed: bool = False  # its workflow is about to close, so this snapshot may revive it
    dropped_writes: tuple[str, ...] = ()
    dispositions: tuple[Disposition, ...] = ()


class CleanTicket(OnHost):
    type: Literal["clean_ticket"] = "clean_ticket"
