"""What the panel is given by the process that serves it."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from schemas.conversation import Scrollback
from schemas.deployment import Deployment
from schemas.ids import SourceId
from schemas.policy import Policy
from schemas.ports import Inbox
from store.db import Store


@dataclass(frozen=True)
class Wiring:
    deployment: Deployment
    store: Store
    inbox: Inbox
    token: str
    leased: Collection[SourceId]  # the accounts that a gateway reads; the others have no connection to lose
    resend: Callable[[str], Awaitable[None]]  # takes a write's id, and raises InboxUnavailable
    # A Policy in the config's own keys, and what differs between two, as the command line prints them.
    policy_settings: Callable[[Policy], dict[str, Any]]
    policy_changes: Callable[[Policy, Policy], Iterable[str]]
    temporal_ui: str | None = None
    scrollbacks: Callable[[], Mapping[SourceId, Scrollback]] = dict  # for the names of places
