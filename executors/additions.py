"""Checkouts that an agent adds during its turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from executors.errors import TurnFailed
from executors.prepare import Preparer, describe
from executors.trees import finish
from executors.turn_setup import TurnSetup
from executors.ways.instructions import instructions_of_repo
from schemas.deployment import Deployment
from schemas.ports import ToolRefused

ANSWER_WITHIN_SECONDS = 40  # agents give up on a tool after a minute, and `prepare` can take many


@dataclass
class _Turn:
    setup: TurnSetup
    adding: dict[str, asyncio.Task[str]] = field(default_factory=dict)
    one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)


class Additions:
    def __init__(self, deployment: Deployment, preparer: Preparer) -> None:
        self._deployment, self._preparer = deployment, preparer
        self._turns: dict[str, _Turn] = {}

    @asynccontextmanager
    async def during(self, setup: TurnSetup) -> AsyncIterator[None]:
        """What is unfinished at the end of the turn goes on when the agent next asks for it."""
        ticket_id = setup.turn.ticket_id
        turn = self._turns[ticket_id] = _Turn(setup)
        try:
            yield
        finally:
            if self._turns.get(ticket_id) is turn:
                del self._turns[ticket_id]
            for task in turn.adding.values():
                task.cancel()
            await finish(asyncio.gather(*turn.adding.values(), return_exceptions=True))

    async def add(self, ticket_id: str, name: str) -> str:
        if (turn := self._turns.get(ticket_id)) is None:
            raise ToolRefused("Your turn has ended.")
        if name not in turn.adding:
            turn.adding[name] = asyncio.create_task(self._add(turn, name))
        task = turn.adding[name]
        await asyncio.wait([task], timeout=ANSWER_WITHIN_SECONDS)
        if not task.done() or task.cancelled():
            return f"{name} is still being fetched or prepared. Call this again to wait for it."
        turn.adding.pop(name, None)
        return task.result()

    async def _add(self, turn: _Turn, name: str) -> str:
        try:
            async with turn.one_at_a_time:
                where = describe(turn.setup.directory, *await self._preparer.check_out(turn.setup, name))
            told = await asyncio.to_thread(instructions_of_repo, self._deployment, name)
            return f"{where}\n\nThe team's instructions for it:\n\n{told}" if told else where
        except (TurnFailed, OSError) as failure:
            raise ToolRefused(str(failure)) from None
