"""Heartbeats: they show that the worker lives, and a cancellation rides back on them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from temporalio import activity

T = TypeVar("T")

TICK_SECONDS = 0.5


@asynccontextmanager
async def heartbeating(
    *details: object, seconds: Callable[[], float] = lambda: TICK_SECONDS
) -> AsyncIterator[None]:
    """Each heartbeat carries the details as they are then, for a retry to find."""

    async def tick() -> None:
        while True:
            await asyncio.sleep(seconds())
            if not activity.info().is_local:  # those have none
                activity.heartbeat(*details)

    ticker = asyncio.create_task(tick())
    try:
        yield
    finally:
        ticker.cancel()


async def to_completion(work: Coroutine[Any, Any, T]) -> T:
    """Put off a cancellation until this is done, for a request whose outcome must not be left unknown."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise
