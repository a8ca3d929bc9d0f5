"""The parts of a turn's start that need no checkout, and so go on while git works."""

import asyncio
from collections.abc import Awaitable, Callable

from executors.trees import Tree, finish
from schemas.context import Context, Seen
from schemas.ports import TurnHost


class HeadStart:
    """Each part is a guess. What the turn does not take is undone when it closes."""

    def __init__(self, host: TurnHost) -> None:
        self._host = host
        self._reading: tuple[Seen | None, asyncio.Task[Context]] | None = None
        self._starting: asyncio.Future[Tree] | None = None

    def read_conversation(self, seen: Seen | None) -> None:
        self._reading = seen, asyncio.create_task(self._host.context(seen, None))

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        if self._reading and (self._reading[0], None) == (seen, room):
            return await self._reading[1]
        return await self._host.context(seen, room)

    def start_program(self, starting: Awaitable[Tree]) -> None:
        self._starting = asyncio.ensure_future(starting)

    async def program(self, otherwise: Callable[[], Awaitable[Tree]]) -> Tree:
        if self._starting is None:
            return await otherwise()
        tree, self._starting = await self._starting, None
        return tree

    async def aclose(self) -> None:
        if self._reading or self._starting:
            await finish(asyncio.create_task(self._undo()))

    async def _undo(self) -> None:
        left = [it for it in (self._reading and self._reading[1], self._starting) if it]
        for part in left:
            part.cancel()
        for result in await asyncio.gather(*left, return_exceptions=True):
            if isinstance(result, Tree):
                await result.kill()
