"""The worker as a client of an agent's `mcpServers`, for `builtin` agents and `doctor`. It is slow to import."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from executors.errors import TurnFailed
from executors.keys.loans import Loan
from executors.trees import Tree, Trees, finish
from executors.turn_setup import TurnSetup
from schemas.base import headline
from schemas.ports import ToolRefused

START_SECONDS = 60  # `npx` may have to fetch it
CALL_SECONDS = 300
MAX_TOOLS = 100  # of one server

Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]


class Server:
    """It lives in a task of its own, since the library cancels whichever task holds a connection that breaks."""

    def __init__(self, name: str, setup: TurnSetup, trees: Trees, loan: Loan | None) -> None:
        self.name, self._setup, self._trees, self._loan = name, setup, trees, loan
        self.tools: list[types.Tool] = []
        self.problem: str | None = None  # with the fix
        self.settled = asyncio.Event()
        self._client: Client | None = None
        self._tree: Tree | None = None
        self._refusal = ""  # the last error status of a server over HTTP, which the library does not pass on
        self.serving = asyncio.create_task(self._serve())

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """Raises ToolRefused."""
        if self._client is None or self.problem:
            raise ToolRefused(self.problem)
        try:
            result = await self._client.call_tool(tool, arguments, read_timeout_seconds=CALL_SECONDS)
        except Exception as error:  # whatever a stranger's server makes the library raise
            raise ToolRefused(self._explain(error)) from None
        texts = [_text_of(part) for part in result.content] or [json.dumps(result.structured_content)]
        if result.is_error:
            raise ToolRefused("\n".join(texts))
        return "\n".join(texts)

    async def _serve(self) -> None:
        try:
            async with AsyncExitStack() as opened, asyncio.timeout(START_SECONDS) as start:
                client = Client(await self._transport(opened), mode="legacy", validate_tool_results=False)
                async with client as self._client:
                    await self._list(self._client)
                    start.reschedule(None)
                    self.settled.set()
                    await asyncio.Event().wait()
        except Exception as error:
            self.problem = self._explain(error)
        finally:
            self.settled.set()

    async def _transport(self, opened: AsyncExitStack) -> Any:
        settings = self._setup.agent.mcp_servers[self.name]
        if settings.command:
            launch = self._setup.launch(
                settings.argv, f"mcpServers.{self.name}.command", **settings.plain_env()
            )
            self._tree = await self._trees.start(launch)
            opened.push_async_callback(self._tree.kill)
            return _over_pipes(self._tree)
        assert self._loan
        url, headers = self._loan.server(self.name)
        hooks = {"response": [self._note_status]}
        http = httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False, event_hooks=hooks)
        return streamable_http_client(url, http_client=await opened.enter_async_context(http))

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            said = "" if response.is_success else (await response.aread()).decode(errors="replace")
            self._refusal = "" if response.is_success else f"HTTP {response.status_code} {said}"

    async def _list(self, client: Client) -> None:
        cursor = None
        while len(self.tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=cursor)
            self.tools += page.tools
            if not (cursor := page.next_cursor):
                break
        if len(self.tools) > MAX_TOOLS:
            raise TurnFailed(f"It has over {MAX_TOOLS} tools")

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        late = f"no answer in {START_SECONDS} s" if isinstance(error, TimeoutError) else type(error).__name__
        cause = headline(self._setup.mask(self._refusal or str(error) or late), 300)
        key, words = self._setup.key(f"mcpServers.{self.name}"), self._tree.last_words() if self._tree else ""
        return f"The MCP server {self.name} failed ({cause}). Check `{key}`.{words}"


@asynccontextmanager
async def connected(setup: TurnSetup, trees: Trees) -> AsyncIterator[list[Server]]:
    """Each has its tools, or its problem."""
    async with AsyncExitStack() as opened:
        loan = await opened.enter_async_context(setup.borrow()) if setup.borrow else None
        servers = [Server(name, setup, trees, loan) for name in setup.agent.mcp_servers]
        try:
            for server in servers:
                await server.settled.wait()
                setup.host.alive()
            yield servers
        finally:
            for server in servers:
                server.serving.cancel()
            await finish(asyncio.gather(*(server.serving for server in servers), return_exceptions=True))


@asynccontextmanager
async def _over_pipes(tree: Tree) -> AsyncIterator[Streams]:
    """The library's own stdio transport would start the program itself, outside the sandbox."""
    heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_say = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with heard, suppress(ValueError, anyio.BrokenResourceError):  # a line too long; the client has gone
            async for line in tree.stdout:
                with suppress(ValueError):  # many servers log to stdout
                    await heard.send(
                        SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
                    )
            await tree.wait(1)  # for its last words

    async def write() -> None:
        async for sent in to_say:
            tree.stdin.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    with incoming, outgoing, to_say:
        async with anyio.create_task_group() as pumps:
            pumps.start_soon(read)
            pumps.start_soon(write)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()


def _text_of(part: types.ContentBlock) -> str:
    match part:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"[Left out: a part of the type {part.type}.]"
