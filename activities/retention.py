"""Prunes the record in short transactions, so that no message waits long for the store."""

import asyncio
import logging
from datetime import datetime, timedelta

from schemas.base import utcnow
from schemas.settings.root import CleanupSettings
from store import retention
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

PASS_EVERY_SECONDS = 3600
PAUSE_SECONDS = 0.05  # lets another process take SQLite's one write lock


async def keep_pruning(store: Store, cleanup: CleanupSettings) -> None:
    """Every worker may run it: a row that two of them prune is pruned once."""
    await asyncio.sleep(cleanup.check_seconds)
    while cleanup.record_days:
        try:
            await prune(store, utcnow() - timedelta(days=cleanup.record_days))
        except StoreUnavailable as error:
            log.warning("prune.failed: %s", error)
        await asyncio.sleep(PASS_EVERY_SECONDS)


async def prune(store: Store, before: datetime) -> None:
    for step in retention.STEPS:
        cursor = await store.write(step, before, None)
        while cursor:
            await asyncio.sleep(PAUSE_SECONDS)
            cursor = await store.write(step, before, cursor)
