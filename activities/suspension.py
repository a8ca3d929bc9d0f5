"""Notices that this process was suspended, by SIGSTOP, swapping or a paused machine.

Temporal gives its activities to other workers meanwhile, and says so only with the next heartbeat. A post that
went out before that would be a repeat, or would follow a stop.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from activities.heartbeat import TICK_SECONDS
from schemas.ports import ChannelUnavailable

SUSPENDED = "The worker was suspended, so another may have taken this over."


class SuspensionGuard:
    def __init__(self, heartbeat_seconds: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._gap = TICK_SECONDS + heartbeat_seconds / 2
        self._due = self._loop.time() + self._gap
        self._unsafe_until = 0.0  # after a suspension, activities that it took before are still arriving
        self._guards: set[asyncio.Timeout] = set()
        self._check_clock()

    def _check_clock(self) -> None:
        now = self._loop.time()
        if now > self._due:
            self._unsafe_until = now + self._gap
            self._guards.clear()  # their deadlines have passed, and must not be put off
        self._due = now + self._gap
        for guard in self._guards:
            guard.reschedule(self._due)
        self._loop.call_later(TICK_SECONDS, self._check_clock)

    @asynccontextmanager
    async def unless_suspended(self) -> AsyncIterator[None]:
        """An overdue timer cancels the work before anything that it waits for can resume it."""
        if not self._unsafe_until <= self._loop.time() <= self._due:
            raise ChannelUnavailable(SUSPENDED)
        guard = asyncio.timeout_at(self._due)
        try:
            async with guard:
                self._guards.add(guard)
                yield
        except TimeoutError:
            if guard.expired():
                raise ChannelUnavailable(SUSPENDED) from None
            raise
        finally:
            self._guards.discard(guard)
