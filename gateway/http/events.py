"""A message's progress and replies, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi.sse import ServerSentEvent

from gateway.replies import wait_for_replies
from store import measures
from store.db import Store, StoreUnavailable

PROGRESS_SECONDS = 0.5
MAX_STREAM_SECONDS = 3600


async def events_of(
    store: Store, trigger_id: str, after: int, closing: asyncio.Event
) -> AsyncIterator[ServerSentEvent]:
    """It ends with the replies that follow the first `after`. A reply's event id is its number."""
    deadline, shown = time.monotonic() + MAX_STREAM_SECONDS, None
    with suppress(StoreUnavailable):  # the client connects again, as after any break
        while not closing.is_set() and time.monotonic() < deadline:
            if (progress := await store.read(measures.progress_of, trigger_id)) != shown:
                shown = progress
                yield ServerSentEvent(event="progress", data=progress)
            replies = await wait_for_replies(store, trigger_id, PROGRESS_SECONDS, after=after, receipts=False)
            for number, reply in enumerate(replies[after:], after + 1):
                yield ServerSentEvent(event="reply", id=str(number), data=reply)
            if replies[after:]:
                return
