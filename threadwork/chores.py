"""Keeps a process's chores going. One that fails is logged and tried again, and takes nothing with it."""

import asyncio
import logging
import socket
from contextlib import suppress

from temporalio.service import RPCError

from schemas.base import headline, scrub, utcnow
from schemas.chore import Chore, ChoreTrouble
from schemas.masking import Masker
from schemas.ports import InboxUnavailable
from store import chores
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 0.5
MAX_PAUSE_SECONDS = 10  # one of them puts a changed Policy in force
FAILURES_TO_SHOW = 3
MAX_ERROR_CHARS = 300

_OUTAGES = (InboxUnavailable, RPCError, StoreUnavailable)


class ChoreKeeper:
    def __init__(self, role: str, store: Store, mask: Masker) -> None:
        self._process = f"{role} on {socket.gethostname()}"
        self._store, self._mask = store, mask

    async def keep(self, chore: Chore) -> None:
        """Until cancelled, or until a chore that is done only once has worked."""
        await asyncio.sleep(
            (chore.every_seconds or 0) if chore.first_seconds is None else chore.first_seconds
        )
        maybe_noted = True  # by the process that this one replaces
        while True:
            maybe_noted |= await self._until_it_works(chore) >= FAILURES_TO_SHOW
            if maybe_noted:
                maybe_noted = not await self._clear(chore)
            if chore.every_seconds is None:
                return
            await asyncio.sleep(chore.every_seconds)

    async def _until_it_works(self, chore: Chore) -> int:
        """Gives the number of failures."""
        failures, pause = 0, FIRST_PAUSE_SECONDS
        while True:
            try:
                await chore.do()
                return failures
            except Exception as error:
                failures += 1
                await self._report(chore, failures, error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_PAUSE_SECONDS)

    async def _report(self, chore: Chore, failures: int, error: Exception) -> None:
        cause = headline(self._mask(scrub(f"{type(error).__name__}: {error}")), MAX_ERROR_CHARS)
        traceback = failures == 1 and not isinstance(error, _OUTAGES)
        log.warning("chore.failed chore=%r failures=%d: %s", chore.name, failures, cause, exc_info=traceback)
        if failures >= FAILURES_TO_SHOW:
            trouble = ChoreTrouble(
                chore=chore.name, process=self._process, failures=failures, error=cause, at=utcnow()
            )
            with suppress(Exception):  # the store may be the very cause, which `doctor` checks by itself
                await self._store.write(chores.note, trouble)

    async def _clear(self, chore: Chore) -> bool:
        with suppress(Exception):
            if await self._store.read(chores.is_noted, self._process, chore.name):
                await self._store.write(chores.clear, self._process, chore.name)
            return True
        return False
