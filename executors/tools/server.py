"""The worker's MCP server: streamable HTTP on loopback. It is slow to import."""

import asyncio
import contextvars
import hashlib
import logging
import socket
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import uvicorn
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from executors.tools.access import SERVER_NAME, ToolAccess
from schemas.ports import ToolRefused

MAX_CONNECTIONS = 1024
MAX_BODY_BYTES = 4 * 2**20
SHUTDOWN_SECONDS = 1
# The agent is to close first: a call that crosses our closing fails, and a model often thinks for uvicorn's 5 s.
KEEP_ALIVE_SECONDS = 3600

_Call = ServerRequestContext[Any, Request]


class _Http(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # they belong to the worker


class ToolServer:
    def __init__(self) -> None:
        self._by_token: dict[bytes, ToolAccess] = {}
        # Stateless, so that the token is the only thing that ties a request to a Ticket.
        self._mcp = StreamableHTTPSessionManager(
            Server(SERVER_NAME, on_list_tools=_list_tools, on_call_tool=_call_tool),
            json_response=True,
            stateless=True,
            max_request_body_size=MAX_BODY_BYTES,
        )
        self._http = _Http(
            uvicorn.Config(
                self._handle,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                log_level=logging.WARNING,
                limit_concurrency=MAX_CONNECTIONS,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            )
        )
        listener = socket.create_server(("127.0.0.1", 0))  # connections queue from now on
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms
        self.port: int = listener.getsockname()[1]
        # It outlives the Assignment that happens to start it, so it takes nothing of that one's context.
        self._serving = asyncio.create_task(self._serve(listener), context=contextvars.Context())

    def admit(self) -> ToolAccess:
        access = ToolAccess(f"http://127.0.0.1:{self.port}/mcp")
        self._by_token[_key(f"Bearer {access.token}")] = access
        return access

    def revoke(self, access: ToolAccess) -> None:
        self._by_token.pop(_key(f"Bearer {access.token}"), None)

    async def close(self) -> None:
        self._http.should_exit = True
        await self._serving

    async def _serve(self, listener: socket.socket) -> None:
        with listener:
            async with self._mcp.run():
                await self._http.serve([listener])

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if access := self._by_token.get(_key(Request(scope).headers.get("authorization", ""))):
            access.connected.set()
            return await self._mcp.handle_request({**scope, "access": access}, receive, _explained(send))
        refusal = {"error": "This token belongs to no running agent process."}
        return await JSONResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)


def _explained(send: Send) -> Send:
    """The library's refusal of a large body names neither the limit nor a way around it."""
    refusal = {"error": f"The body is over {MAX_BODY_BYTES:,} bytes; write a file, and use `send_file`."}
    replaced = False

    async def sending(message: Message) -> None:
        nonlocal replaced
        if message.get("status") == 413:
            replaced, response = True, JSONResponse(refusal)
            await send({**message, "headers": response.raw_headers})
            await send({"type": "http.response.body", "body": response.body})
        elif not replaced:
            await send(message)

    return sending


def _key(authorization: str) -> bytes:
    """Hashed, so that the time a look-up takes says nothing of any token."""
    return hashlib.sha256(authorization.encode()).digest()


def _access_of(call: _Call) -> ToolAccess:
    assert call.request is not None
    access: ToolAccess = call.request.scope["access"]
    return access


async def _list_tools(call: _Call, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    access = _access_of(call)
    access.listed.set()
    tools = [
        types.Tool(
            name=tool.name, description=tool.description, input_schema=tool.arguments.model_json_schema()
        )
        for tool in access.tools.values()
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(call: _Call, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        text, refused = await _access_of(call).call(params.name, params.arguments or {}), False
    except ToolRefused as refusal:
        text, refused = str(refusal), True
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=refused)
