"""What workflows ask of activities. Each job is declared once, here: its request, result, timing and summary."""

from typing import Annotated, Generic, Literal

from pydantic import Field

from schemas.address import Address
from schemas.base import Value, plain
from schemas.binding import Binding, BindingTerms
from schemas.decision import Assessment, Decision, Disposition, Standing
from schemas.hooks import EndedEvent, SpawnedEvent, SpawningEvent, SpawningResult, Subagent
from schemas.ids import ThreadKey
from schemas.jobs import A_FEW_TIMES, FOR_HOURS, ONCE, Call, Failed, R_co, Retry, Timing
from schemas.mandate import Mandate
from schemas.permission import Ruling
from schemas.phrase import Phrase
from schemas.phrases.render import render
from schemas.report import AssignmentResult, Attention, Report
from schemas.signals import ThreadSignal
from schemas.thread import Admission, Admitted, Terms, ThreadMemory
from schemas.ticket import Input, Ticket, TicketCard
from schemas.trigger import Trigger
from schemas.turn import Cleanup
from schemas.write import File, Outcome, Write

# A backlog's batch is hundreds of statements. Cut off for being slow, it would be begun again for ever.
_BATCH = Timing(600, heartbeats=True, local_first=True)
_HOOK = Timing(300, FOR_HOURS, heartbeats=True)


class LoadThread(Call[ThreadMemory]):
    type: Literal["load_thread"] = "load_thread"
    thread: ThreadKey

    timing = Timing(10, local_first=True)

    def summary(self) -> str:
        return "Load the memory"


class Arrival(Value):
    seq: int
    trigger: Trigger
    claim: str | None = None  # None: it was claimed before, and is only judged again
    offered: tuple[str, ...] = ()  # Tickets that have had their say
    handed_back_by: str | None = None
    attempts: int = 0
    acknowledged: bool = False
    any_age: Annotated[bool, Field(alias="excused")] = False  # it was in time once, or `/retry` asked for it
    unless_recorded: str | None = None  # a Disposition's id; if the store has it, a Ticket took the Trigger


class Admissions(Value):
    items: tuple[Admission, ...]
    terms: Terms | None = None  # None: as the Thread knows them


class Admit(Call[Admissions]):
    """Claim Triggers in the store and put them through the gate."""

    type: Literal["admit"] = "admit"
    thread: ThreadKey
    arrivals: tuple[Arrival, ...]
    known_terms: str | None = None
    urgent: bool = False  # stops: go on without the store if it is slow

    timing = _BATCH

    def summary(self) -> str:
        return f"Gate {len(self.arrivals)} Trigger(s)" if self.arrivals else "Check the Policy version"

    @property
    def is_stop(self) -> bool:
        return self.urgent


class Assessed(Value):
    """With neither field, the Policy changed meanwhile and the Eval is void."""

    assessment: Assessment | None = None
    error: str | None = None


class Assess(Call[Assessed | Failed]):
    type: Literal["assess"] = "assess"
    thread: ThreadKey
    policy_version: str
    seconds: float
    batch: tuple[Admitted, ...]  # the Decision rests on the first; the others are waiting too
    tickets: tuple[TicketCard, ...]
    decisions: tuple[Decision, ...]

    timing = Timing(3600, ONCE, heartbeats=True)  # it keeps its own time
    long = True

    def summary(self) -> str:
        return "Assess the batch"


class RecordThread(Call[None]):
    type: Literal["record_thread"] = "record_thread"
    thread: ThreadKey
    memory: ThreadMemory | None = None  # None: unchanged
    # Each under its own claim. This may be written by a workflow task that then times out and is run again.
    unclaimed: tuple[Arrival, ...] = ()
    decisions: tuple[Decision, ...] = ()
    dispositions: tuple[Disposition, ...] = ()

    timing = _BATCH

    def summary(self) -> str:
        return "Record"


class Forward(Call[None]):
    """Signal a Thread, and start its workflow if need be, which a workflow cannot do by itself."""

    type: Literal["forward"] = "forward"
    thread: ThreadKey
    signal: ThreadSignal

    timing = Timing(10)

    def summary(self) -> str:
        return "Signal a Thread"


class CheckRevivable(Call[bool]):
    type: Literal["check_revivable"] = "check_revivable"
    ticket_id: str

    timing = Timing(10)

    def summary(self) -> str:
        return "Look for a snapshot to revive"


class Snapshot(Value):
    ticket: Ticket | None = None


class LoadTicket(Call[Snapshot]):
    type: Literal["load_ticket"] = "load_ticket"
    ticket_id: str

    timing = Timing(10, local_first=True)

    def summary(self) -> str:
        return "Load the snapshot"


class RecordTicket(Call[None]):
    type: Literal["record_ticket"] = "record_ticket"
    ticket: Ticket
    closed: bool = False  # its workflow is about to close, so this snapshot may revive it
    dropped_writes: tuple[str, ...] = ()
    dispositions: tuple[Disposition, ...] = ()

    timing = _BATCH

    def summary(self) -> str:
        return "Record"


class MandateCheck(Value):
    policy_version: str
    holds: bool


class CheckMandate(Call[MandateCheck]):
    type: Literal["check_mandate"] = "check_mandate"
    mandate: Mandate
    agent: str

    timing = Timing(10, local_first=True)

    def summary(self) -> str:
        return "Check the Mandate against the Policy"


class RepoChoice(Value):
    report: Report | None = None  # a question or a refusal, and so no choice yet
    repo: str | None = None
    answers: tuple[str, ...] = ()  # the messages that only answered the question
    notice: Phrase | None = None


class ChooseRepo(Call[RepoChoice]):
    type: Literal["choose_repo"] = "choose_repo"
    mandate: Mandate
    agent: str
    request: Trigger
    later: tuple[Trigger, ...] = ()  # what people with authority have written since
    suggested: str | None = None
    asked: bool = False

    timing = Timing(10, local_first=True)

    def summary(self) -> str:
        return "Choose the repository"


class CallSpawning(Call[SpawningResult | Failed]):
    type: Literal["subagent_spawning"] = "subagent_spawning"
    event: SpawningEvent

    timing = _HOOK
    long = True

    def summary(self) -> str:
        return "Hook: subagent spawning"


class CallSpawned(Call[None]):
    type: Literal["subagent_spawned"] = "subagent_spawned"
    event: SpawnedEvent

    timing = _HOOK

    def summary(self) -> str:
        return "Hook: subagent spawned"


class CallEnded(Call[None]):
    type: Literal["subagent_ended"] = "subagent_ended"
    event: EndedEvent

    timing = _HOOK

    def summary(self) -> str:
        return "Hook: subagent ended"


class PrepareBinding(Call[SpawningResult | Failed]):
    type: Literal["prepare_binding"] = "prepare_binding"
    subagent: Subagent
    at: Address
    terms: BindingTerms

    timing = Timing(300, A_FEW_TIMES, heartbeats=True)
    long = True

    def summary(self) -> str:
        return "Prepare a thread to bind"


class OnHost(Call[R_co], Generic[R_co]):
    """Work on a Ticket's directory or processes. Its result has `elsewhere`, for a worker on the wrong host."""

    ticket_id: str
    host: str | None = None  # None: it has no directory yet
    patience_seconds: float = 10  # for that host to take it up


class RunAssignment(OnHost[AssignmentResult | Failed]):
    type: Literal["run_assignment"] = "run_assignment"
    number: int
    agent_id: str
    model: str | None = None
    label: str
    mandate: Mandate
    inputs: tuple[Input, ...]
    first: bool
    request: Trigger
    address: Address  # where its answer will go
    binding: Binding | None = None
    session_id: str | None = None
    takes_rulings: bool = False  # its Ticket's rules let a turn wait for permission
    ruling: Ruling | None = None  # that an Input brings
    grants: tuple[str, ...] = ()
    attention: Attention | None = None
    steerable: bool = False  # its Ticket's rules know of messages that join a turn
    subscriptions: tuple[ThreadKey, ...] = ()
    timeout_seconds: float | None = None  # None: the agent's own
    heartbeat_seconds: float
    record: RecordTicket | None = None  # to be written with the start marker, which saves a job of its own

    timing = Timing(30 * 86_400, ONCE, heartbeats=True)  # it keeps its own time
    long = True

    def summary(self) -> str:
        asked = next((item.trigger for item in reversed(self.inputs) if item.trigger), None)
        about = f", {plain(asked.actor.name, 12)}: {plain(asked.text, 36)}" if asked else ""
        return f"Assignment {self.number} to {plain(self.agent_id, 20)}{about}"

    @property
    def id(self) -> str:
        return assignment_id(self.ticket_id, self.number)


def assignment_id(ticket_id: str, number: int) -> str:
    return f"{ticket_id}/{number}"


class SettleAssignment(OnHost[AssignmentResult | Failed]):
    """Kill the Ticket's processes, bar the Assignment from starting or finishing, and say how far it got."""

    type: Literal["settle_assignment"] = "settle_assignment"
    number: int

    timing = Timing(60, heartbeats=True)

    def summary(self) -> str:
        return f"Kill and settle Assignment {self.number}"

    @property
    def is_stop(self) -> bool:
        return True


class SaveCheckpoint(OnHost[Cleanup | Failed]):
    """For a turn that was cut off. One that finishes saves its own."""

    type: Literal["save_checkpoint"] = "save_checkpoint"
    number: int

    timing = Timing(1800, A_FEW_TIMES, heartbeats=True)
    long = True

    def summary(self) -> str:
        return f"Save the work of Assignment {self.number}"


class Shown(Value):
    lines: tuple[Phrase, ...]
    file: File | None = None
    outcome: Outcome = "ok"


class ShowChanges(Call[Shown]):
    type: Literal["show_changes"] = "show_changes"
    ticket_id: str
    trigger: Trigger  # the command

    timing = Timing(60)

    def summary(self) -> str:
        return "Read the Ticket's changes"


class Responded(Value):
    write: Write | None = None  # the ledger has it, with all its words


class Respond(Call[Responded]):
    """Carry out a command that concerns no Ticket, or tell an unlisted person whom to ask."""

    type: Literal["respond"] = "respond"
    trigger: Trigger
    standing: Standing
    ticket_ids: tuple[str, ...] = ()  # of its Thread, the one that it means first
    turn_away: bool = False

    timing = Timing(30)

    def summary(self) -> str:
        command = self.trigger.command
        return f"Respond to /{command.name}" if command and not self.turn_away else "Tell an unlisted person"


class ExportLog(Call[Shown]):
    type: Literal["export_log"] = "export_log"
    ticket_id: str
    trigger: Trigger  # the command

    timing = Timing(60)

    def summary(self) -> str:
        return "Write the last turn's log"


class Deliver(Call[None]):
    type: Literal["deliver"] = "deliver"
    write: Write

    # The ledger counts the failures and ends this, so that our own downtime uses up none of the attempts.
    # What is said after a stop must not overtake a post that is on its way, so a cancellation is awaited.
    timing = Timing(600, Retry(0.5, 300), heartbeats=True, awaits_cancellation=True)
    resumable = True  # it may be retrying for hours, and the ledger knows how far it got

    def summary(self) -> str:
        write = self.write
        words = write.text or (render(write.phrase) if write.phrase else "")
        return f"Deliver {write.kind}" + (f": {plain(words, 40)}" if words else "")


class CleanTicket(OnHost[Cleanup]):
    type: Literal["clean_ticket"] = "clean_ticket"

    timing = Timing(600, heartbeats=True)
    long = True

    def summary(self) -> str:
        return "Remove the directory"
