"""What agents have used, as the command line lists it."""

from datetime import date

from schemas.report import Usage


class Spend(Usage):
    """The turns of one agent for one sender that began on one UTC day."""

    day: date
    agent: str
    sender: str
    turns: int
