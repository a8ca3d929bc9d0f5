"""`policy`."""

from typing import Literal

from pydantic import Field, field_validator

from schemas.policy import AcceptMode
from schemas.settings.base import Id, Section
from schemas.settings.models import ModelSettings

MAX_RULES = 50


class AssessorSettings(ModelSettings):
    timeout_seconds: float = Field(30, gt=0, le=600)
    """How long one call may take. After three failures the Decision is `unavailable`."""
    output: Literal["tool", "native", "prompted"] = "tool"
    """How the decision is asked for: as a tool call, by the server's JSON schema support, or in the prompt.
    Small local models do best with `native`."""
    max_concurrent: int = Field(4, ge=1, le=100)
    """How many calls one worker makes at once."""


class RuleSettings(Section):
    id: Id = Field(max_length=100)
    """Its name in Mandates and Decisions."""
    when: str = Field(min_length=1, max_length=1000)
    """When it applies, in words for the assessor."""
    scope: str = Field(min_length=1, max_length=1000)
    """The work that it grants."""
    agent: Id | None = None
    """Who does that work. By default the place's agent."""
    enabled: bool = True
    """False keeps the rule, but nothing matches it."""


class PolicySettings(Section):
    accept_mode: AcceptMode = "observe"
    """For inferred Triggers: `off` refuses, `observe` records what it would accept, `auto` accepts."""
    rules: tuple[RuleSettings, ...] = Field((), max_length=MAX_RULES)
    assessor: AssessorSettings | None = None
    """The model that judges Triggers. Without one, explicit requests are accepted and inferred ones ignored."""

    @field_validator("rules")
    @classmethod
    def _distinct(cls, rules: tuple[RuleSettings, ...]) -> tuple[RuleSettings, ...]:
        ids = [rule.id for rule in rules]
        if twice := next((name for name in ids if ids.count(name) > 1), None):
            raise ValueError(f"two rules have the id {twice!r}; rename one")
        return rules

    @property
    def assess_seconds(self) -> float | None:
        """How long an assessment may take; None where no model is configured."""
        return self.assessor.timeout_seconds if self.assessor else None
