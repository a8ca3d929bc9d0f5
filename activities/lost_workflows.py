"""Finds workflows that were terminated, cancelled or lost with Temporal's state, which tell nobody."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from sqlmodel import Session
from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from activities.records import status_of
from schemas import ids
from schemas.base import utcnow
from schemas.chore import Chore
from schemas.ports import Inbox
from schemas.runs import TicketRun
from schemas.settings.root import Settings
from schemas.signals import Arrivals
from schemas.ticket import Ticket
from store import ledger, threads, tickets
from store.db import Store

log = logging.getLogger(__name__)

SWEEP_EVERY = timedelta(days=1)
PAGE = 500
OVERLAP = timedelta(minutes=2)  # Temporal's list of workflows lags behind
MAX_WRITES_IN_FLIGHT = 200
_LOST = ("Terminated", "Canceled", "Failed", "TimedOut")


class LostWorkflows:
    """Every worker runs it. Workflow ids keep two from doing the same thing twice."""

    def __init__(self, settings: Settings, store: Store, client: Client, inbox: Inbox) -> None:
        self._settings, self._store, self._client, self._inbox = settings, store, client, inbox
        self._since: datetime | None = None
        self._handled: set[str] = set()  # the runs that the last pass saw

    def chore(self) -> Chore:
        return Chore("Winding up terminated workflows", self._check, self._settings.cleanup.check_seconds)

    async def _check(self) -> None:
        began, seen = utcnow(), set()
        query = "(" + " OR ".join(f"ExecutionStatus = '{status}'" for status in _LOST) + ")"
        if self._since:
            query += f" AND CloseTime > '{self._since.isoformat()}'"
        async for execution in self._client.list_workflows(query):
            seen.add(execution.run_id)
            if execution.run_id in self._handled:
                continue
            if execution.workflow_type == ids.TICKET_WORKFLOW and (
                ticket_id := ids.ticket_id_in(execution.id)
            ):
                await self._wind_up(ticket_id, execution)
            elif execution.workflow_type == ids.THREAD_WORKFLOW:
                await self._restore_timers(execution.id.removeprefix(ids.thread_workflow_id("")))
        self._since, self._handled = began - OVERLAP, seen

    async def _wind_up(self, ticket_id: str, lost: WorkflowExecution) -> None:
        """A second workflow does what a stop would have, from the last snapshot, and keeps the cleanup timer."""
        ticket = await self._store.read(tickets.get, ticket_id)
        if ticket and ticket.phase == "stopped" and ticket.cleaned:
            return
        if await status_of(self._client, ids.ticket_workflow_id(ticket_id)) in (
            WorkflowExecutionStatus.RUNNING,
            WorkflowExecutionStatus.COMPLETED,
        ):
            return  # a reset terminates one run and goes on in another
        # One that was lost before its first snapshot is known only from its own input.
        unsaved = None if ticket else await self._input_of(lost)
        await _start_wind_up(self._client, self._settings, TicketRun(id=ticket_id, ticket=unsaved, lost=True))
        await self._store.write(_drop_output, ticket_id, lost.close_time)

    async def _input_of(self, execution: WorkflowExecution) -> Ticket | None:
        handle = self._client.get_workflow_handle(execution.id, run_id=execution.run_id)
        first = await anext(handle.fetch_history_events(page_size=1))
        payloads = first.workflow_execution_started_event_attributes.input.payloads
        with suppress(IndexError, KeyError, RuntimeError, ValueError):  # someone may have started it by hand
            run: TicketRun = (await self._client.data_converter.decode(payloads, [TicketRun]))[0]
            return run.ticket
        return None

    async def _restore_timers(self, thread: ids.ThreadKey) -> None:
        if await self._store.read(threads.binding_of, thread):
            await self._inbox.signal(thread, Arrivals(triggers=()))


class ForgottenTickets:
    """Winds up the Tickets that the store has as live, and Temporal does not.

    None is resumed: its snapshot may be older than a stop, and has none of the jobs that were under way.
    """

    def __init__(self, settings: Settings, store: Store, client: Client) -> None:
        self._settings, self._store, self._client = settings, store, client
        self._swept_at: datetime | None = None

    def chore(self) -> Chore:
        return Chore("Winding up forgotten Tickets", self._check, self._settings.cleanup.check_seconds)

    async def _check(self) -> None:
        """When Temporal's state is lost, any one Ticket shows it, so most rounds ask about only one."""
        sample = await self._store.read(tickets.unclosed, "", 1)
        due = self._swept_at is None or utcnow() - self._swept_at > SWEEP_EVERY
        if not (due or [it for it in sample if await self._is_forgotten(it)]):
            return
        forgotten, after = [], ""
        while page := await self._store.read(tickets.unclosed, after, PAGE):
            forgotten += [(it, revision) for it, revision in page.items() if await self._is_forgotten(it)]
            after = next(reversed(page))
        for ticket_id, revision in reversed(forgotten):  # the sample last, so that a failure is tried again
            if await self._store.write(_keep_output, ticket_id, revision):
                log.warning("ticket.forgotten ticket=%s: Temporal no longer has its workflow", ticket_id)
                run = TicketRun(id=ticket_id, lost=True, forgotten=True)
                await _start_wind_up(self._client, self._settings, run)
        self._swept_at = utcnow()

    async def _is_forgotten(self, ticket_id: str) -> bool:
        own = await status_of(self._client, ids.ticket_workflow_id(ticket_id))
        # It is completed and not closed if the store was restored to an earlier moment.
        gone = own in (None, WorkflowExecutionStatus.COMPLETED)
        return gone and await status_of(self._client, ids.wind_up_workflow_id(ticket_id)) is None


async def _start_wind_up(client: Client, settings: Settings, run: TicketRun) -> None:
    cause = "lost with Temporal's state" if run.forgotten else "terminated or cancelled"
    with suppress(WorkflowAlreadyStartedError):
        await client.start_workflow(
            ids.TICKET_WORKFLOW,
            run,
            id=ids.wind_up_workflow_id(run.id),
            task_queue=settings.temporal.task_queue,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            start_signal="stop",
            static_summary=f"Winding up after its workflow was {cause}",
        )


def _keep_output(session: Session, ticket_id: str, revision: int) -> bool:
    """Nobody asked for a stop, so what it was delivering is kept for a resend. False: it is not lost after all."""
    ticket = tickets.get(session, ticket_id)
    if ticket is None or ticket.revision != revision or tickets.revivable(session, ticket_id):
        return False
    for write in ledger.of_ticket(session, ticket_id, MAX_WRITES_IN_FLIGHT):
        ledger.finish(session, write.write_id, "undelivered", "Temporal's state was lost")
    return True


def _drop_output(session: Session, ticket_id: str, lost_at: datetime | None) -> None:
    """Nothing will take up the deliveries that it was trying. The wind-up's own come later."""
    writes = ledger.of_ticket(session, ticket_id, MAX_WRITES_IN_FLIGHT)
    ledger.drop(session, [write.write_id for write in writes if lost_at and write.at < lost_at])
