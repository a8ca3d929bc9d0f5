"""One agent process's right to call tools."""

import asyncio
import contextvars
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from executors.tools.calls import call_tool
from schemas.ports import Tool, ToolRefused

SERVER_NAME = "threadwork"
MAX_CALLS_AT_ONCE = 16

_OVER = "Your turn is over, and tools work only during one. Do nothing more until the next prompt."


class ToolAccess:
    """No tool takes a Ticket's id: the token alone decides whose tools a call reaches."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.token = secrets.token_urlsafe(32)
        self.tools: dict[str, Tool] = {}  # still listed between turns, or clients would drop the server
        self.connected = asyncio.Event()
        self.listed = asyncio.Event()  # the agent has asked for them
        self._assignment: contextvars.Context | None = None
        self._calls: set[asyncio.Task[str]] = set()

    @contextmanager
    def during(self, tools: Sequence[Tool]) -> Iterator[None]:
        """Calls work inside this block, and none outlives it."""
        self.tools = {tool.name: tool for tool in tools}
        self._assignment = contextvars.copy_context()
        try:
            yield
        finally:
            self._assignment = None
            for call in self._calls:
                call.cancel()

    async def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        """Raises ToolRefused."""
        if self._assignment is None:
            raise ToolRefused(_OVER)
        if len(self._calls) >= MAX_CALLS_AT_ONCE:
            raise ToolRefused(f"At most {MAX_CALLS_AT_ONCE} calls run at once. Wait for the others.")
        call = asyncio.create_task(call_tool(self.tools, name, arguments), context=self._assignment.copy())
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        await asyncio.wait([call])
        if call.cancelled():
            raise ToolRefused(_OVER)
        return call.result()
