"""Brings Temporal the stops that were given on this host while it could not take them."""

import asyncio
from typing import Protocol

from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from schemas import ids
from schemas.chore import Chore
from schemas.ports import Executor
from schemas.runs import TicketRun
from schemas.settings.http import OPERATOR
from schemas.signals import Stop
from store import tickets
from store.db import Store, StoreUnavailable

AGAIN_SECONDS = 0.5


class Kept(Protocol):
    def all(self) -> list[str]: ...

    def has(self, ticket_id: str) -> bool: ...

    def forget(self, ticket_id: str) -> None: ...


class StopRelay:
    def __init__(self, kept: Kept, store: Store, client: Client, executor: Executor, task_queue: str) -> None:
        self._kept, self._store, self._client = kept, store, client
        self._executor, self._task_queue = executor, task_queue

    def chore(self) -> Chore:
        return Chore("Passing on this host's stops", self._pass_on_all, AGAIN_SECONDS, first_seconds=0)

    async def stopped(self, ticket_id: str) -> bool:
        """If it is, this returns only once its workflow has the stop, which so comes before any turn's result."""
        if not self._kept.has(ticket_id):
            return False
        while True:
            try:
                await self._signal(ticket_id)
                return True
            except (RPCError, StoreUnavailable):
                await asyncio.sleep(AGAIN_SECONDS)

    async def _pass_on_all(self) -> None:
        for ticket_id in self._kept.all():
            await self._executor.release(ticket_id)  # its agent may have been starting just then
        for ticket_id in self._kept.all():
            reached = await self._signal(ticket_id)
            ticket = await self._store.read(tickets.get, ticket_id)
            if ticket.phase == "stopped" if ticket else not reached:
                self._kept.forget(ticket_id)

    async def _signal(self, ticket_id: str) -> bool:
        """False if it has no workflow, in which case `LostWorkflows` stops it."""
        stop, workflow_id = Stop(by=OPERATOR), ids.ticket_workflow_id(ticket_id)
        try:
            await self._client.get_workflow_handle(workflow_id).signal(stop.type, stop)
            return True
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
        if revivable := await self._store.read(tickets.revivable, ticket_id):
            await self._client.start_workflow(
                ids.TICKET_WORKFLOW,
                TicketRun(id=ticket_id),
                id=workflow_id,
                task_queue=self._task_queue,
                task_timeout=ids.WORKFLOW_TASK_TIMEOUT,
                start_signal=stop.type,
                start_signal_args=[stop],
            )
        return revivable
