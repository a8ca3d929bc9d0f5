"""Whom a message's text speaks to. A mention inside a quote or code speaks to nobody."""

import re
from collections.abc import Collection
from dataclasses import dataclass

# One pass from the left, so that whatever opens first hides the mentions inside it.
_MARKUP = re.compile(
    r"""
      \\.
    | ```.*?```
    | ``.+?``
    | `[^`]+`
    | ^[ ]*>>>[ ].*
    | ^[ ]*>[ ][^\n]*
    | <@[!&]?(?P<id>[0-9]{1,20})>
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_GAP_AFTER_OPENING = re.compile(r" *\n?")


@dataclass(frozen=True)
class Mentions:
    text: str  # without the mentions of the agent
    agent: bool
    others: bool


def read_mentions(content: str, agent_ids: Collection[int]) -> Mentions:
    """`agent_ids` are the bot's and its managed role's."""
    kept, position, agent, others = "", 0, False, False
    for match in _MARKUP.finditer(content):
        if match["id"] is None:
            continue
        if int(match["id"]) not in agent_ids:
            others = True
            continue
        agent = True
        kept += content[position : match.start()]
        position = match.end()
        # The space that set the mention apart goes with it.
        if not kept and (gap := _GAP_AFTER_OPENING.match(content, position)):
            position = gap.end()
        elif kept.endswith(" "):
            kept = kept[:-1]
    return Mentions(kept + content[position:], agent, others)
