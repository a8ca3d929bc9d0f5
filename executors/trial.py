"""Launches an agent as a Ticket would, in a directory of its own, and gives it no work."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from executors.acp.process import AgentProcess
from executors.acp.runner import AcpRunner
from executors.attachments import Fetched
from executors.directory import TicketDirectory, tickets_folder
from executors.local import LocalExecutor
from executors.trees import Trees, check_program
from executors.turn_setup import AgentRunner, TurnSetup
from schemas.base import utcnow
from schemas.checkpoint import Checkpoint, Diff, Snapshot, Unsaved
from schemas.context import Context, Seen
from schemas.deployment import Deployment
from schemas.mandate import Actor, Mandate
from schemas.masking import Masker
from schemas.permission import Action
from schemas.phrase import Phrase
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, GitCredentials, Tool
from schemas.report import Report, Usage
from schemas.transcriber import Transcriber
from schemas.trigger import Attachment
from schemas.turn import Turn, TurnResult

TOOLS_SECONDS = 30  # some agents connect to their MCP servers after they have opened the session


class Problem(NamedTuple):
    text: str  # with the fix
    starts: bool  # it can work, though not as well


class _Opener(AcpRunner):
    """It waits for the agent to fetch its tools, in place of prompting it."""

    async def _prompt(
        self, setup: TurnSetup, process: AgentProcess, files: Sequence[Fetched], tools: Sequence[Tool]
    ) -> TurnResult:
        access = process.access
        arrived = access.connected if process.dialect.lists_tools_when_prompted else access.listed
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(arrived.wait(), TOOLS_SECONDS if process.has_tools else 0)
            for model in setup.agent.model_choices.values():
                await process.use_model(setup, model)
        finally:
            await process.kill()
        if arrived.is_set():
            return TurnResult()
        why = process.dialect.tools_hint if process.has_tools else "It takes no MCP server over HTTP."
        text = (
            f"It starts, but did not reach Threadwork's tools, so it cannot report, ask or send files. {why}"
        )
        return TurnResult(report=Report(kind="blocked", text=text))


class Idle:
    """A base for what stands in for a runner, and keeps no process."""

    def warm_tree(self, ticket_id: str) -> None:
        return None

    async def close(self) -> None:
        return None


class _Finder(Idle):
    """A `command` is only looked for, since it may act without any input."""

    async def run(self, setup: TurnSetup) -> TurnResult:
        check_program(setup.launch(setup.agent.command, "command"))
        return TurnResult()


class _Resting(Idle):
    async def run(self, setup: TurnSetup) -> TurnResult:
        return TurnResult()


class _Host:
    steering = None

    def __init__(self) -> None:
        self.transcript = Transcriber(Masker(()))

    async def session_started(self, session_id: str) -> None: ...

    def progress(self, words: Phrase | str) -> None: ...

    def alive(self) -> None: ...

    def spent(self, total: Usage) -> None: ...

    async def ask_permission(self, action: Action, grants: tuple[str, ...]) -> Report:
        return Report(kind="blocked")

    def word(self, phrase: Phrase) -> str:
        return render(phrase)

    async def notes(self) -> Sequence[str]:
        return ()

    async def recap(self) -> str:
        return ""

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        return Context()

    async def checkpoints(self) -> Sequence[Snapshot]:
        return ()

    async def may_rebuild(self, checkpoint: Checkpoint) -> bool:
        return False

    async def tell(self, key: str, phrases: Sequence[Phrase]) -> None: ...

    async def kept_attachment(self, key: str) -> None:
        return None

    async def download(self, item_id: str, attachment: Attachment, to: Path) -> None:
        raise ChannelRefused("A trial has no attachments.")

    def tools(self, directory: Path) -> Sequence[Tool]:
        return ()


async def launch_problem(deployment: Deployment, agent_id: str) -> Problem | None:
    """What is wrong with an `acp` or `command` agent's start."""
    trees, is_acp = Trees(deployment.mask), deployment.settings.agents[agent_id].executor == "acp"
    try:
        report = await try_out(deployment, agent_id, _Opener(trees) if is_acp else _Finder())
    finally:
        await trees.close()
    return Problem(report.text, starts=report.kind != "failed") if report else None


async def try_out(deployment: Deployment, agent_id: str, runner: AgentRunner) -> Report | None:
    """Sets a turn up for the runner. It gets no `repo`, and no `prepare`."""
    agent = deployment.settings.agents[agent_id].model_copy(update={"repo": None, "prepare": None})
    settings = deployment.settings.model_copy(update={"agents": {agent_id: agent}})
    async with _trial(
        LocalExecutor(replace(deployment, settings=settings)), deployment, agent_id, runner
    ) as (_, report):
        return report


async def try_preparing(
    deployment: Deployment, credentials: GitCredentials, agent_id: str, repo: str
) -> tuple[str | None, Diff]:
    """Why a Ticket's directory could not be prepared, and what `prepare` changed in its checkout."""
    executor, changed = LocalExecutor(deployment, None, credentials, warm_starts=False), [Diff()]

    async def keep(work: Snapshot | Unsaved) -> None:
        changed.extend([work.of_ticket] if isinstance(work, Snapshot) else [])

    async with _trial(executor, deployment, agent_id, _Resting(), repo) as (name, report):
        await executor.checkpoint(name, keep)
    return report.text if report else None, changed[-1]


@asynccontextmanager
async def _trial(
    executor: LocalExecutor,
    deployment: Deployment,
    agent_id: str,
    runner: AgentRunner,
    repo: str | None = None,
) -> AsyncIterator[tuple[str, Report | None]]:
    """Runs a turn. Its directory, which goes by the name that this yields, lasts to the end of the block."""
    name = f"trial-{secrets.token_hex(4)}"
    executor.run_with(deployment.settings.agents[agent_id].executor, runner)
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
        repo=repo,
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
        yield name, (await executor.run(turn, _Host())).report
    finally:
        await executor.release(name)
        await asyncio.to_thread(TicketDirectory(tickets_folder(deployment.state_dir), name).remove)
        await executor.close()
