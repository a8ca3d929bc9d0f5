"""The spawn hooks. A Source or a plugin implements any of the four, as async methods of these names."""

from typing import Literal

from pydantic import Field

from schemas.address import Address
from schemas.base import Value
from schemas.binding import Binding, BindingPlace, BindingTerms
from schemas.ids import TargetKind
from schemas.phrase import Phrase
from schemas.trigger import Mode
from schemas.write import WriteKind

HOOK_NAMES = ("subagent_spawning", "subagent_spawned", "subagent_delivery_target", "subagent_ended")


class Subagent(Value):
    """The Ticket that a hook is about."""

    ticket_id: str
    session_key: str
    target_kind: TargetKind
    agent_id: str
    label: str
    mode: Mode
    requester: Address
    parent_ticket_id: str | None = None


class SpawningEvent(Value):
    subagent: Subagent
    # `if_possible` answers in place where there can be no thread; `required` fails there, and says why.
    thread: Literal["no", "if_possible", "required"]
    bindings: BindingTerms


class SpawningResult(Value):
    status: Literal["ok", "error"] = "ok"
    error: str | None = None  # one sentence for the requester, naming the fix
    cause: Phrase | None = None  # the same, for any language
    place: BindingPlace | None = None
    # The service allows no new thread for this long. The requester is told, and the work goes on in place.
    no_thread_for_seconds: float | None = Field(None, ge=0, le=365 * 86_400)


class SpawnedEvent(Value):
    subagent: Subagent
    binding: Binding | None = None


class DeliveryTargetEvent(Value):
    ticket_id: str
    kind: WriteKind | Literal["status"]
    requester: Address
    binding: Binding | None = None


class DeliveryTarget(Value):
    """The fields that are set replace the requester's. A new Source or `channel` also drops its message and extras."""

    thread: str | None = Field(None, pattern=r"^[^:]+:[^:]+:.")  # <kind>:<account>:<id>
    channel: str | None = None
    message: str | None = None
    persona: bool | None = None
    extra: dict[str, str] | None = None


class EndedEvent(Value):
    id: str  # one for each ending
    subagent: Subagent
    reason: Literal["completed", "failed", "dropped", "idle", "stopped", "terminated", "spawn_failed"]


class Hooks:
    """Subclass this and override what you need. A hook may be called again after a crash."""

    async def subagent_spawning(self, event: SpawningEvent) -> SpawningResult | None:
        return None

    async def subagent_spawned(self, event: SpawnedEvent) -> None:
        return None

    async def subagent_delivery_target(self, event: DeliveryTargetEvent) -> DeliveryTarget | None:
        return None

    async def subagent_ended(self, event: EndedEvent) -> None:
        return None
