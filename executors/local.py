"""The Executor port: runs every configured agent on this host."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from executors.additions import Additions
from executors.builtin.runner import BuiltinRunner, LoadModel
from executors.checkouts import unsaved_work
from executors.checkpoints.making import Checkpoints, ReadOnlyDirectory
from executors.command import CommandRunner
from executors.confinement.choice import Sandboxes
from executors.confinement.refusals import Refusals
from executors.directory import TicketDirectory, tickets_folder
from executors.environment import variables_for
from executors.errors import TurnFailed
from executors.head_start import HeadStart
from executors.keys.keyring import Keyring
from executors.limits.guards import Guards
from executors.prepare import Preparer, telling
from executors.repositories.branches import Branches
from executors.trees import Trees, finish
from executors.turn_setup import AgentRunner, StartsAhead, TurnSetup
from executors.ways import skills
from executors.ways.instructions import instructions_for
from schemas.checkpoint import KeepCheckpoint
from schemas.deployment import Deployment
from schemas.phrases.render import cause_of
from schemas.ports import AllowPush, GitCredentials, TurnHost
from schemas.report import Report
from schemas.turn import Cleanup, Pushed, Turn, TurnResult


class LocalExecutor:
    def __init__(
        self,
        deployment: Deployment,
        load_model: LoadModel | None = None,
        credentials: GitCredentials | None = None,
        *,
        warm_starts: bool = True,
    ) -> None:
        self._deployment, self._agents = deployment, deployment.settings.agents
        self._tickets = tickets_folder(deployment.state_dir)
        self._guards = Guards(self._agents)
        self._trees = Trees(deployment.mask, self._guards.adopt)
        self._sandboxes = Sandboxes(deployment)
        self._branches = Branches(deployment, self._trees, self._sandboxes, credentials)
        self._checkpoints = Checkpoints(self._trees, self._sandboxes)
        self._preparer = Preparer(deployment, self._trees, self._branches, self._checkpoints, warm_starts)
        self._additions = Additions(deployment, self._preparer)
        self._keyring, self._refusals = Keyring(), Refusals()
        self._runners: dict[str, AgentRunner] = {"command": CommandRunner(self._trees)}
        if any(agent.executor == "acp" for agent in self._agents.values()):
            from executors.acp.runner import AcpRunner  # the protocol's models are slow to import

            self._runners["acp"] = AcpRunner(self._trees)
        if load_model:
            self._runners["builtin"] = BuiltinRunner(self._trees, self._agents, load_model)

    def run_with(self, executor: str, runner: AgentRunner) -> None:
        self._runners[executor] = runner

    async def run(self, turn: Turn, host: TurnHost) -> TurnResult:
        given = asyncio.Event()
        try:
            with self._refusals.told_to(host.transcript.note, turn.ticket_id):
                return await self._run(turn, host, given)
        except TurnFailed as failure:
            text = host.word(phrase) if (phrase := cause_of(failure)) else str(failure)
        except OSError as error:
            text = f"The worker could not run the agent: {error}"
        return TurnResult(report=Report(kind="failed", text=text, unread=not given.is_set()))

    async def _run(self, turn: Turn, host: TurnHost, given: asyncio.Event) -> TurnResult:
        agent = self._agents.get(turn.agent_id)
        if agent is None:
            raise TurnFailed(
                f"The config no longer has `agents.{turn.agent_id}`. Put it back, or start anew."
            )
        runner = self._runners[agent.executor]
        directory = TicketDirectory(self._tickets, turn.ticket_id)
        warm = runner.warm_tree(turn.ticket_id)
        directory.claim()
        try:
            await self._trees.kill_ticket(directory, spare=warm)
            if (turn.ran_elsewhere and directory.checkouts()) or directory.has_lost_its_checkout():
                directory.prepared.unlink(missing_ok=True)
            if (fresh := not directory.prepared.exists()) and warm:
                await warm.kill()
            sandbox = self._sandboxes.of_agent(turn.agent_id, partial(self._refusals.tell, turn.ticket_id))
            variables = variables_for(turn, agent, directory, sandbox)
            mask, ahead = self._trees.mask, HeadStart(host)
            setup = TurnSetup(
                turn, host, agent, directory, variables, fresh, warm, sandbox, given, mask, ahead
            )
            if agent.keys or any(server.url for server in agent.mcp_servers.values()):
                setup = replace(
                    setup, borrow=partial(self._keyring.lend, turn.ticket_id, turn.agent_id, agent)
                )
            async with self._guards.during(directory, turn.agent_id), aclosing(ahead):
                await self._preparer.make_room(setup)
                if isinstance(runner, StartsAhead):
                    await runner.start_ahead(setup, self._preparer.to_show_ahead(setup))
                with telling(setup, await self._preparer.prepare(setup)):
                    setup = await self._equipped(setup)
                    async with self._additions.during(setup):
                        with self._keyring.during(turn.ticket_id, directory):
                            return await runner.run(setup)
        except asyncio.CancelledError:
            # The runner kills what it has in hand, but may not have taken up its warm tree yet.
            if warm:
                await warm.kill()
            raise

    async def _equipped(self, setup: TurnSetup) -> TurnSetup:
        """With the team's ways, which depend on the checkouts."""
        deployment, turn, agent, directory = self._deployment, setup.turn, setup.agent, setup.directory
        if agent.skills or deployment.settings.skills or skills.record_in(directory).exists():
            setup = replace(
                setup, skills=await asyncio.to_thread(skills.skills_for, deployment, turn.agent_id)
            )
            if skills.versions_of(setup.skills) != skills.installed(directory):
                if setup.warm:
                    await setup.warm.kill()  # agents look for skills as they start
                await finish(asyncio.create_task(asyncio.to_thread(skills.install, directory, setup.skills)))
        if agent.executor == "command":
            return setup
        return replace(
            setup, instructions=await asyncio.to_thread(instructions_for, deployment, turn, directory)
        )

    async def release(self, ticket_id: str) -> None:
        self._keyring.end_turn(ticket_id)
        directory = TicketDirectory(self._tickets, ticket_id)
        directory.revoke_claim()
        await self._trees.kill_ticket(directory)

    async def push(
        self,
        ticket_id: str,
        credentials: GitCredentials,
        repo: str | None = None,
        allow: AllowPush | None = None,
    ) -> Pushed:
        return await self._branches.push(TicketDirectory(self._tickets, ticket_id), credentials, repo, allow)

    async def checkpoint(self, ticket_id: str, keep: KeepCheckpoint) -> None:
        await self._checkpoints.make(ReadOnlyDirectory(self._tickets, ticket_id), keep)

    async def add_checkout(self, ticket_id: str, repo: str) -> str:
        return await self._additions.add(ticket_id, repo)

    async def clean(self, ticket_id: str) -> Cleanup:
        await self.release(ticket_id)
        directory = TicketDirectory(self._tickets, ticket_id)
        if directory.prepared.exists() and (reason := await asyncio.to_thread(unsaved_work, directory.work)):
            return Cleanup(kept=reason)
        await asyncio.to_thread(directory.remove)
        return Cleanup()

    async def close(self) -> None:
        for runner in self._runners.values():
            await runner.close()
        await self._keyring.close()
        await self._guards.close()
        await self._trees.close()
