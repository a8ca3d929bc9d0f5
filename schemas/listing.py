"""A Ticket as the API and the command line list it."""

from datetime import datetime
from typing import Literal

from schemas.mandate import Mandate, MandateStanding
from schemas.report import Attention
from schemas.ticket import TicketCard


class ListedTicket(TicketCard):
    state: Literal["open", "ended"]
    mandate: Mandate
    mandate_standing: MandateStanding
    attention: Attention | None = None
    assignments: int
    queued: bool = False  # its Assignment waits for a slot
    failed: bool = False  # it ended on a `failed` Report
    created_at: datetime
    changed_at: datetime
