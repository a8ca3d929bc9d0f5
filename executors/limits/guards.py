"""Holds each Ticket to its agent's `limits`, during its turns and while a process of it waits for the next."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from executors.directory import TicketDirectory
from executors.errors import TurnFailed
from executors.limits.cgroups import Cgroup, Parents, find_parents
from executors.limits.measuring import DirectorySize, Processes
from executors.trees import Tree
from schemas.phrases.render import worded
from schemas.settings.agent_limits import AgentLimits, LimitKey
from schemas.settings.agents import AgentSettings

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.25

_PHRASES: dict[LimitKey, str] = {
    "memoryMb": "past_memory",
    "processes": "past_processes",
    "diskMb": "past_disk",
}


class _Guard:
    """One Ticket's. It lasts while a turn holds it or one of its trees lives, and is spent once a limit is passed."""

    def __init__(self, directory: TicketDirectory, limits: AgentLimits, parents: Parents | None) -> None:
        self.limits, self.usable = limits, True
        self.passed: LimitKey | None = None
        self._ticket_id, self._trees = directory.root.name, set[Tree]()
        self._meter = Cgroup(parents, limits) if parents and limits.bounds_processes else Processes(limits)
        self._size = DirectorySize(directory, limits.disk_mb) if limits.disk_mb else None
        self._holders, self._turns = 0, set[asyncio.Timeout]()
        self.watching = asyncio.create_task(self._watch())

    def adopt(self, tree: Tree) -> None:
        if self.usable:
            self._trees.add(tree)
            self._meter.adopt(tree.pid, tree.mark)

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        """Past a limit it ends the turn, and swallows whatever that fails with."""
        self._holders += 1
        try:
            async with asyncio.timeout(None) as turn:
                self._turns.add(turn)
                try:
                    yield
                finally:
                    self._turns.remove(turn)
        except (TurnFailed, OSError):
            await self._last_look()
            if not self.passed:
                raise
        else:
            await self._last_look()
        finally:
            self._holders -= 1

    async def _last_look(self) -> None:
        """A turn may end between two looks, or because the kernel struck first."""
        await self._act_on(self.passed or await self._look_at_processes())
        if self._size and await self._size.settle():
            await self._act_on("diskMb")

    async def _watch(self) -> None:
        # Apart, since counting a directory can take seconds.
        looks = [self._look_at_processes, self._look_at_directory]
        looking = [asyncio.create_task(self._repeat(look)) for look in looks]
        try:
            while self._holders or any(tree.alive for tree in self._trees):  # noqa: ASYNC110
                await asyncio.sleep(LOOK_EVERY_SECONDS)
        finally:
            self.usable = False
            for task in looking:
                task.cancel()
            await self._kill()
            self._meter.close()

    async def _repeat(self, look: Callable[[], Awaitable[LimitKey | None]]) -> None:
        while not self.passed:
            await asyncio.sleep(LOOK_EVERY_SECONDS)
            with suppress(OSError):  # such as a host with no memory to spare for `du`
                await self._act_on(await look())

    async def _look_at_processes(self) -> LimitKey | None:
        return await asyncio.to_thread(self._meter.passed) if self.limits.bounds_processes else None

    async def _look_at_directory(self) -> LimitKey | None:
        return "diskMb" if self._size and await self._size.has_outgrown() else None

    async def _act_on(self, passed: LimitKey | None) -> None:
        if passed and not self.passed:
            log.warning("limit.passed ticket=%s limit=%s", self._ticket_id, passed)
            self.passed, self.usable = passed, False
            for turn in self._turns:
                turn.reschedule(0)
        if passed:
            await self._kill()

    async def _kill(self) -> None:
        await asyncio.gather(*(tree.kill() for tree in self._trees))


class Guards:
    def __init__(self, agents: Mapping[str, AgentSettings]) -> None:
        self._agents = agents
        self._parents: Parents | None = None
        if any(agent.limits.bounds_processes for agent in agents.values()):
            self._parents = find_parents()
            log.info("limits.held_by %s", "cgroups" if self._parents else "measuring")
        self._latest: dict[Path, _Guard] = {}  # by the Ticket's directory
        self._watching: set[asyncio.Task[None]] = set()

    def adopt(self, directory: TicketDirectory, tree: Tree) -> None:
        """Before its program starts."""
        if guard := self._latest.get(directory.root):
            guard.adopt(tree)

    @asynccontextmanager
    async def during(self, directory: TicketDirectory, agent_id: str) -> AsyncIterator[None]:
        """Raises TurnFailed."""
        limits = self._agents[agent_id].limits
        if limits == AgentLimits():
            self._latest.pop(directory.root, None)  # that of the agent which handed the Ticket over
            yield
            return
        guard = self._guard_for(directory, limits)
        async with guard.holding():
            yield
        if guard.passed:
            limit, key = (
                limits.model_dump(by_alias=True)[guard.passed],
                f"agents.{agent_id}.limits.{guard.passed}",
            )
            raise TurnFailed(worded(_PHRASES[guard.passed], limit=f"{limit:,}", key=key))

    async def close(self) -> None:
        """Once no turn runs."""
        for task in self._watching:
            task.cancel()
        await asyncio.gather(*self._watching, return_exceptions=True)

    def _guard_for(self, directory: TicketDirectory, limits: AgentLimits) -> _Guard:
        if (guard := self._latest.get(directory.root)) and guard.usable and guard.limits == limits:
            return guard
        guard = self._latest[directory.root] = _Guard(directory, limits, self._parents)

        def forget(task: asyncio.Task[None]) -> None:
            self._watching.remove(task)
            if self._latest.get(directory.root) is guard:
                del self._latest[directory.root]

        self._watching.add(guard.watching)
        guard.watching.add_done_callback(forget)
        return guard
