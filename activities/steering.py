"""The messages that come during a turn. The Ticket keeps each until the turn's result says that the agent had it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from sqlmodel import Session
from temporalio.service import RPCError

from activities.progress import Progress
from activities.tools.toolbox import AgentTools
from schemas.calls import RunAssignment
from schemas.phrase import say
from schemas.signals import Steered
from schemas.ticket import Input
from schemas.turn import TurnInput
from store import tickets
from store.db import Store, StoreUnavailable
from workflows.rules.ticket import steering

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 0.25


class TurnSteering:
    """It reads the Ticket's snapshot, so it does not matter which worker runs the Ticket's workflow."""

    def __init__(
        self,
        request: RunAssignment,
        store: Store,
        progress: Progress,
        tools: AgentTools,
        read: Callable[[Sequence[Input]], Awaitable[Sequence[TurnInput]]],
    ) -> None:
        self._request, self._store, self._progress = request, store, progress
        self._tools, self._read = tools, read
        self._revision = -1
        self._news = asyncio.Event()
        self._offered: list[tuple[Input, TurnInput]] = []
        self._taken: dict[str, tuple[Input, TurnInput]] = {}
        self._waiting: set[str] = set()
        self._untold: list[str] = []
        self.given: dict[str, Input] = {}  # by the id of the Trigger, since an edit is one more message

    @asynccontextmanager
    async def watched(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._watch())] if self._request.steerable else []
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def pending(self) -> bool:
        # An agent that has reported is on its last words, and the message deserves a whole turn.
        return bool(self._offered) and not self._tools.has_reported

    async def arrived(self) -> None:
        while not self.pending():
            self._news.clear()
            await self._news.wait()

    def take(self) -> Sequence[TurnInput]:
        offered, self._offered = (self._offered, []) if self.pending() else ([], self._offered)
        self._taken |= {steering.key_of(item): (item, whole) for item, whole in offered}
        return [whole for _, whole in offered]

    def handed(self, inputs: Sequence[TurnInput]) -> None:
        for key, (item, whole) in self._among(inputs):
            self.given[key] = item
            self._untold.append(key)
            self._tools.add_input(item)
            self._progress.transcript.note(say("step_steered", sender=whole.sender))
        self._progress.set_waiting(len(self._waiting - self.given.keys()))

    def lost(self, inputs: Sequence[TurnInput]) -> None:
        for key, _ in self._among(inputs):
            self.given.pop(key, None)

    def _among(self, inputs: Sequence[TurnInput]) -> list[tuple[str, tuple[Input, TurnInput]]]:
        return [(key, pair) for key, pair in self._taken.items() if pair[1] in inputs]

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY_SECONDS)
            try:
                with suppress(StoreUnavailable, RPCError):  # the message waits meanwhile
                    await self._tell()
                    await self._look()
            except Exception:
                log.exception("steering.ended ticket=%s", self._request.ticket_id)
                return

    async def _tell(self) -> None:
        if keys := tuple(self._untold):
            await self._tools.link.signal(Steered(assignment=self._request.number, trigger_ids=keys))
            del self._untold[: len(keys)]

    async def _look(self) -> None:
        if (found := await self._store.read(self._changed)) is None:
            return
        revision, waiting, steers = found
        new = [item for item in steers if steering.key_of(item) not in self._taken]
        read = zip(new, await self._read(new) if new else (), strict=True)
        self._offered = [pair for pair in read if steering.key_of(pair[0]) not in self._taken]
        self._revision, self._waiting = revision, set(map(steering.key_of, waiting))
        self._news.set()
        self._progress.set_waiting(len(self._waiting - self.given.keys()))

    def _changed(self, session: Session) -> tuple[int, list[Input], list[Input]] | None:
        ticket = tickets.newer_than(session, self._request.ticket_id, self._revision)
        if ticket is None or ticket.assignments != self._request.number:
            return None
        return ticket.revision, steering.waiting(ticket), steering.steers(ticket)
