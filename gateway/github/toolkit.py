"""What GitHub's tools share."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from pydantic import Field

from gateway.github.channel import GitHubChannel
from schemas.ports import (
    Arguments,
    ChannelRefused,
    ChannelUnavailable,
    PushRefused,
    Tool,
    ToolRefused,
    TurnToolContext,
)

Body = Annotated[str, Field(max_length=GitHubChannel.max_chars)]
Number = Annotated[int, Field(ge=1, lt=10**10)]


class RepoArguments(Arguments):
    repo: Annotated[str | None, Field(max_length=200)] = None
    """Which repository, if you have several."""


def tool(
    name: str, description: str, arguments: type[Arguments], call: Callable[[Any], Awaitable[str]]
) -> Tool:
    async def explained(given: Arguments) -> str:
        try:
            return await call(given)
        except ChannelUnavailable as error:
            raise ToolRefused(f"{error} Call this again; nothing will be done twice.") from None
        except (ChannelRefused, PushRefused) as error:
            raise ToolRefused(str(error)) from None

    return Tool(name, description, arguments, explained)


def cause_of(context: TurnToolContext) -> str:
    """A turn that is cut off gets its Inputs again, so its successor has the same."""
    return next((item.id for item in context.inputs if item.trigger), str(context.assignment))
