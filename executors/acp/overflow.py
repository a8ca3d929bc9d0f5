"""Telling that an agent session has outgrown its model. The protocol has no code for that."""

import re

from executors.errors import TurnFailed

# As Anthropic, OpenAI, Google, Codex, opencode, goose and llama.cpp word it.
_TOO_LONG = re.compile(
    r"(prompt|input|conversation) (is )?too long"
    r"|context[ _]?(length|window|limit)[ _]?exceeded|context[ _]?overflow"
    r"|(maximum|exceeds?|room in)( the)?( model's)?( effective)? context (length|window|limit)"
    r"|input token count.*exceeds|exceeds the available context size",
    re.IGNORECASE,
)


class SessionFull(TurnFailed):
    """The agent refused the prompt as too long, and did nothing about it."""

    def __init__(self, details: str = "") -> None:
        fix = "The message is too long for the agent's model. Send less, or attach it as a file."
        super().__init__(f"{fix}\n\n{details}".strip())


def says_too_long(error: str) -> bool:
    return _TOO_LONG.search(error) is not None
