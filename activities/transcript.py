"""Saves a turn's transcript behind the agent's back."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from schemas.calls import RunAssignment
from schemas.transcriber import Transcriber
from store import transcripts
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 0.25  # what a crash can lose
LAST_SAVE_SECONDS = 30

_last_saves: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def saving(store: Store, request: RunAssignment, transcript: Transcriber) -> AsyncIterator[None]:
    """A turn that ends in the ordinary way saves the rest with its result."""

    async def save() -> None:
        with suppress(StoreUnavailable):  # it is all in the next batch
            if (batch := transcript.unsaved()).steps:
                await store.write(transcripts.save, request.ticket_id, request.number, batch)
                transcript.saved(batch)

    async def keep_up() -> None:
        while True:
            await asyncio.sleep(SAVE_EVERY_SECONDS)
            await save()

    async def save_the_rest() -> None:
        try:
            async with asyncio.timeout(LAST_SAVE_SECONDS):
                await save()
                while transcript.unsaved().steps:
                    await asyncio.sleep(SAVE_EVERY_SECONDS)
                    await save()
        except TimeoutError:
            log.warning("transcript.end_lost ticket=%s number=%d", request.ticket_id, request.number)

    task = asyncio.create_task(keep_up())
    try:
        yield
    except BaseException:
        transcript.close()
        last = asyncio.create_task(save_the_rest())  # not awaited, since a stop waits for no store
        _last_saves.add(last)
        last.add_done_callback(_last_saves.discard)
        raise
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    transcript.close()
