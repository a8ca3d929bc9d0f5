"""One call of a tool, whichever kind of agent makes it."""

import logging
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from executors.errors import TurnFailed
from schemas.ports import Tool, ToolRefused

log = logging.getLogger(__name__)


async def call_tool(tools: Mapping[str, Tool], name: str, arguments: Mapping[str, Any]) -> str:
    """Raises ToolRefused, for the agent's mistakes and the tool's alike."""
    if name not in tools:
        raise ToolRefused(f"There is no such tool. You have: {', '.join(tools)}.")
    try:
        checked = tools[name].arguments.model_validate(arguments)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise ToolRefused(f"Correct the arguments and call again. {'; '.join(problems)}") from None
    try:
        return await tools[name].call(checked)
    except (ToolRefused, TurnFailed):
        raise
    except Exception:
        log.exception("tool.failed name=%s", name)  # its message may hold what an agent must not see
        raise ToolRefused("The tool failed, and the worker's log says why. You may try again.") from None
