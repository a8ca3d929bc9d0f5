"""A Thread: Triggers in time order, and who listens to them."""

from datetime import datetime

from pydantic import Field

from schemas.base import State, Value
from schemas.binding import Binding, BindingTerms
from schemas.decision import Decision, Standing
from schemas.phrase import Phrase
from schemas.policy import AcceptMode, Rule
from schemas.ticket import AgentTerms, SubscriptionKind, TicketCard, TicketTerms
from schemas.trigger import Trigger


class Terms(Value):
    """The parts of the Policy and the settings that a Thread acts on."""

    digest: str
    policy_version: str
    accept_mode: AcceptMode
    rules: tuple[Rule, ...] = ()  # the enabled ones
    assess_seconds: float | None = None  # None: no model is configured
    agents: dict[str, AgentTerms]
    ticket: TicketTerms
    retire_after_hours: float


class Admission(Value):
    """What a Thread learns about a Trigger before it routes it."""

    duplicate: bool = False
    offline: bool = False  # the store did not answer in time, so there is no claim and no look-up
    standing: Standing
    bindings: BindingTerms | None = None  # None: this Source has no threads to bind
    stale_hours: float | None = None  # it is older than this limit
    over_limit: Phrase | None = None
    related: tuple[str, ...] = ()  # its other Threads that have Subscriptions
    undecided: tuple[str, ...] = ()  # for a stop at a channel's top level: where its sender's requests wait
    cards: tuple[TicketCard, ...] = ()  # the Tickets that a command may mean
    unseen: tuple[str, ...] = ()  # those of them, and of this Thread's, whose labels are not to be shown here
    story: tuple[Phrase, ...] = ()  # for `/why`
    tell_unlisted: bool = False  # if nothing comes of it, its sender gets the account's `unlistedReply`
    original_used: bool = False  # the edited message already reached a Ticket, or was answered


class Admitted(Value):
    """A Trigger with its place in the Thread's order."""

    seq: int
    trigger: Trigger
    admission: Admission
    offered: tuple[str, ...] = ()  # Tickets that have had their say
    handed_back_by: str | None = None
    attempts: int = 0  # Evals that timed out on it
    acknowledged: bool = False  # it has its receipt

    @property
    def standing(self) -> Standing:
        return self.admission.standing


class Subscription(State):
    ticket: TicketCard
    kind: SubscriptionKind
    # After a binding lapses, later messages reach the Ticket only when they address the agent.
    addressed_only_after: datetime | None = None


class ThreadMemory(State):
    """What outlives a Thread's workflow."""

    revision: int = 0  # counts its saves
    subscriptions: list[Subscription] = Field(default_factory=list)  # the latest last
    binding: Binding | None = None
    decisions: list[Decision] = Field(default_factory=list)
    shelved: list[Trigger] = Field(default_factory=list)  # requests that `/retry` would run
    active_at: datetime | None = None
    unbound: Phrase | None = None  # how its last binding ended, until there is another
