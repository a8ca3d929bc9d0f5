"""The worker's MCP server: streamable HTTP on loopback."""

import asyncio
import contextvars
import hashlib
import json
import logging
import socket
from contextlib import AbstractContextManager, nullcontext, suppress

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from executors.tools import protocol
from executors.tools.access import ToolAccess

MAX_CONNECTIONS = 1024
MAX_BODY_BYTES = 4 * 2**20
SHUTDOWN_SECONDS = 1
# The agent is to close first: a call that crosses our closing fails, and a model often thinks for uvicorn's 5 s.
KEEP_ALIVE_SECONDS = 3600


class _Http(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # they belong to the worker


class ToolServer:
    def __init__(self) -> None:
        self._by_token: dict[bytes, ToolAccess] = {}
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
            await self._http.serve([listener])

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        """It keeps no session, so that the token is the only thing that ties a request to a Ticket."""
        access = self._by_token.get(_key(request.headers.get("authorization", "")))
        if access is None:
            refusal = {"error": "This token belongs to no running agent process."}
            return JSONResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})
        access.connected.set()
        if request.method != "POST":  # there is no stream to open, and no session to end
            return Response(status_code=405, headers={"Allow": "POST"})
        if (body := await _body_of(request)) is None:
            refusal = {
                "error": f"The body is over {MAX_BODY_BYTES:,} bytes; write a file, and use `send_file`."
            }
            return JSONResponse(refusal, 413)
        status, message = await protocol.answer(access, body)
        # Escaped to ASCII, since a tool's answer may repeat half a surrogate pair.
        return Response(
            message and json.dumps(message), status, media_type="application/json" if message else None
        )


async def _body_of(request: Request) -> bytes | None:
    """None if it is too long."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def _key(authorization: str) -> bytes:
    """Hashed, so that the time a look-up takes says nothing of any token."""
    return hashlib.sha256(authorization.encode()).digest()
