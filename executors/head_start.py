"""The parts of a turn's start that need no checkout, and so go on while git works."""

import asyncio

from executors.trees import Tree
from schemas.context import Context, Seen
from schemas.ports import TurnHost


class HeadStart:
    """Each part is a guess. What the turn does not take is undone when it closes."""

    def __init__(self, host: TurnHost) -> None:
        self._host = host
        self._reading: tuple[Seen | None, asyncio.Task[Context]] | None = None
        self._program: Tree | None = None

    def read_conversation(self, seen: Seen | None) -> None:
        self._reading = seen, asyncio.create_task(self._host.context(seen, None))

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        if self._reading and (self._reading[0], None) == (seen, room):
            return await self._reading[1]
        return await self._host.context(seen, room)

    def keep_program(self, tree: Tree) -> None:
        self._program = tree

    def take_program(self) -> Tree | None:
        tree, self._program = self._program, None
        return tree

    async def aclose(self) -> None:
        if self._reading:
            self._reading[1].cancel()
        if tree := self.take_program():
            await tree.kill()
        if self._reading:
            await asyncio.gather(self._reading[1], return_exceptions=True)
