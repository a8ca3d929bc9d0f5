"""What agents and the assessor have used, as the command line and the panel list it."""

from datetime import date
from typing import Literal

from schemas.report import Usage

ASSESSOR = "(assessor)"  # in place of an agent's id, which can have no brackets. Its turns are its calls

Grouping = Literal["day", "sender", "agent", "repo"]


class Spend(Usage):
    """The turns of one agent for one sender that began on one UTC day."""

    day: date
    agent: str
    sender: str
    turns: int


class Total(Usage):
    """All that one day, sender, agent or repository has used. The assessor's tokens are included."""

    key: str | None = None  # None: with no repository
    name: str | None = None  # a sender's, as in their latest message
    turns: int
    assessor_tokens: int = 0
