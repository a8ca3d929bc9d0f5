"""The part of MCP that a stateless server of tools needs.

The official SDK would do, but it takes 30 MB and most of a second to load. Its client tests this.
"""

import json
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from executors.tools.access import SERVER_NAME, ToolAccess
from schemas.ports import ToolRefused

# Newest first. A client of a later revision begins with `server/discover`, and falls back when that is unknown.
VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

MAX_CACHED_SCHEMAS = 200

_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602

Json = dict[str, Any]


async def answer(access: ToolAccess, body: bytes) -> tuple[int, Json | None]:
    """The HTTP status, and the JSON-RPC response if the message takes one."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return 400, _error(None, _PARSE_ERROR, "The body is not JSON.")
    match message:
        case {"jsonrpc": "2.0", "id": int() | str() as id, "method": str(method)}:
            return 200, await _respond(access, id, method, message.get("params"))
        case {"jsonrpc": "2.0"}:  # a notification
            return 202, None
        case _:
            return 400, _error(None, _INVALID_REQUEST, "Send one JSON-RPC 2.0 message at a time.")


async def _respond(access: ToolAccess, id: int | str, method: str, params: object) -> Json:
    result: Json
    match method, params:
        case "initialize", {"protocolVersion": asked}:
            result = {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[0],
                "capabilities": {"tools": {"listChanged": False}},
                "serverInfo": {"name": SERVER_NAME, "version": "1"},
            }
        case "ping", _:
            result = {}
        case "tools/list", _:
            result = _list_tools(access)
        case "tools/call", {"name": str(name), **rest} if isinstance(
            given := rest.get("arguments") or {}, dict
        ):
            result = await _call_tool(access, name, given)
        case "initialize" | "tools/call", _:
            return _error(id, _INVALID_PARAMS, f"The params of {method} are not valid.")
        case _:
            return _error(id, _NO_SUCH_METHOD, "Method not found")
    return {"jsonrpc": "2.0", "id": id, "result": result}


def _error(id: int | str | None, code: int, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}}


def _list_tools(access: ToolAccess) -> Json:
    access.listed.set()
    return {
        "tools": [
            {"name": it.name, "description": it.description, "inputSchema": _schema_of(it.arguments)}
            for it in access.tools.values()
        ]
    }


@lru_cache(MAX_CACHED_SCHEMAS)
def _schema_of(arguments: type[BaseModel]) -> Json:
    """An agent's start waits for the list."""
    return arguments.model_json_schema()


async def _call_tool(access: ToolAccess, name: str, arguments: Json) -> Json:
    try:
        text, refused = await access.call(name, arguments), False
    except ToolRefused as refusal:
        text, refused = str(refusal), True
    return {"content": [{"type": "text", "text": text}], "isError": refused}
