"""A binding gives a Thread to one Ticket."""

from datetime import datetime
from typing import Literal

from schemas.address import Address
from schemas.base import Value
from schemas.ids import TargetKind, ThreadKey

UnbindCause = Literal[
    "completed", "stopped", "ttl", "idle", "archived", "unfocus", "deleted", "moved", "replaced", "revoked"
]


class BindingTerms(Value):
    """An account's `threadBindings`, resolved. Zero hours is off."""

    enabled: bool = True
    ttl_hours: float = 24
    idle_hours: float = 0
    spawn_subagent_sessions: bool = False


class BindingPlace(Value):
    """A thread that a Source has made ready to be bound."""

    address: Address  # writes into it; `address.thread` is the Thread to bind
    channel_id: str  # its parent
    thread_id: str
    webhook_id: str | None = None


class Binding(Value):
    id: str
    account_id: str
    channel_id: str
    thread_id: str
    address: Address
    ticket_id: str
    target_kind: TargetKind
    target_session_key: str
    agent_id: str
    label: str  # the agent's
    webhook_id: str | None = None
    bound_by: str
    bound_at: datetime
    expires_at: datetime | None = None
    idle_hours: float = 0

    @property
    def thread(self) -> ThreadKey:
        return self.address.thread
