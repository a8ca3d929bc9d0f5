"""What a Source kind provides. Built-in kinds and plugins' kinds are made the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from starlette.types import ASGIApp

from schemas.address import Address
from schemas.calls import RunAssignment
from schemas.conversation import Scrollback
from schemas.deployment import Deployment
from schemas.finding import Finding
from schemas.hooks import Hooks
from schemas.ids import SourceId, ThreadKey, own_id_of
from schemas.mandate import Mandate
from schemas.ports import Channel, ChannelRefused, Source, Tool, TurnToolContext
from schemas.pull_request import Groundwork
from schemas.settings.accounts import AccountSettings
from schemas.trigger import Trigger
from schemas.turn import Variable
from store import triggers
from store.db import Store

S = TypeVar("S", bound=AccountSettings)


@dataclass(frozen=True)
class Account(Generic[S]):
    """One configured instance of a kind."""

    source: SourceId
    settings: S
    deployment: Deployment
    store: Store


class Connector(Generic[S]):
    """One account's edges. The gateway uses its Source; a worker uses the rest. Making one does no I/O."""

    settings_type: ClassVar[type[AccountSettings]]

    def __init__(self, account: Account[S]) -> None:
        self.account = account

    def source(self) -> Source | None:
        """None for a kind that has nothing to read."""
        return None

    def routes(self) -> ASGIApp | None:
        """Served at /sources/<kind>/<account> on the gateway's port. No token guards it, so it must guard itself."""
        return None

    def channel(self) -> Channel:
        """Called for every write, so one that holds a connection is to be made once and kept."""
        raise ChannelRefused(f"{self.account.source} cannot post.")

    def scrollback(self) -> Scrollback | None:
        """None: the agent can read only what arrived as Triggers. Called often, so make it once."""
        return None

    async def address(self, channel: str, occasion: str) -> Address:
        """Where to post unprompted in a channel that the config names. Raises as a Channel does.

        Its Thread is the one that replies will join. Where a channel holds many, `occasion` names a new one.
        """
        raise ChannelRefused(f"{self.account.source} cannot post unprompted; choose another Source.")

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        """Whether the Mandate's sender, of any Source, could read this Thread. Raises as a Channel does."""
        return True

    async def is_open(self, trigger: Trigger) -> bool:
        """Whether the whole team can read where this was written, so that a note from there may go elsewhere."""
        return False

    async def channel_of(self, thread: ThreadKey) -> str:
        """A Thread at a channel's top level has a message's id, which does not say where that is."""
        latest = await self.account.store.read(triggers.latest_in, thread, 1)
        return latest[0].reply_to.channel if latest else own_id_of(thread)

    def hooks(self) -> Hooks | None:
        return None

    async def git_authorization(self, url: str) -> str | None:
        """The `Authorization` header for fetching an agent's `repo`, if that is on this account's service."""
        return None

    async def groundwork(self, turn: RunAssignment, *, briefing: bool) -> Groundwork | None:
        """For a Ticket of any Source, if this service has to do with its request. Raises as a Channel does."""
        return None

    def variables(self) -> Sequence[Variable]:
        return ()

    def tools(self, context: TurnToolContext) -> Sequence[Tool]:
        """More tools for one Assignment of any Ticket. Of two with one name, the earlier account's counts."""
        return ()

    async def check(self) -> Sequence[Finding]:
        """For `doctor`: what the service says of these settings. It posts nothing, and raises as a Channel does."""
        return ()

    async def close(self) -> None:
        return None
