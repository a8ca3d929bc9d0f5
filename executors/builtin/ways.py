"""The team's ways for a `builtin` agent: what its model is told at every step, and its MCP servers' tools."""

import asyncio
import importlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from executors.templates import Templates
from executors.trees import Trees
from executors.turn_setup import TurnSetup
from executors.ways.skills import MANIFEST, PLACES
from schemas.ids import digest
from schemas.phrase import say
from schemas.ports import Tool

if TYPE_CHECKING:
    from mcp import types

    from executors.ways.servers import Server

MAX_NAME_CHARS = 64  # what providers allow a tool


class Ways(NamedTuple):
    """`told` is no part of the conversation, so no trimming drops it and a change needs no new session."""

    told: str
    tools: list[Tool]


@asynccontextmanager
async def ways_of(setup: TurnSetup, trees: Trees) -> AsyncIterator[Ways]:
    if not setup.agent.mcp_servers:
        yield Ways(_told(setup, []), [])
        return
    setup.host.progress(say("stage_starting"))
    module = await asyncio.to_thread(importlib.import_module, "executors.ways.servers")
    async with module.connected(setup, trees) as servers:
        problems = [server.problem for server in servers if server.problem]
        for problem in problems:
            setup.host.transcript.note(problem)
        working = (server for server in servers if not server.problem)
        yield Ways(_told(setup, problems), [_tool(server, it) for server in working for it in server.tools])


def _told(setup: TurnSetup, problems: list[str]) -> str:
    fill, parts = Templates(setup.agent.prompts, setup.key("prompts")).fill, []
    if setup.instructions:
        parts.append(fill("instructions", instructions=setup.instructions))
    if setup.skills:
        lines = (f"- ~/{PLACES[0]}/{skill.name}/{MANIFEST}: {skill.description}" for skill in setup.skills)
        parts.append(fill("skills", skills="\n".join(lines)))
    if problems:  # only the first line, since the rest is the server's own output
        parts.append(fill("servers", problems="\n".join(f"- {text.splitlines()[0]}" for text in problems)))
    return "\n\n".join(parts)


def _tool(server: "Server", tool: "types.Tool") -> Tool:
    class Arguments(BaseModel):
        """The server checks them."""

        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return {"properties": {}} | tool.input_schema

    async def call(arguments: Arguments) -> str:
        return await server.call(tool.name, arguments.model_extra or {})

    name = f"mcp__{server.name}__{tool.name}"
    if (plain := re.sub(r"[^A-Za-z0-9_-]", "_", name)) != name or len(name) > MAX_NAME_CHARS:
        name = f"{plain[: MAX_NAME_CHARS - 7]}_{digest(name, length=6)}"
    return Tool(name, tool.description or tool.name, Arguments, call)
