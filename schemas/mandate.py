"""Who asked, how strongly, and what that granted."""

from datetime import datetime
from typing import Literal

from schemas.base import Value
from schemas.ids import SourceId, scoped

Strength = Literal["explicit", "inferred"]
MandateStanding = Literal["valid", "withdrawn", "revoked"]

NO_REPO = "none"


class Actor(Value):
    """A sender, as its Source names them."""

    id: str
    name: str
    kind: Literal["person", "bot", "ci", "schedule", "agent"] = "person"
    # Groups as the allow-list spells them ("role:123"), looked up when the event is read.
    roles: tuple[str, ...] = ()


class Mandate(Value):
    """What an accept grants."""

    policy_version: str
    scope: str
    strength: Strength
    matched_rules: tuple[str, ...] = ()
    sender: Actor
    source: SourceId
    via: str  # how the Source received the Trigger
    trigger_id: str
    addressed: bool
    places: tuple[str, ...] = ()
    granted_at: datetime
    # Among `Settings.every_repo`, or NO_REPO. None: the agent's own `repo`, if it has one.
    repo: str | None = None

    @property
    def sender_key(self) -> str:
        return scoped(self.source, self.sender.id)
