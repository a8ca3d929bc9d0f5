"""The agent processes that wait for their Ticket's next turn."""

import asyncio

from executors.acp.process import AgentProcess

MAX_WARM_PROCESSES = 8  # a coding agent holds 300 to 600 MB


class WarmProcesses:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[AgentProcess, asyncio.Task[None]]] = {}  # the longest idle first
        self._stopping: set[asyncio.Task[None]] = set()

    def peek(self, ticket_id: str) -> AgentProcess | None:
        return self._waiting[ticket_id][0] if ticket_id in self._waiting else None

    def take(self, ticket_id: str) -> AgentProcess | None:
        if ticket_id not in self._waiting:
            return None
        process, timer = self._waiting.pop(ticket_id)
        timer.cancel()
        return process

    def keep(self, ticket_id: str, process: AgentProcess, seconds: float) -> None:
        self.evict(ticket_id)
        self._waiting[ticket_id] = process, asyncio.create_task(self._expire(ticket_id, process, seconds))
        if len(self._waiting) > MAX_WARM_PROCESSES:
            self.evict(next(iter(self._waiting)))

    def evict(self, ticket_id: str) -> None:
        if process := self.take(ticket_id):
            task = asyncio.create_task(_stop(process))
            self._stopping.add(task)
            task.add_done_callback(self._stopping.discard)

    async def close(self) -> None:
        for ticket_id in list(self._waiting):
            self.evict(ticket_id)
        await asyncio.gather(*self._stopping)

    async def _expire(self, ticket_id: str, process: AgentProcess, seconds: float) -> None:
        await process.tree.wait(seconds)
        self.evict(ticket_id)


async def _stop(process: AgentProcess) -> None:
    try:
        await process.retire()
    finally:
        await process.kill()
