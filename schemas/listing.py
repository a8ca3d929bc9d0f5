"""Tickets and bindings as the API and the command line list them."""

from datetime import datetime
from typing import Literal

from schemas.binding import Binding
from schemas.conversation import ThreadTitle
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
    where: ThreadTitle | None = None  # its bound Thread, or else the one that it began in


class ListedBinding(Binding):
    where: ThreadTitle | None = None
