"""Saving and loading workflows' state, and the two things that a workflow needs a client for."""

from sqlmodel import Session
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from activities.heartbeat import heartbeating
from activities.registry import performs
from schemas.calls import (
    CheckRevivable,
    Forward,
    LoadThread,
    LoadTicket,
    RecordThread,
    RecordTicket,
    Snapshot,
)
from schemas.ids import ticket_workflow_id
from schemas.ports import Inbox
from schemas.thread import ThreadMemory
from store import ledger, threads, tickets, triggers
from store.db import Store


class RecordActivities:
    def __init__(self, store: Store, client: Client, inbox: Inbox) -> None:
        self._store, self._client, self._inbox = store, client, inbox

    @performs(LoadThread)
    async def load_thread(self, request: LoadThread) -> ThreadMemory:
        return await self._store.read(threads.load, request.thread)

    @performs(RecordThread)
    async def record_thread(self, request: RecordThread) -> None:
        async with heartbeating():
            await self._store.write(_record_thread, request)

    @performs(LoadTicket)
    async def load_ticket(self, request: LoadTicket) -> Snapshot:
        return await self._store.read(_load_ticket, request.ticket_id)

    @performs(RecordTicket)
    async def record_ticket(self, request: RecordTicket) -> None:
        async with heartbeating():
            await self._store.write(write_record, request)

    @performs(Forward)
    async def forward(self, request: Forward) -> None:
        await self._inbox.signal(request.thread, request.signal)

    @performs(CheckRevivable)
    async def check_revivable(self, request: CheckRevivable) -> bool:
        """Whether to try again. A workflow that was terminated or cancelled counts as stopped."""
        status = await status_of(self._client, ticket_workflow_id(request.ticket_id))
        if status in (None, WorkflowExecutionStatus.COMPLETED):
            return await self._store.read(tickets.revivable, request.ticket_id)
        return status == WorkflowExecutionStatus.RUNNING


async def status_of(client: Client, workflow_id: str) -> WorkflowExecutionStatus | None:
    """Of its latest run. None if there is none, or its history has expired."""
    try:
        return (await client.get_workflow_handle(workflow_id).describe()).status
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


def _record_thread(session: Session, request: RecordThread) -> None:
    for arrival in request.unclaimed:
        if arrival.claim:
            triggers.claim(session, arrival.trigger, arrival.claim)
    triggers.add_decisions(session, request.decisions)
    triggers.add_dispositions(session, request.dispositions)
    if request.memory:
        threads.save(session, request.thread, request.memory)


def _load_ticket(session: Session, ticket_id: str) -> Snapshot:
    ticket = tickets.get(session, ticket_id)
    if ticket:
        # The snapshot of a terminated workflow may be older than its last Subscription.
        for thread in threads.threads_of(session, ticket_id):
            ticket.subscriptions.setdefault(thread, "followed")
    return Snapshot(ticket=ticket)


def write_record(session: Session, request: RecordTicket) -> None:
    tickets.save(session, request.ticket, request.closed)
    triggers.add_dispositions(session, request.dispositions)
    if request.dropped_writes:
        ledger.drop(session, request.dropped_writes)
