"""The `plan` tool, whose list people see in the status message."""

from typing import Annotated, Literal

from pydantic import Field

from schemas.ports import Arguments, Tool
from schemas.transcriber import MAX_PLAN_ITEMS, Transcriber
from schemas.transcript import PlanItem


class Item(Arguments):
    text: Annotated[str, Field(min_length=1)]
    state: Literal["pending", "in_progress", "completed"] = "pending"


class PlanArguments(Arguments):
    steps: Annotated[list[Item], Field(max_length=MAX_PLAN_ITEMS)]


def plan_tool(transcript: Transcriber) -> Tool:
    async def show(arguments: PlanArguments) -> str:
        transcript.set_plan([PlanItem(text=item.text, state=item.state) for item in arguments.steps])
        return "Shown."

    description = "For work of several steps: show people your whole plan, and again as each step is done."
    return Tool("plan", description, PlanArguments, show)
