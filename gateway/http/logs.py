"""The routes that give a Ticket's transcript."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Path, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from gateway.http.events import MAX_STREAM_SECONDS
from gateway.http.wire import Name
from schemas.transcript import Position, TranscriptPage, TurnHeading
from store import transcripts
from store.db import Store, StoreUnavailable

POLL_SECONDS = 0.25

_POSITION = r"^[0-9]{1,9}\.[0-9]{1,9}$"


def log_routes(store: Store, closing: asyncio.Event) -> APIRouter:
    router = APIRouter()

    async def ticket_named(target: Annotated[Name, Path()]) -> str:
        try:
            return await store.read(transcripts.ticket_named, target)
        except transcripts.NoSuchTicket as error:
            raise HTTPException(404, str(error)) from None

    @router.get("/tickets/{target:path}/log")
    async def get_log(
        ticket_id: Annotated[str, Depends(ticket_named)],
        after: Annotated[str, Query(pattern=_POSITION)] = "0.0",
    ) -> TranscriptPage:
        """A page of a Ticket's transcript. Give its `next` as `after` for what follows."""
        return await store.read(transcripts.page, ticket_id, Position.parse(after))

    @router.get("/tickets/{target:path}/log/events", response_class=EventSourceResponse)
    async def stream_log(
        ticket_id: Annotated[str, Depends(ticket_named)],
        last_event_id: Annotated[str, Header(pattern=_POSITION)] = "0.0",
    ) -> AsyncIterator[ServerSentEvent]:
        """`turn` as each starts and ends, `step` for each Entry, and `end` once the Ticket is not working."""
        with suppress(StoreUnavailable):  # the client connects again, as after any break
            async for event in _events(store, ticket_id, Position.parse(last_event_id), closing):
                yield event

    return router


async def _events(
    store: Store, ticket_id: str, after: Position, closing: asyncio.Event
) -> AsyncIterator[ServerSentEvent]:
    deadline, told = time.monotonic() + MAX_STREAM_SECONDS, set[TurnHeading]()
    while not closing.is_set() and time.monotonic() < deadline:
        page = await store.read(transcripts.page, ticket_id, after)
        for turn in page.turns:
            if turn not in told:
                yield ServerSentEvent(event="turn", data=turn)
        for entry in page.entries:
            yield ServerSentEvent(event="step", id=str(entry.position), data=entry)
        after, told = Position.parse(page.next), set(page.turns)
        if not page.more:
            if not page.live:
                yield ServerSentEvent(event="end", data={})
                return
            await asyncio.sleep(POLL_SECONDS)
