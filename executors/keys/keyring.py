"""The keys that this worker keeps for its agents, and the turns during which they may be used."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from executors.directory import TicketDirectory
from executors.keys.loans import Loan
from schemas.settings.agents import AgentSettings

if TYPE_CHECKING:
    from executors.keys.forwarder import Forwarder


class Keyring:
    def __init__(self) -> None:
        self._forwarder: Forwarder | None = None
        self._starting = asyncio.Lock()
        self._turns: dict[str, TicketDirectory] = {}  # by Ticket, each with its turn's claim
        self._loans: dict[Loan, str] = {}  # with their Tickets

    @contextmanager
    def during(self, ticket_id: str, directory: TicketDirectory) -> Iterator[None]:
        self._turns[ticket_id] = directory
        try:
            yield
        finally:
            if self._turns.get(ticket_id) is directory:
                self.end_turn(ticket_id)

    def end_turn(self, ticket_id: str) -> None:
        self._turns.pop(ticket_id, None)
        for loan, owner in self._loans.items():
            if owner == ticket_id:
                loan.cut_off()

    @asynccontextmanager
    async def lend(self, ticket_id: str, agent_id: str, agent: AgentSettings) -> AsyncIterator[Loan]:
        """For the life of one process."""

        def in_turn() -> bool:
            # A stop that another worker or the command line carries out shows first in the claim.
            return ticket_id in self._turns and self._turns[ticket_id].has_claim()

        forwarder = await self._started()
        loan = Loan(forwarder.port, in_turn)
        loan.fill(agent_id, agent)
        self._loans[loan] = ticket_id
        try:
            with forwarder.honouring(loan):
                yield loan
        finally:
            del self._loans[loan]
            loan.cut_off()

    async def close(self) -> None:
        if self._forwarder:
            await self._forwarder.close()

    async def _started(self) -> "Forwarder":
        async with self._starting:
            if self._forwarder is None:
                module = await asyncio.to_thread(importlib.import_module, "executors.keys.forwarder")
                self._forwarder = await module.Forwarder.start()
            return self._forwarder
