"""Every signal. A model's `type` is its signal name, and each may arrive more than once."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from schemas.address import Address
from schemas.base import Value
from schemas.binding import Binding, BindingTerms, UnbindCause
from schemas.decision import Disposition
from schemas.ids import ThreadKey
from schemas.phrase import Phrase
from schemas.report import Report
from schemas.thread import Admitted
from schemas.ticket import AgentTerms, Input, SubscriptionKind, TicketCard
from schemas.trigger import Trigger
from schemas.write import File


class Unreadable(Value):
    """Stands in for a signal that this worker could not read, with what was left of the Trigger in it."""

    type: Literal["unreadable"] = "unreadable"
    trigger: Trigger
    awaited_by: ThreadKey | None = (
        None  # it was an offer or a relay, which this Thread keeps until it is answered
    )


# To a Thread.


class Arrivals(Value):
    """Triggers for their home Thread, oldest first."""

    type: Literal["trigger"] = "trigger"
    triggers: tuple[Trigger, ...]


class Relay(Value):
    """The home Thread offers a Trigger to the Subscriptions of another of its Threads."""

    type: Literal["relay"] = "relay"
    item: Admitted


class Relayed(Value):
    type: Literal["relayed"] = "relayed"
    trigger_id: str
    thread: ThreadKey
    kept: bool


Verdict = Literal["taken", "ended", "stopped", "revoked", "full"]


class InputAnswer(Value):
    type: Literal["input_answer"] = "input_answer"
    trigger_id: str
    verdict: Verdict
    ticket: TicketCard


class TicketNews(Value):
    type: Literal["ticket_news"] = "ticket_news"
    ticket: TicketCard
    taken: tuple[str, ...] = ()  # the Triggers of patient offers, whose Dispositions the Ticket records
    lost: bool = False  # its workflow was terminated, so offers in flight will get no answer


class Bind(Value):
    type: Literal["bind"] = "bind"
    binding: Binding
    ticket: TicketCard
    update: bool = False  # it changes this binding, and must not bring it back if it is gone


class Unbind(Value):
    """It names its binding, so a late one cannot remove a successor. Only `deleted` needs no name."""

    type: Literal["unbind"] = "unbind"
    binding_id: str | None = None
    cause: UnbindCause


class Subscribe(Value):
    type: Literal["subscribe"] = "subscribe"
    ticket: TicketCard
    kind: SubscriptionKind


class Unsubscribe(Value):
    type: Literal["unsubscribe"] = "unsubscribe"
    ticket_id: str


class HandBack(Value):
    type: Literal["hand_back"] = "hand_back"
    trigger: Trigger
    ticket_id: str


class Recall(Value):
    """A stopped parent takes back a spawn, which may not have been judged yet."""

    type: Literal["recall"] = "recall"
    trigger_id: str
    by: str


ThreadSignal = Annotated[
    Arrivals
    | Relay
    | Relayed
    | InputAnswer
    | TicketNews
    | Bind
    | Unbind
    | Subscribe
    | Unsubscribe
    | HandBack
    | Recall
    | Unreadable,
    Field(discriminator="type"),
]

# To a Ticket.


class Offer(Value):
    type: Literal["input"] = "input"
    input: Input
    thread: ThreadKey  # which awaits the answer
    policy_version: str
    listed: bool = False  # its sender
    barred_repos: tuple[str, ...] = ()  # to its sender
    revive: bool = False
    models: tuple[str, ...] = ()  # what the agent has now, if the message chooses one
    revive_within_hours: float | None = None
    # It makes the offer patient: a Ticket that takes it records this, and need not say so until its turn ends.
    if_taken: Disposition | None = None

    @model_validator(mode="after")
    def _has_trigger(self) -> Self:
        if self.input.trigger is None:
            raise ValueError("a Thread offers only Triggers")
        return self


class Hurry(Value):
    """The Thread can no longer wait to hear which of its patient offers were taken."""

    type: Literal["hurry"] = "hurry"
    thread: ThreadKey


class Stop(Value):
    type: Literal["stop"] = "stop"
    by: str = "an operator in Temporal"
    trigger: Trigger | None = None  # to be answered
    decision_id: str | None = None
    quiet: bool = False  # the parent's stop has been announced already


class Order(Value):
    """A command that the Thread has admitted, for the Ticket to carry out and answer."""

    type: Literal["order"] = "order"
    name: Literal["attach", "focus", "handoff", "interrupt", "model", "new", "now", "retry"]
    trigger: Trigger
    policy_version: str
    barred_repos: tuple[str, ...] = ()  # to its sender
    bindings: BindingTerms | None = None  # focus
    agent: AgentTerms | None = None  # handoff
    models: tuple[str, ...] = ()  # model: what the agent has now
    overtook: bool = False  # interrupt: a message that was written before it is still to come


class BindingNews(Value):
    type: Literal["binding_news"] = "binding_news"
    binding: Binding
    bound: bool
    replaced: str | None = None  # the label of the Ticket that had the Thread before


class Unsubscribed(Value):
    type: Literal["unsubscribed"] = "unsubscribed"
    thread: ThreadKey


class Withdraw(Value):
    """Its author deleted the message."""

    type: Literal["withdraw"] = "withdraw"
    trigger_id: str


class ChildStarted(Value):
    """Its hooks have let it through, and its thread is bound."""

    type: Literal["child_started"] = "child_started"
    child: TicketCard


class ChildNews(Value):
    type: Literal["child_news"] = "child_news"
    child_id: str
    note: Phrase
    report: Report | None = None
    started: bool = True  # False: the spawn was refused


class PolicyNews(Value):
    type: Literal["policy_news"] = "policy_news"
    id: str
    note: Phrase


class AgentRequest(Value):
    """An agent's tool call. It counts only while the Assignment that made it is the running one."""

    assignment: int


class SpawnChild(AgentRequest):
    type: Literal["spawn_child"] = "spawn_child"
    trigger: Trigger  # with a `spawn` command; the Ticket fills in `parent`


class HandBackInput(AgentRequest):
    type: Literal["hand_back"] = "hand_back"
    trigger_id: str


class Follow(AgentRequest):
    type: Literal["follow"] = "follow"
    thread: ThreadKey
    pinned: bool = False  # a Source pins a pull request, and `ready` then waits for it to close


class Steered(AgentRequest):
    """The agent has been given these waiting messages. Only its turn's result takes them from the queue."""

    type: Literal["steered"] = "steered"
    trigger_ids: tuple[str, ...]


class Unfollow(AgentRequest):
    type: Literal["unfollow"] = "unfollow"
    thread: ThreadKey


class Post(AgentRequest):
    """A file, or a write that a Source's tool makes, through the Ticket's ordered deliveries."""

    type: Literal["post"] = "post"
    id: str
    text: str = ""
    body: str | None = None
    file: File | None = None
    choices: tuple[str, ...] = ()
    proposal: str | None = None  # which its choices answer
    address: Address | None = None  # None: where the turn's answer goes


class AskPermission(AgentRequest):
    """The turn waits for the Ruling."""

    type: Literal["ask_permission"] = "ask_permission"
    question: Report


class WaitsForDisk(AgentRequest):
    """From the Assignment itself, before its agent starts."""

    type: Literal["waits_for_disk"] = "waits_for_disk"


TicketSignal = Annotated[
    Offer
    | Hurry
    | Stop
    | Order
    | BindingNews
    | Unsubscribed
    | Withdraw
    | ChildStarted
    | ChildNews
    | PolicyNews
    | SpawnChild
    | HandBackInput
    | Follow
    | Unfollow
    | Steered
    | Post
    | WaitsForDisk
    | AskPermission
    | Unreadable,
    Field(discriminator="type"),
]
