"""The API's routes. Whatever concerns work becomes a Trigger, so the record shows it."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Path, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from gateway.http.events import events_of
from gateway.http.logs import log_routes
from gateway.http.triggers import SOURCE, trigger_for
from gateway.http.wire import MAX_LISTED_TICKETS, MAX_WAIT_SECONDS, Accepted, Message, Name, Submission
from gateway.replies import wait_for_replies
from schemas.deployment import Deployment
from schemas.ids import own_id_of, scoped
from schemas.listing import ListedTicket
from schemas.ports import Inbox, InboxUnavailable
from schemas.progress import Progress
from schemas.trigger import Command, Trigger
from schemas.write import Reply
from store import ledger, listing, measures
from store.db import Store, StoreUnavailable
from store.disk import blame_disk

MAX_OFFSET = 1_000_000
MAX_LISTED_REPLIES = 100


def api_routes(deployment: Deployment, store: Store, inbox: Inbox, closing: asyncio.Event) -> APIRouter:
    """Setting `closing` ends every long poll and stream, so that none holds up a shutdown."""
    router = APIRouter()

    async def submit(trigger: Trigger) -> Accepted:
        if SOURCE not in deployment.settings.accounts:
            raise HTTPException(403, "The http Source is off; set channels.http.enabled to true.")
        try:
            await inbox.submit([trigger])
        except InboxUnavailable as error:
            if isinstance(error.__cause__, StoreUnavailable):
                raise error.__cause__ from None
            if error.__cause__ is None:  # Temporal answers, but the Thread has no room
                raise HTTPException(503, f"{error}, then send this again.") from error
            address = deployment.settings.temporal.address
            away = f"Temporal does not answer at {address}; start it or correct temporal.address."
            cause = blame_disk(deployment.state_dir, away).removesuffix(".")
            raise HTTPException(
                503, f"{cause}, then send this again with the id {trigger.message_id}."
            ) from error
        return Accepted(id=own_id_of(trigger.id), trigger_id=trigger.id, thread=own_id_of(trigger.home))

    @router.post("/messages", status_code=202)
    async def post_message(message: Message) -> Accepted:
        """Send a message as `operator`."""
        return await submit(trigger_for(message))

    @router.get("/messages/{id:path}/replies")
    async def get_replies(
        id: Annotated[Name, Path()],
        wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS)] = 0,
        after: Annotated[int, Query(ge=0)] = 0,
    ) -> list[Reply]:
        """All replies so far, once there are more than `after` or `wait` seconds have passed."""
        polling = asyncio.create_task(
            wait_for_replies(store, scoped(SOURCE, id), wait, after=after, receipts=False)
        )
        closed = asyncio.create_task(closing.wait())
        try:
            await asyncio.wait([polling, closed], return_when=asyncio.FIRST_COMPLETED)
            if not polling.done():
                raise HTTPException(503, "The gateway is stopping; ask again once it is back.")
            return polling.result()
        finally:
            polling.cancel()
            closed.cancel()

    @router.get("/messages/{id:path}/progress")
    async def get_progress(id: Annotated[Name, Path()]) -> Progress:
        """How far a message has got."""
        return await store.read(measures.progress_of, scoped(SOURCE, id))

    @router.get("/messages/{id:path}/events", response_class=EventSourceResponse)
    async def stream_events(
        id: Annotated[Name, Path()], last_event_id: Annotated[int, Header(ge=0)] = 0, steps: bool = False
    ) -> AsyncIterator[ServerSentEvent]:
        """A `progress` event (a Progress) at each change, then a `reply` event (a Reply), and the stream ends.

        With `steps`, a `step` event (an Entry) for each that its turn adds to the transcript.
        """
        async for event in events_of(store, scoped(SOURCE, id), last_event_id, closing, steps=steps):
            yield event

    @router.get("/tickets")
    async def list_tickets(
        limit: Annotated[int, Query(ge=1, le=MAX_LISTED_TICKETS)] = 50,
        only_open: Annotated[bool, Query(alias="open")] = False,
        offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0,
    ) -> list[ListedTicket]:
        """Tickets of every Source, newest first."""
        return await store.read(listing.tickets, limit, only_open=only_open, offset=offset)

    @router.get("/tickets/{id}/replies")
    async def get_ticket_replies(id: Annotated[Name, Path()]) -> list[Reply]:
        """What a Ticket has written, such as a scheduled job's answer."""
        return await store.read(ledger.of_ticket, id, MAX_LISTED_REPLIES)

    @router.post("/tickets/{target:path}/stop", status_code=202)
    async def stop_ticket(target: Annotated[Name, Path()], body: Submission | None = None) -> Accepted:
        """Stop a Ticket for good. The reply to the returned id says whether it was stopped."""
        message = Message(id=body.id if body else None, text=f"/stop {target}")
        return await submit(trigger_for(message, Command(name="stop", target=target)))

    router.include_router(log_routes(store, closing))
    return router
