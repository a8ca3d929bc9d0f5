"""Launches an agent as a Ticket would, in a directory of its own, and gives it no work."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from executors.local import LocalExecutor
from executors.trees import check_program
from executors.turn_setup import TurnSetup
from schemas.base import utcnow
from schemas.context import Context, Seen
from schemas.deployment import Deployment
from schemas.mandate import Actor, Mandate
from schemas.ports import ChannelRefused, Tool
from schemas.report import Usage
from schemas.trigger import Attachment
from schemas.turn import Turn, TurnResult


class _Opened(Exception):
    pass


class _Finder:
    """Stands in for the runner of a `command`, which is only looked for, since it may act without any input."""

    async def run(self, setup: TurnSetup) -> TurnResult:
        check_program(setup.launch(setup.agent.command, "command"))
        return TurnResult()

    def warm_tree(self, ticket_id: str) -> None:
        return None

    async def close(self) -> None:
        return None


class _Host:
    """It ends the turn between the opening of the agent session and the prompt."""

    async def session_started(self, session_id: str) -> None:
        raise _Opened

    def progress(self, text: str) -> None: ...

    def alive(self) -> None: ...

    def spent(self, total: Usage) -> None: ...

    async def recap(self) -> str:
        return ""

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        return Context()

    async def kept_attachment(self, key: str) -> None:
        return None

    async def download(self, item_id: str, attachment: Attachment, to: Path) -> None:
        raise ChannelRefused("A trial has no attachments.")

    def tools(self, directory: Path) -> Sequence[Tool]:
        return ()


async def launch_problem(deployment: Deployment, agent_id: str) -> str | None:
    """Why an `acp` or `command` agent does not start, with the fix. It gets no `repo`, and no `prepare`."""
    agent = deployment.settings.agents[agent_id].model_copy(update={"repo": None, "prepare": None})
    settings = deployment.settings.model_copy(update={"agents": {agent_id: agent}})
    executor, name = LocalExecutor(replace(deployment, settings=settings)), f"trial-{secrets.token_hex(4)}"
    executor.run_with("command", _Finder())
    mandate = Mandate(
        policy_version="",
        scope="",
        strength="explicit",
        sender=Actor(id=name, name=name),
        source="",
        via="",
        trigger_id="",
        addressed=True,
        granted_at=utcnow(),
    )
    turn = Turn(
        ticket_id=name,
        assignment_id=name,
        agent_id=agent_id,
        label=name,
        mandate=mandate,
        inputs=(),
        first=True,
    )
    try:
        report = (await executor.run(turn, _Host())).report
        return report.text if report else None
    except _Opened:
        return None
    finally:
        await executor.clean(name)
        await executor.close()
