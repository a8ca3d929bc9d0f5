"""Collecting a Trigger's response from the ledger, for Sources that show it themselves."""

import asyncio
import time

from schemas.write import Reply
from store import ledger
from store.db import Store

FIRST_POLL_SECONDS = 0.02
LAST_POLL_SECONDS = 0.25


async def wait_for_replies(
    store: Store, trigger_id: str, seconds: float, *, after: int = 0, receipts: bool = True
) -> list[Reply]:
    """All responses so far, as soon as there are more than `after`, or when the time is up."""
    deadline, pause = time.monotonic() + seconds, FIRST_POLL_SECONDS
    while True:
        replies = await store.read(ledger.answers_to, trigger_id)
        replies = [reply for reply in replies if receipts or reply.kind != "receipt"]
        if len(replies) > after or time.monotonic() >= deadline:
            return replies
        await asyncio.sleep(pause)
        pause = min(pause * 1.2, LAST_POLL_SECONDS)
