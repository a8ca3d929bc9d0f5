"""One turn, with all that this host has worked out for it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from executors.confinement.sandbox import Sandbox
from executors.directory import TicketDirectory
from executors.trees import Launch, Tree
from schemas.masking import Masker
from schemas.ports import TurnHost
from schemas.settings.agents import AgentSettings
from schemas.turn import Turn, TurnResult, Variable


@dataclass(frozen=True)
class TurnSetup:
    turn: Turn
    host: TurnHost
    agent: AgentSettings
    directory: TicketDirectory
    variables: tuple[Variable, ...]
    fresh: bool  # the directory is new, so nothing of earlier turns is in it
    warm: Tree | None  # the only tree of earlier turns that was left alive
    sandbox: Sandbox | None
    given: asyncio.Event  # the runner sets it as the agent gets the Inputs
    mask: Masker
    checkouts: list[str] = field(default_factory=list)  # what the agent is told of each, once they are ready

    def key(self, name: str) -> str:
        return f"agents.{self.turn.agent_id}.{name}"

    def reply(self, text: str) -> str:
        """Within the agent's limit."""
        limit = self.agent.max_output_chars
        if len(text) <= limit:
            return text
        return f"{self.mask.before_cut(text[:limit])}\n\n[The reply was cut after {limit:,} characters.]"

    def launch(self, argv: Sequence[str], key: str, **more: str) -> Launch:
        environment = {variable.key: variable.value for variable in self.variables} | more
        return Launch(argv, self.key(key), self.directory, environment, sandbox=self.sandbox)


class AgentRunner(Protocol):
    """One value of `executor`."""

    async def run(self, setup: TurnSetup) -> TurnResult:
        """Raises TurnFailed. Unless it keeps a tree warm, it leaves no process behind."""

    def warm_tree(self, ticket_id: str) -> Tree | None:
        """The tree that waits for this Ticket's next turn."""

    async def close(self) -> None: ...
