"""The `acp` Executor: any Agent Client Protocol agent, one process and one agent session to a Ticket."""

import asyncio
import importlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from executors.acp.dialects import needs_no_checkout_to_start
from executors.acp.overflow import SessionFull
from executors.acp.process import AgentCrashed, AgentProcess
from executors.acp.warm import WarmProcesses
from executors.attachments import Fetched, fetch_attachments
from executors.directory import holds
from executors.prompt import compose
from executors.seen import seen_in
from executors.steering import steered_before
from executors.tools.fetching import tools_for
from executors.trees import Launch, Tree, Trees
from executors.turn_setup import TurnSetup
from schemas.phrase import say
from schemas.ports import Tool
from schemas.turn import TurnResult

if TYPE_CHECKING:
    from executors.tools.server import ToolServer


class AcpRunner:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._warm = WarmProcesses()
        self._server: ToolServer | None = None

    async def start_ahead(self, setup: TurnSetup, to_show: tuple[Path, ...] | None) -> None:
        if to_show is not None and setup.warm is None and needs_no_checkout_to_start(setup.agent.command):
            launch = await self._launch(setup)
            sandbox = launch.sandbox and replace(launch.sandbox, lent=to_show)
            setup.head_start.keep_program(await self._trees.start(replace(launch, sandbox=sandbox)))
        session, directory = None if setup.fresh else setup.turn.session_id, setup.directory
        briefed = session is not None and holds(directory.briefed, session)
        setup.head_start.read_conversation(seen_in(directory) if briefed else None)

    async def run(self, setup: TurnSetup) -> TurnResult:
        files = await fetch_attachments(setup, setup.turn.inputs)
        tools = tools_for(setup)
        # Agents keep their sessions in their home directory, so a new one has none.
        earlier = None if setup.fresh else setup.turn.session_id
        process = await self._process_for(setup, tools, earlier)
        try:
            return await self._prompt(setup, process, files, tools)
        except SessionFull:
            if process.session_id != earlier:
                raise
        return await self._prompt(setup, await self._process_for(setup, tools, None), files, tools)

    async def _prompt(
        self, setup: TurnSetup, process: AgentProcess, files: Sequence[Fetched], tools: Sequence[Tool]
    ) -> TurnResult:
        try:
            if process.session_id != setup.turn.session_id:
                await setup.host.session_started(process.session_id)
            briefed = holds(setup.directory.briefed, process.session_id)
            await process.use_model(setup, setup.model)
            held = await self._held(setup, process)
            text = await compose(
                setup, files, briefed, process.has_tools, held=held, instructions=setup.instructions
            )
            setup.given.set()
            with process.access.during(tools):
                result = await process.prompt(setup, text, briefed)
        except BaseException:
            await process.kill()
            raise
        self._warm.keep(setup.turn.ticket_id, process, setup.agent.idle_seconds)
        return result

    async def _held(self, setup: TurnSetup, process: AgentProcess) -> set[str]:
        if not (marks := steered_before(setup.directory, setup.turn.inputs)):
            return set()
        return await asyncio.to_thread(
            process.dialect.session_holds, setup.directory.home, process.session_id, marks
        )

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

    async def _launch(self, setup: TurnSetup) -> Launch:
        server = await self._tool_server()
        return replace(setup.launch(setup.agent.command, "command"), ports=(server.port,))

    async def _process_for(
        self, setup: TurnSetup, tools: Sequence[Tool], earlier: str | None
    ) -> AgentProcess:
        launch = await self._launch(setup)
        if warm := self._warm.take(setup.turn.ticket_id):
            same = warm.launch == launch and warm.session_id == earlier
            same &= list(warm.access.tools) == [tool.name for tool in tools]  # agents list them only once
            if same and warm.tree is setup.warm and warm.tree.alive:
                warm.launch = launch  # for its directory, which has this turn's claim
                return warm
            await warm.kill()
        if setup.warm:
            await setup.warm.kill()  # its idle time may have run out since the turn began
        if earlier:
            with suppress(AgentCrashed):  # a damaged session must not fail every later turn
                return await self._start(setup, launch, tools, earlier)
        return await self._start(setup, launch, tools, None)

    async def _start(
        self, setup: TurnSetup, launch: Launch, tools: Sequence[Tool], earlier: str | None
    ) -> AgentProcess:
        setup.host.progress(say("stage_starting"))
        server = await self._tool_server()
        tree = setup.head_start.take_program() or await self._trees.start(launch)
        process = AgentProcess(tree, launch, server.admit(), server.revoke)
        try:
            with process.access.during(tools):
                await process.open_session(setup, earlier)
        except BaseException:
            await process.kill()
            raise
        return process
