"""Tests wait on conditions, never for a time."""

import asyncio
import inspect
import time

PATIENCE_SECONDS = 60


async def eventually(condition, what=None, *, seconds=PATIENCE_SECONDS):
    """Call `condition`, sync or async, until it gives something truthy, and return that."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {seconds} s for {what or condition}; it last gave {value!r}")
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 0.25)
