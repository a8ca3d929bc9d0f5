"""Runs an account's Source while this gateway holds its lease, and runs it again when it fails."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from dataclasses import dataclass

from sqlmodel import Session

from gateway import backoff
from gateway.backoff import Backoff
from gateway.holder import holder_name, is_dead
from schemas.base import clip
from schemas.ids import SourceId
from schemas.masking import Masker
from schemas.ports import Inbox, Source, SourceFailure
from store import leases
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

MAX_DETAIL_CHARS = 500


@dataclass(frozen=True)
class Timing:
    lease_seconds: float = 30
    renew_seconds: float = 5
    standby_seconds: float = 1
    first_pause_seconds: float = 1
    # Both keep a Source that fails all day under 1,000 logins, at which Discord resets a bot's token.
    max_pause_seconds: float = 300
    stable_seconds: float = 120  # up for this long, its earlier failures are forgotten


class _Health:
    """What the Source last said. The host copies it to the lease, so that saying it never waits."""

    def __init__(self, source: SourceId, mask: Masker) -> None:
        self._source = source
        self._mask = mask
        self.is_up = False
        self.detail = leases.STARTING
        self.first_up: float | None = None  # in the current run
        self.changed = asyncio.Event()

    def up(self) -> None:
        self.first_up = self.first_up or time.monotonic()
        if not self.is_up:
            log.info("%s is up.", self._source)
        self.is_up, self.detail = True, ""
        self.changed.set()

    def down(self, reason: str, level: int = logging.WARNING) -> None:
        detail = clip(self._mask(reason), MAX_DETAIL_CHARS)
        if detail != self.detail:
            log.log(level, "%s is down: %s", self._source, detail)
        self.is_up, self.detail = False, detail
        self.changed.set()


class _LeaseLost(Exception):
    pass


class SourceHost:
    def __init__(
        self, account: SourceId, source: Source, inbox: Inbox, store: Store, mask: Masker, timing: Timing
    ) -> None:
        self._account = account
        self._source = source
        self._inbox = inbox
        self._store = store
        self._timing = timing
        self._holder = holder_name(os.getpid())
        self._health = _Health(account, mask)
        self._backoff = Backoff()  # what a successor is to find

    async def run(self) -> None:
        """Until cancelled. Nothing that the Source raises gets out, so other accounts keep running."""
        while True:
            try:
                await self._wait_for_lease()
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._keep_reading())
                    tasks.create_task(self._keep_lease())
            except* _LeaseLost:
                self._health.down("This gateway has lost the account's lease.")
            finally:
                with suppress(StoreUnavailable):  # then the lease runs out by itself
                    await self._store.write(self._release)

    async def _wait_for_lease(self) -> None:
        while True:
            try:
                if await self._store.write(self._take):
                    return
                self._health.down("Another gateway holds this account; this one stands by.", logging.INFO)
            except StoreUnavailable as error:
                self._health.down(str(error))
            await asyncio.sleep(self._timing.standby_seconds)

    def _take(self, session: Session) -> bool:
        if taken := leases.take(session, self._account, self._holder, self._timing.lease_seconds, is_dead):
            self._backoff = backoff.load(session, self._account)
            self._health.first_up, self._health.detail = None, leases.STARTING
        return taken

    async def _keep_lease(self) -> None:
        """Until another gateway has it. A store that is away is no reason to go deaf to stops, and if
        a second reader does start meanwhile, its Triggers are duplicates.
        """
        while True:
            self._health.changed.clear()
            with suppress(StoreUnavailable):
                if not await self._store.write(self._renew, self._timing.lease_seconds):
                    raise _LeaseLost
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timing.renew_seconds):
                    await self._health.changed.wait()

    def _renew(self, session: Session, seconds: float) -> bool:
        health = self._health
        up, detail = health.is_up, health.detail
        if held := leases.renew(session, self._account, self._holder, seconds, up=up, detail=detail):
            backoff.save(session, self._account, self._owed())
        return held

    def _release(self, session: Session) -> None:
        if self._renew(session, 0):
            leases.release(session, self._account, self._holder)

    def _owed(self) -> Backoff:
        """A run that has come up owes no pause, so that an ordinary restart does not wait."""
        if (first_up := self._health.first_up) is None:
            return self._backoff
        stable = time.monotonic() - first_up >= self._timing.stable_seconds
        return Backoff(failures=0 if stable else self._backoff.failures - 1)

    def _after_failure(self, before: Backoff) -> Backoff:
        return before.failed(self._timing.first_pause_seconds, self._timing.max_pause_seconds)

    async def _keep_reading(self) -> None:
        health, cause = self._health, "Its last login failed."
        while True:
            if (pause := self._backoff.seconds_left()) > 0:
                health.down(f"{cause} The next try is in {pause:.0f} s.")
                await asyncio.sleep(pause)
            # Counted as failed beforehand, since a process that dies while logging in counts nothing.
            before, self._backoff = self._backoff, self._after_failure(self._backoff)
            try:
                await self._store.write(backoff.save, self._account, self._backoff)
                # In a task of its own: on Python 3.11 a TaskGroup that fails can leave its task `cancelling`.
                await asyncio.create_task(self._source.run(self._inbox, health))
                cause = "It stopped reading."
            except Exception as error:
                if failure := _source_failure(error):
                    health.down(str(failure), logging.ERROR)
                    return
                log.debug("%s failed.", self._account, exc_info=True)
                cause = f"It failed with {error!r}."
            if (task := asyncio.current_task()) and task.cancelling():
                return  # its clean-up failed, and that error has replaced the cancellation
            self._backoff = self._after_failure(before if health.first_up is None else self._owed())
            health.first_up = None


def _source_failure(error: Exception) -> SourceFailure | None:
    """Looks inside groups, since a Source may run its parts in a task group."""
    if isinstance(error, ExceptionGroup):
        return next(filter(None, map(_source_failure, error.exceptions)), None)
    return error if isinstance(error, SourceFailure) else None
