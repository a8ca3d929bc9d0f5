"""The `acp` Executor: any Agent Client Protocol agent, one process and one agent session to a Ticket."""

import asyncio
import importlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from executors.acp.process import AgentCrashed, AgentProcess
from executors.acp.warm import WarmProcesses
from executors.attachments import fetch_attachments
from executors.directory import holds
from executors.job import Job
from executors.prompt import compose
from executors.trees import Launch, Tree, Trees
from schemas.ports import Tool
from schemas.turn import TurnResult

if TYPE_CHECKING:
    from executors.tools.server import ToolServer


class AcpRunner:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._warm = WarmProcesses()
        self._server: ToolServer | None = None

    async def run(self, job: Job) -> TurnResult:
        files = await fetch_attachments(job, job.turn.inputs)
        tools = job.host.tools(job.directory.work)
        process = await self._process_for(job, tools)
        try:
            if process.session_id != job.turn.session_id:
                await job.host.session_started(process.session_id)
            briefed = holds(job.directory.briefed, process.session_id)
            text = await compose(job, files, briefed, process.has_tools)
            job.given.set()
            with process.grant.during(tools):
                result = await process.prompt(job, text, briefed)
        except BaseException:
            await process.kill()
            raise
        self._warm.keep(job.turn.ticket_id, process, job.agent.idle_seconds)
        return result

    def warm_tree(self, ticket_id: str) -> Tree | None:
        process = self._warm.peek(ticket_id)
        # A lost claim means a release, or a turn on another worker that this process knows nothing of.
        return process.tree if process and process.launch.directory.has_claim() else None

    async def close(self) -> None:
        await self._warm.close()
        if self._server:
            await self._server.close()

    async def _tool_server(self) -> "ToolServer":
        if self._server is None:
            # The import takes a second, in which heartbeats and stops must go on.
            module = await asyncio.to_thread(importlib.import_module, "executors.tools.server")
            self._server = self._server or module.ToolServer()
        return self._server

    async def _process_for(self, job: Job, tools: Sequence[Tool]) -> AgentProcess:
        server = await self._tool_server()
        launch = replace(job.launch(job.agent.command, "command"), ports=(server.port,))
        # Agents keep their sessions in their home directory, so a new one has none.
        earlier = None if job.fresh else job.turn.session_id
        if warm := self._warm.take(job.turn.ticket_id):
            same = warm.launch == launch and warm.session_id == earlier
            same &= list(warm.grant.tools) == [tool.name for tool in tools]  # agents list them only once
            if same and warm.tree is job.warm and warm.tree.alive:
                warm.launch = launch  # for its directory, which has this turn's claim
                return warm
            await warm.kill()
        if job.warm:
            await job.warm.kill()  # its idle time may have run out since the turn began
        if earlier:
            with suppress(AgentCrashed):  # a damaged session must not fail every later turn
                return await self._start(job, launch, tools, earlier)
        return await self._start(job, launch, tools, None)

    async def _start(
        self, job: Job, launch: Launch, tools: Sequence[Tool], earlier: str | None
    ) -> AgentProcess:
        job.host.progress("Starting the agent")
        server = await self._tool_server()
        process = AgentProcess(await self._trees.start(launch), launch, server.grant(), server.revoke)
        try:
            with process.grant.during(tools):
                await process.open_session(job, earlier)
        except BaseException:
            await process.kill()
            raise
        return process
