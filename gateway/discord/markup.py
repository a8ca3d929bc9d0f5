"""Discord's markup, for words that must show as they were written."""

import re
from datetime import datetime

from schemas.ids import ThreadKey, own_id_of

MAX_MESSAGE_CHARS = 2_000

_MENTION = r"<(?:@[!&]?|#)\d+>"
_EMOJI = r"<a?(:\w+:)\d+>"
# Addresses and emoji are passed over, since a backslash would break them.
_MARKUP = re.compile(rf"https?://[^\s<`*|]+|{_EMOJI}|(?P<mark>[\\`*_~|\[]|^[#>-])")
_NOT_IN_A_NAME = re.compile(rf"{_MENTION}|{_EMOJI}|`|\*\*")


def literal(text: str) -> str:
    """On one line."""
    return _MARKUP.sub(lambda match: "\\" * bool(match["mark"]) + match[0], " ".join(text.split()))


def link(thread: ThreadKey) -> str:
    return f"<#{own_id_of(thread)}>" if thread.startswith("discord:") else literal(thread)


def time(at: datetime) -> str:
    """With its weekday, in each reader's own zone and language."""
    return f"<t:{int(at.timestamp())}:F>"


def as_name(text: str) -> str:
    """For a discord thread's name, where markup would show raw."""
    return " ".join(_NOT_IN_A_NAME.sub(r"\1", text).split())
