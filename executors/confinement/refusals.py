"""Tells each Ticket's running turn what its sandboxes were refused. A warm process outlives its first turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from schemas.phrase import Phrase, say

MAX_TOLD = 50  # in one turn; the worker's log has the rest


class Refusals:
    def __init__(self) -> None:
        self._turns: dict[str, tuple[Callable[[Phrase], None], set[str]]] = {}

    @contextmanager
    def told_to(self, listener: Callable[[Phrase], None], ticket_id: str) -> Iterator[None]:
        turn = self._turns[ticket_id] = listener, set()
        try:
            yield
        finally:
            if self._turns.get(ticket_id) is turn:
                del self._turns[ticket_id]

    def tell(self, ticket_id: str, refusal: str) -> None:
        """Once, since programs try again and again."""
        if turn := self._turns.get(ticket_id):
            listener, told = turn
            if refusal not in told and len(told) < MAX_TOLD:
                told.add(refusal)
                listener(say("step_refused_connection", text=refusal))
