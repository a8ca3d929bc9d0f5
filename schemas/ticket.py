"""A Ticket: one unit of authorised work."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from schemas.address import Address
from schemas.base import State, Value
from schemas.binding import Binding, BindingTerms
from schemas.ids import TargetKind, ThreadKey, session_key
from schemas.mandate import Mandate, MandateStanding
from schemas.permission import Ruling
from schemas.phrase import Phrase
from schemas.report import Attention, Report
from schemas.trigger import Mode, Trigger
from schemas.write import Persona

Phase = Literal[
    "starting",  # hooks run and the thread is bound
    "working",
    "waiting",
    "finishing",  # ready, once its pull requests and children are done
    "blocked",
    "interrupted",
    "ended",
    "stopped",
    "discarded",  # the spawn failed, so it never was a Ticket to anyone
]
OPEN_PHASES: tuple[Phase, ...] = ("starting", "working", "waiting", "finishing", "blocked", "interrupted")
BUSY_PHASES: tuple[Phase, ...] = ("starting", "working")
DEAD_PHASES: tuple[Phase, ...] = ("stopped", "discarded")

SubscriptionKind = Literal["origin", "attached", "pinned", "followed"]
ExecutorKind = Literal["command", "acp", "builtin"]


class AgentTerms(Value):
    """What workflows need to know of an agent."""

    id: str
    executor: ExecutorKind
    persona: Persona
    rerun: bool = False
    models: tuple[str, ...] = ()  # the names that people may choose, the default first

    @property
    def target_kind(self) -> TargetKind:
        return "acp" if self.executor == "acp" else "subagent"

    @property
    def reads_context(self) -> bool:
        """A `command` cannot tell context from an order, so it is given none."""
        return self.executor != "command"


class TicketTerms(Value):
    """Settings that a Ticket keeps from its start, so that a replay sees the same ones."""

    cleanup_after_hours: float = 168
    idle_end_hours: float = 14 * 24
    max_children: int = 5
    max_spawn_depth: int = 1
    heartbeat_seconds: float = 6
    host_patience_seconds: float = 600
    history_events: int = 800
    hooks: tuple[str, ...] = ()  # those that a plugin implements; the others cost no activity
    has_repos: bool = False  # so its repository is chosen before its first turn


class Input(Value):
    """Something for the Executor: a Trigger, a child's Report, or Threadwork's own note."""

    id: str
    kind: Literal["trigger", "child", "policy", "resume"] = "trigger"
    trigger: Trigger | None = None
    note: Phrase | None = None
    report: Report | None = None
    authority: bool = False
    wakes: bool = True
    unread: bool = False  # it is kept for `/retry`, and no agent has seen it
    followed: bool = False  # from a Thread that the agent only follows, where it does not answer

    @property
    def by_person(self) -> bool:
        """A person wrote it to this Ticket."""
        trigger = self.trigger
        return trigger is not None and trigger.by_person and trigger.kind != "event" and not self.followed


class TicketCard(Value):
    """What others know of a Ticket. It is a hint; the Ticket owns the truth."""

    id: str
    revision: int = 0
    label: str
    agent: str
    session_key: str
    sender: str
    phase: Phase
    mode: Mode = "run"
    number: int | None = None  # within its place; the store gives it
    place: str
    bound_thread: ThreadKey | None = None
    revoked: bool = False

    @property
    def open(self) -> bool:
        return self.phase in OPEN_PHASES

    def unlabelled(self) -> "TicketCard":
        """For a place whose people may not know what was asked, or where."""
        return self.model_copy(update={"label": self.id, "bound_thread": None})


class Child(Value):
    id: str
    trigger_id: str
    thread: ThreadKey
    done: bool = False


class Ticket(State):
    """A Ticket's whole state. The store keeps a snapshot of it."""

    id: str
    revision: int = 0
    label: str
    agent: AgentTerms
    model: str | None = None  # of the agent's `models`, where someone has chosen
    terms: TicketTerms
    mandate: Mandate
    mandate_standing: MandateStanding = "valid"
    checked_policy: str  # the latest version under which the Mandate is known to hold
    decisions: list[str]
    request: Trigger
    mode: Mode = "run"
    thread_wanted: Literal["no", "if_possible", "required"] = "no"
    binding_terms: BindingTerms = BindingTerms()
    run_timeout_seconds: float | None = None
    suggested_repo: str | None = None  # by the assessor
    repo_settled: bool = False
    phase: Phase = "starting"
    created_at: datetime
    changed_at: datetime  # of the phase
    rested: Phase = "waiting"  # where its last turn left it
    stopped_by: str | None = None
    stopped_after_end: bool = False  # so the stop cut no work short
    interrupted_at: datetime | None = None
    cleaned: bool = False  # its directory has been dealt with since the last turn

    inputs: list[Input] = Field(default_factory=list)  # waiting for an Assignment
    running: list[Input] = Field(default_factory=list)  # with the current Assignment
    retryable: list[Input] = Field(default_factory=list)  # of the turn that failed or was interrupted
    steered: list[str] = Field(default_factory=list)  # among `inputs`, what the running turn has been given
    signs: dict[str, Address] = Field(default_factory=dict)  # by Input, the messages that show that they wait
    seen: list[str] = Field(default_factory=list)
    assignments: int = 0
    last_run: int = 0  # the last Assignment that got as far as running
    cut_offs: int = 0  # in a row
    misfires: int = 0  # Assignments in a row that never ran
    handed_over_at: int = 0  # Assignments up to this one were another agent's
    renewed_at: int = 0  # Assignments up to this one came before the latest `/new`
    bot_turns: int = 0  # in a row
    host: str | None = None  # the one that has its directory
    host_gone: bool = False  # people have been told that it does not answer
    session_id: str | None = None
    attention: Attention | None = None
    ruling: Ruling | None = None  # the latest
    grants: list[str] = Field(default_factory=list)  # what people have allowed for this task, as rules
    last_report: Report | None = None
    trouble: Phrase | None = None  # why it is blocked or has failed, where no Report says

    subscriptions: dict[ThreadKey, SubscriptionKind] = Field(default_factory=dict)
    awaited: list[ThreadKey] = Field(default_factory=list)  # open pull requests
    binding: Binding | None = None
    children: list[Child] = Field(default_factory=list)
    parent_told: bool = False
    writes: int = 0
    endings: int = 0

    @property
    def state(self) -> Literal["open", "ended"]:
        return "open" if self.phase in OPEN_PHASES else "ended"

    @property
    def is_asking(self) -> bool:
        """Its Attention can be answered now. During a turn, only one that the turn itself waits on can."""
        attention = self.attention
        return attention is not None and (self.phase != "working" or attention.assignment == self.assignments)

    @property
    def failed(self) -> bool:
        return self.phase == "ended" and self.last_report is not None and self.last_report.kind == "failed"

    @property
    def requester(self) -> Address:
        return self.request.reply_to

    @property
    def depth(self) -> int:
        return self.request.parent.depth + 1 if self.request.parent else 0

    @property
    def session_key(self) -> str:
        return session_key(self.agent.id, self.agent.target_kind, self.id)

    @property
    def card(self) -> TicketCard:
        return TicketCard(
            id=self.id,
            revision=self.revision,
            label=self.label,
            agent=self.agent.id,
            session_key=self.session_key,
            sender=self.mandate.sender_key,
            phase=self.phase,
            mode=self.mode,
            place=self.request.place,
            bound_thread=self.binding.thread if self.binding else None,
            revoked=self.mandate_standing == "revoked",
        )
