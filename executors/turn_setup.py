"""One turn, with all that this host has worked out for it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

from executors.confinement.sandbox import Sandbox
from executors.directory import TicketDirectory
from executors.errors import TurnFailed
from executors.head_start import HeadStart
from executors.trees import Borrow, Launch, Tree
from executors.ways.skills import Skill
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
    head_start: HeadStart
    checkouts: list[str] = field(default_factory=list)  # what the agent is told of each, once they are ready
    borrow: Borrow | None = None  # where the agent has `keys`, or MCP servers over HTTP
    instructions: str = ""
    skills: Sequence[Skill] = ()

    @property
    def model(self) -> str | None:
        """None: the agent has no `models`."""
        choices = self.agent.model_choices
        if (name := self.turn.model) and choices and name not in choices:
            raise TurnFailed(
                f"`{self.key('models')}` no longer has {name}. Choose one of {', '.join(choices)} with `/model`."
            )
        return choices.get(name or "") or next(iter(choices.values()), None)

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
        return Launch(
            argv, self.key(key), self.directory, environment, sandbox=self.sandbox, borrow=self.borrow
        )

    def launch_to_prepare(self, argv: Sequence[str]) -> Launch:
        """With no keys: it runs a repository's scripts, and what it makes is kept for other Tickets."""
        sandbox, egress = self.sandbox, self.agent.prepare_egress
        if sandbox and egress is not None:
            reach = replace(sandbox.reach, egress=egress, egress_key=self.key("prepareEgress"))
            sandbox = replace(sandbox, reach=reach)
        return replace(self.launch(argv, "prepare"), sandbox=sandbox, borrow=None)


class AgentRunner(Protocol):
    """One value of `executor`."""

    async def run(self, setup: TurnSetup) -> TurnResult:
        """Raises TurnFailed. Unless it keeps a tree warm, it leaves no process behind."""

    def warm_tree(self, ticket_id: str) -> Tree | None:
        """The tree that waits for this Ticket's next turn."""

    async def close(self) -> None: ...


@runtime_checkable
class StartsAhead(Protocol):
    """A runner with work for a turn's HeadStart."""

    async def start_ahead(self, setup: TurnSetup, to_show: tuple[Path, ...] | None) -> None:
        """A program may start before its checkout if its sandbox has `to_show`. None: it has to wait."""
