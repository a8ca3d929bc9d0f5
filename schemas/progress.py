"""How far a message has got, for a caller who waits for its reply."""

from typing import Literal

from schemas.base import Value

Stage = Literal["unseen", "deciding", "queued", "working", "answered"]


class Progress(Value):
    stage: Stage
    ticket_id: str | None = None
    notice: str | None = None  # why it is queued, where that is not the usual reason
