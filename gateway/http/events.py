"""A message's progress and replies, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi.sse import ServerSentEvent

from gateway.replies import wait_for_replies
from schemas.transcript import Position
from store import measures, transcripts
from store.db import Store, StoreUnavailable

PROGRESS_SECONDS = 0.5
MAX_STREAM_SECONDS = 3600


async def events_of(
    store: Store, trigger_id: str, after: int, closing: asyncio.Event, *, steps: bool = False
) -> AsyncIterator[ServerSentEvent]:
    """It ends with the replies that follow the first `after`. A reply's event id is its number."""
    deadline, shown, position = time.monotonic() + MAX_STREAM_SECONDS, None, Position()
    with suppress(StoreUnavailable):  # the client connects again, as after any break
        while not closing.is_set() and time.monotonic() < deadline:
            if (progress := await store.read(measures.progress_of, trigger_id)) != shown:
                shown = progress
                yield ServerSentEvent(event="progress", data=progress)
            replies = await wait_for_replies(store, trigger_id, PROGRESS_SECONDS, after=after, receipts=False)
            while steps and progress.ticket_id:
                entries = await store.read(transcripts.for_input, progress.ticket_id, trigger_id, position)
                for entry in entries:
                    yield ServerSentEvent(event="step", data=entry)
                    position = entry.position
                if len(entries) < transcripts.PAGE_ENTRIES:
                    break
            for number, reply in enumerate(replies[after:], after + 1):
                yield ServerSentEvent(event="reply", id=str(number), data=reply)
            if replies[after:]:
                return
