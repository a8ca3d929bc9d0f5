"""The ports: all that the core knows of Sources, Channels and Executors, and they of it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from schemas.address import Address
from schemas.binding import BindingPlace, BindingTerms
from schemas.calls import RunAssignment
from schemas.checkpoint import Checkpoint, KeepCheckpoint, Snapshot
from schemas.context import Context, KeptAttachment, Seen
from schemas.conversation import Scrollback
from schemas.hooks import Hooks, Subagent
from schemas.ids import SourceId, ThreadKey
from schemas.mandate import Mandate
from schemas.permission import Action, Ruling
from schemas.phrase import Phrase
from schemas.pull_request import Groundwork, PullBranch
from schemas.report import Report, Usage
from schemas.signals import Follow, Post, ThreadSignal
from schemas.ticket import Input
from schemas.transcriber import Transcriber
from schemas.trigger import Attachment, Trigger
from schemas.turn import Cleanup, Pushed, Turn, TurnInput, TurnResult, Variable
from schemas.write import Part, Status


class InboxUnavailable(Exception):
    """Temporal did not acknowledge. It may have the Triggers all the same, so sending again is safe."""


class Inbox(Protocol):
    """The one way in. When a call returns, Temporal has it; both raise InboxUnavailable."""

    async def submit(self, triggers: Sequence[Trigger]) -> None:
        """Signal each home Thread. One Thread's Triggers arrive together, in order.

        Typed commands are recognised, secrets masked and long texts stored on the way.
        """

    async def signal(self, thread: ThreadKey, signal: ThreadSignal) -> None: ...


class SourceFailure(Exception):
    """A Source cannot run until a person acts. The message is one sentence that names the fix."""


class Health(Protocol):
    """How a Source says what state it is in."""

    def up(self) -> None:
        """Connected, and caught up."""

    def down(self, reason: str) -> None: ...


class Source(Protocol):
    """The read side of one account. It runs only while its gateway holds the account's lease."""

    async def run(self, inbox: Inbox, health: Health) -> None:
        """Read until cancelled. After any error but SourceFailure it is run again, with back-off."""


class ChannelUnavailable(Exception):
    """Try again later. The write may have landed, so it is read back first."""

    def __init__(self, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class ChannelRefused(Exception):
    """Trying again cannot help. The message is one sentence that names the cause and the fix."""


class FormattingRefused(ChannelRefused):
    """The same words may go through as plain text."""


class Channel(Protocol):
    """The write side of one account. No method retries: the ledger decides that."""

    max_chars: int  # of one post

    def literal(self, text: str) -> str:
        """Someone's words, marked up so that they show as written inside a sentence of Threadwork's."""

    def link(self, thread: ThreadKey) -> str:
        """How such a sentence names a Thread."""

    async def send(self, part: Part) -> str:
        """Post one part, pinging nobody, and return the service's id for it."""

    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        """Read back a part whose sending began at `since` with an unknown outcome.

        `known` has the ids of posts that the ledger accounts for, which may have the same text.
        """

    async def receipt(self, address: Address) -> None:
        """Show that `address.message` was received. Repeating it changes nothing."""

    async def show_status(self, status: Status, message_id: str | None) -> str | None:
        """Post the status, or edit `message_id`. None: this Channel shows none."""

    async def find_status(self, address: Address, ticket_id: str) -> str | None:
        """The Ticket's latest status here, after a post whose outcome is unknown."""

    async def clear_status(self, address: Address, message_id: str) -> None: ...

    async def download(self, attachment: Attachment, to: Path) -> None: ...

    async def prepare_binding(self, subagent: Subagent, at: Address, terms: BindingTerms) -> BindingPlace:
        """For `/focus`: the thread at this address, or a new one there. Raises ChannelRefused."""


class ToolRefused(Exception):
    """The message goes to the agent, and says what to do instead."""


class Arguments(BaseModel):
    # A base for what a tool takes. A field's docstring is what the agent reads about it.
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", use_attribute_docstrings=True
    )


@dataclass(frozen=True)
class Tool:
    """Something that an agent can call during its Assignment."""

    name: str
    description: str
    arguments: type[BaseModel]
    call: Callable[[Any], Awaitable[str]]  # takes an `arguments`; raises ToolRefused


AllowPush = Callable[[PullBranch], Awaitable[None]]  # raises PushRefused


class Push(Protocol):
    def __call__(self, repo: str | None = None, allow: AllowPush | None = None, /) -> Awaitable[Pushed]:
        """Push the Ticket's own branch. With several checkouts, `repo` says of which. Raises PushRefused.

        With `allow`, a checkout of someone's pull request is pushed to that one's branch instead.
        """


class TurnAnswer(Protocol):
    address: Address  # where it goes

    def give(self, text: str) -> None:
        """Begin the turn's answer with this. With no text, a tool has posted the answer by itself."""


@dataclass(frozen=True)
class ToolContext:
    """What a Source's tools know of the Assignment that they serve."""

    ticket_id: str
    assignment: int  # for the `assignment` of a Follow or a Post
    mandate: Mandate
    agent_id: str
    directory: Path  # the agent controls all that is in it, a repository's config and hooks too
    threads: Set[ThreadKey]  # the Ticket's Subscriptions, kept up to date during the turn
    inputs: Sequence[Input]  # this turn's
    send: Callable[[Follow | Post], Awaitable[None]]  # masks and stores a Post's text; raises ToolRefused
    push: Push


@dataclass(frozen=True)
class TurnToolContext(ToolContext):
    """What the tools are given. It is a class of its own, since plugins' tests make a ToolContext."""

    request: Trigger  # that the Ticket began with
    pull: PullBranch | None  # the open pull request that this is about
    answer: TurnAnswer


class Steering(Protocol):
    """The messages with authority that come during a turn. Any that is not `handed` starts the next."""

    def pending(self) -> bool: ...

    async def arrived(self) -> None:
        """Returns once some are pending."""

    def take(self) -> Sequence[TurnInput]:
        """Those that are pending, each only once."""

    def handed(self, inputs: Sequence[TurnInput]) -> None:
        """The agent has these, and the turn's answer is theirs too."""

    def lost(self, inputs: Sequence[TurnInput]) -> None:
        """It did not get to these after all."""


class TurnHost(Protocol):
    """What an Executor can ask of Threadwork during one Assignment."""

    @property
    def transcript(self) -> Transcriber:
        """Its latest steps also show in the status message."""

    @property
    def steering(self) -> Steering | None:
        """None where no message can come."""

    async def session_started(self, session_id: str) -> None:
        """Save the agent session's id before prompting, so that it can be resumed after a crash."""

    def progress(self, words: Phrase | str) -> None:
        """Show how the turn stands, in the status message. A Phrase stays only until the next step."""

    def alive(self) -> None:
        """The agent gave a sign of life. The stall timeout runs from the latest one."""

    def spent(self, total: Usage) -> None:
        """What the turn has used so far, which is recorded however the turn ends."""

    async def notes(self) -> Sequence[str]:
        """What the team has told its agents to keep in mind here, for an agent session that starts afresh."""

    async def recap(self) -> str:
        """The conversation so far, for an agent session that starts afresh."""

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        """What was said around the Inputs that is not yet `seen`. None: the agent session starts afresh.

        `room`, in characters, lowers the configured size. What cannot be read is said, and never raised.
        """

    async def checkpoints(self) -> Sequence[Snapshot]:
        """The latest of each of the Ticket's checkouts, to rebuild its directory from."""

    async def may_rebuild(self, checkpoint: Checkpoint) -> bool:
        """Whether the Mandate's sender may still use its repository."""

    async def tell(self, key: str, phrases: Sequence[Phrase]) -> None:
        """Post Threadwork's own words ahead of the answer, once in this turn for each key."""

    async def kept_attachment(self, key: str) -> KeptAttachment | None:
        """One that the agent was shown with an earlier message, in any turn."""

    async def download(self, item_id: str, attachment: Attachment, to: Path) -> None:
        """Save an attachment of the Input or Message with this id. Raises as a Channel does."""

    async def ask_permission(self, action: Action, grants: tuple[str, ...]) -> Ruling | Report:
        """Put it to a person, and wait a while. With no yes or no by then, the turn is to end with the Report.

        `grants` are the rules that allowing it for the whole task would add.
        """

    def word(self, phrase: Phrase) -> str:
        """In the language and markup of the place where the turn is answered."""

    def tools(self, directory: Path) -> Sequence[Tool]:
        """The agent's tools. What it says through `report` or `ask` overrides the TurnResult's Report."""


# From a repository's URL to an `Authorization` header's value; None for a URL that is not the answerer's own.
GitCredentials = Callable[[str], Awaitable[str | None]]


class PushRefused(Exception):
    """The message suits the agent: it names the cause and the fix, and has no credentials in it."""


class Executor(Protocol):
    """Runs every agent on this host."""

    async def run(self, turn: Turn, host: TurnHost) -> TurnResult:
        """Run one turn in the Ticket's directory, once any earlier Assignment's processes are dead.

        Cancelling it kills the whole process tree before it returns.
        """

    async def release(self, ticket_id: str) -> None:
        """Kill every process of this Ticket on this host, whichever worker started it."""

    async def push(
        self,
        ticket_id: str,
        credentials: GitCredentials,
        repo: str | None = None,
        allow: AllowPush | None = None,
    ) -> Pushed:
        """Push one branch, as `Push` says, to where it was checked out from. Raises PushRefused.

        It may be called during a turn, and again with no harm. The agent never sees the credentials.
        """

    async def checkpoint(self, ticket_id: str, keep: KeepCheckpoint) -> None:
        """After a turn, pass `keep` each checkout that has changed since it last returned."""

    async def add_checkout(self, ticket_id: str, repo: str) -> str:
        """During a turn, check out one more of `repos`. Returns what the agent is told; raises ToolRefused."""

    async def clean(self, ticket_id: str) -> Cleanup:
        """Release the Ticket and remove its directory."""

    async def close(self) -> None: ...


class Edges(Protocol):
    """The configured accounts and plugins, as activities see them."""

    def channel(self, source: SourceId) -> Channel:
        """Raises ChannelRefused for an account that is not configured."""

    def scrollbacks(self) -> Mapping[SourceId, Scrollback]:
        """Of the accounts that have one."""

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        """Whether the Mandate's sender could read this Thread. Raises as a Channel does."""

    async def is_open(self, trigger: Trigger) -> bool:
        """Whether the whole team can read where this was written. Raises as a Channel does."""

    async def address(self, source: SourceId, channel: str, occasion: str) -> Address:
        """Where to post unprompted. Raises as a Channel does."""

    def hooks(self, source: SourceId) -> Sequence[Hooks]:
        """The plugins', then the Source's own: it makes a thread only once nobody has refused."""

    def tools(self, context: TurnToolContext) -> Sequence[Tool]:
        """Those that Sources add, whichever Source the Ticket began in."""

    async def git_authorization(self, url: str) -> str | None:
        """GitCredentials, from whichever account the repository belongs to."""

    async def groundwork(self, turn: RunAssignment, *, briefing: bool) -> Groundwork:
        """Its `request` is whole. Raises as a Channel does."""

    def plugin_hooks(self) -> Sequence[Hooks]: ...

    def variables(self) -> Sequence[Variable]: ...
