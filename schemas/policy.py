"""The Policy: who may start work, where, and by which rules. It holds no secret."""

import json
from functools import cached_property
from typing import Literal

from schemas.base import Value
from schemas.ids import SourceId, digest

AcceptMode = Literal["off", "observe", "auto"]
Guests = Literal["wake", "quiet"]


class Rule(Value):
    id: str
    when: str
    scope: str
    agent: str | None = None
    enabled: bool = True


class AdmissionTable(Value):
    """The rows of the gate that can be set. A listed person who addresses the agent is always explicit."""

    listed_unaddressed: Literal["inferred", "ignore"] = "inferred"
    unlisted_addressed: Literal["explicit", "inferred", "ignore"] = "ignore"
    unlisted_unaddressed: Literal["inferred", "ignore"] = "ignore"


class Route(Value):
    """What differs in one channel or repository, and in its threads."""

    place: str
    agent: str | None = None
    repo: str | None = None
    admission: AdmissionTable | None = None
    guests: Guests | None = None


class SourcePolicy(Value):
    allow_from: tuple[str, ...] = ()
    allow_bots: tuple[str, ...] = ()
    admission: AdmissionTable = AdmissionTable()
    guests: Guests | None = None  # None: quiet in public places, else wake
    routes: tuple[Route, ...] = ()


class AgentPolicy(Value):
    id: str
    allow_from: tuple[str, ...] | None = None  # None: everyone whom the Source admits
    allow_agents: tuple[str, ...] = ()  # whom it may spawn besides itself; "*" is anyone
    repos: tuple[str, ...] | None = None  # None: all


class RepoPolicy(Value):
    id: str
    allow_from: tuple[str, ...] | None = None  # None: everyone whom the Source admits


class Policy(Value):
    accept_mode: AcceptMode = "observe"
    rules: tuple[Rule, ...] = ()
    agents: tuple[AgentPolicy, ...]  # the first is the default
    sources: dict[SourceId, SourcePolicy]
    repos: tuple[RepoPolicy, ...] = ()

    @cached_property
    def version(self) -> str:
        # Defaults are left out, so that a release which adds a setting keeps every version.
        content = self.model_dump(mode="json", exclude_defaults=True)
        return digest(json.dumps(content, sort_keys=True), length=10)

    @property
    def enabled_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.enabled)
