"""`agents`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from schemas.settings.base import Id, Seconds, Section
from schemas.ticket import AgentTerms
from schemas.write import Persona


class AgentSettings(Section):
    executor: Literal["command", "acp"]
    """How the agent is run."""
    command: tuple[Id, ...] = ()
    """The program and its arguments. No shell reads them."""
    label: str | None = Field(None, min_length=1, max_length=80)
    """The name that people see. By default the agent's id."""
    avatar_url: str | None = None
    """The picture of its persona."""
    allow_from: tuple[Id, ...] | None = None
    """Narrows who may use this agent, among those whom the Source admits."""
    allow_agents: tuple[Id, ...] = ()
    """Other agents that it may spawn; `*` is any."""
    rerun: bool = False
    """Whether a `command` that a crash cut off is safe to run again."""
    timeout_seconds: Seconds = 3600
    """The longest that one turn may take."""

    @model_validator(mode="after")
    def _has_command(self) -> Self:
        if not self.command:
            raise ValueError("`command` is missing; give the program as a list, such as [opencode, acp]")
        return self

    def terms(self, agent_id: str) -> AgentTerms:
        persona = Persona(label=self.label or agent_id, avatar_url=self.avatar_url)
        return AgentTerms(id=agent_id, executor=self.executor, persona=persona, rerun=self.rerun)
