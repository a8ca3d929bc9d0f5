"""Prunes the record in short transactions, so that no message waits long for the store."""

import asyncio
from datetime import datetime, timedelta

from schemas.base import utcnow
from schemas.chore import Chore
from schemas.settings.root import CleanupSettings
from store import on_the_way, retention
from store.db import Store

PASS_EVERY_SECONDS = 3600
PAUSE_SECONDS = 0.05  # lets another process take SQLite's one write lock


def pruning(store: Store, cleanup: CleanupSettings) -> Chore:
    """Every worker may do it: a row that two of them prune is pruned once."""

    async def prune_old() -> None:
        await store.write(on_the_way.prune)
        if cleanup.record_days:
            await prune(store, utcnow() - timedelta(days=cleanup.record_days))

    return Chore("Pruning the record", prune_old, PASS_EVERY_SECONDS, first_seconds=cleanup.check_seconds)


async def prune(store: Store, before: datetime) -> None:
    for step in retention.STEPS:
        cursor = await store.write(step, before, None)
        while cursor:
            await asyncio.sleep(PAUSE_SECONDS)
            cursor = await store.write(step, before, cursor)
