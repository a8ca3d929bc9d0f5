"""The message that is edited in place while an agent works. It is a courtesy: no failure of it fails a turn."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from activities.heartbeat import to_completion
from activities.hooks import HookActivities
from activities.progress import Progress
from activities.repositories import place_of_work
from activities.status_link import status_link
from activities.wording import word
from schemas.address import Address
from schemas.calls import RunAssignment
from schemas.chore import Chore
from schemas.deployment import Deployment
from schemas.hooks import DeliveryTargetEvent
from schemas.ids import SourceId, digest
from schemas.phrase import Phrase, say
from schemas.ports import Channel, ChannelRefused, ChannelUnavailable, Edges
from schemas.write import Status
from store import assignments
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

EDIT_EVERY_SECONDS = 2
CLOCK_SECONDS = (10, 60)  # with no news the time is shown anew this often: at first, and at last
QUEUE_SECONDS = 3  # and a place in the queue, with one more for each that is ahead
GATHER_SECONDS = 0.2  # steps come in bursts, and an agent's words a few letters at a time
AFTER_FAILURE_SECONDS = 10
ROW_POLL_SECONDS = 0.1
TIDY_SECONDS = 5
MAX_CLEAR_SECONDS = 1  # of an answer's or a stop's time
MAX_TIDIED_AT_ONCE = 50


class StatusMessages:
    def __init__(self, deployment: Deployment, store: Store, edges: Edges, hooks: HookActivities) -> None:
        self._deployment = deployment
        self._store, self._edges, self._hooks = store, edges, hooks
        self._next_edit: dict[SourceId, float] = {}

    @asynccontextmanager
    async def showing(self, request: RunAssignment, agent_label: str | None) -> AsyncIterator[Progress]:
        where = partial(place_of_work, request, self._deployment.settings)
        progress, shown = Progress(self._deployment.mask, where), asyncio.Event()
        task = asyncio.create_task(self._keep_up(request, agent_label, progress, shown))
        try:
            yield progress
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            if shown.is_set():
                await self.clear(request.id)

    async def clear(self, assignment_id: str) -> None:
        """One short try, since an answer or a stop is waiting. The chore makes the others."""
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_CLEAR_SECONDS):
                await self._clear(assignment_id)

    async def _clear(self, assignment_id: str) -> None:
        try:
            if found := await self._store.read(assignments.status_of, assignment_id):
                await self._remove(*found)
                await self._store.write(assignments.save_status, assignment_id, None, None)
        except (ChannelUnavailable, StoreUnavailable) as error:
            log.info("status.not_cleared assignment=%s: %s", assignment_id, error)

    async def _remove(self, address: Address, ticket_id: str, message_id: str | None) -> None:
        try:
            channel = self._edges.channel(address.source)
            if message_id := message_id or await channel.find_status(address, ticket_id):
                await channel.clear_status(address, message_id)
        except ChannelRefused as error:
            log.info("status.stays ticket=%s: %s", ticket_id, error)

    def chore(self) -> Chore:
        """Or a turn that has ended would seem to be working for ever."""
        return Chore("Removing leftover status messages", self._tidy, TIDY_SECONDS)

    async def _tidy(self) -> None:
        for assignment_id in await self._store.read(assignments.with_status_left, MAX_TIDIED_AT_ONCE):
            await self._clear(assignment_id)

    async def _keep_up(
        self, request: RunAssignment, agent_label: str | None, progress: Progress, shown: asyncio.Event
    ) -> None:
        with suppress(TimeoutError):  # a quick turn shows none
            async with asyncio.timeout(self._deployment.settings.session.status_after_seconds):
                await progress.urgent.wait()
        event = DeliveryTargetEvent(
            ticket_id=request.ticket_id, kind="status", requester=request.address, binding=request.binding
        )
        address = await self._hooks.delivery_target(event)
        channel = self._edges.channel(address.source)
        message_id, link = None, await status_link(self._deployment, self._store, request, address)
        while True:
            if message_id:
                await self._await_turn(address.source, channel, progress)
            lines = progress.lines(agent_label)
            status = self._status(
                request, address, [*lines, link] if link else lines, waiting=bool(progress.waiting)
            )
            try:
                shown.set()
                # With a slow store the Assignment may have no row yet, and a post not noted there would stay.
                if message_id is None and not await self._store.write(
                    assignments.begin_status, request.id, address
                ):
                    await asyncio.sleep(ROW_POLL_SECONDS)
                    continue
                showing = self._show(request.id, address, status, message_id)
                # A post must be noted once it is made. An edit can be abandoned when the turn ends.
                message_id = await (showing if message_id else to_completion(showing))
                if message_id is None:
                    return
                await _await_news(progress, lines, agent_label)
            except ChannelUnavailable as error:
                await asyncio.sleep(error.retry_after_seconds or AFTER_FAILURE_SECONDS)
            except StoreUnavailable:
                await asyncio.sleep(AFTER_FAILURE_SECONDS)

    def _status(
        self, request: RunAssignment, address: Address, lines: list[Phrase], *, waiting: bool
    ) -> Status:
        def worded(phrase: Phrase) -> str:
            return word(phrase, address.source, self._deployment, self._edges)

        return Status(
            key=digest(request.id, "status", length=24),
            address=address,
            ticket_id=request.ticket_id,
            text="\n".join(map(worded, lines)),
            stop_label=worded(say("stop_button")),
            now_label=worded(say("now_button")) if waiting else None,
        )

    async def _await_turn(self, source: SourceId, channel: Channel, progress: Progress) -> None:
        """Where all of an account's edits count against one limit. Work goes ahead of places in the queue."""
        if (gap := getattr(channel, "seconds_between_edits", 0)) == 0:
            return
        while progress.place and self._next_edit.get(source, 0) > time.monotonic():  # noqa: ASYNC110
            await asyncio.sleep(QUEUE_SECONDS)
        at = max(time.monotonic(), self._next_edit.get(source, 0))
        self._next_edit[source] = at + gap
        await asyncio.sleep(at - time.monotonic())

    async def _show(
        self, assignment_id: str, address: Address, status: Status, message_id: str | None
    ) -> str | None:
        posted = await self._edges.channel(address.source).show_status(status, message_id)
        if posted != message_id:  # so that it can be cleared after a crash
            await self._store.write(assignments.save_status, assignment_id, address, posted)
        return posted


async def _await_news(progress: Progress, shown: list[Phrase], label: str | None) -> None:
    """The first line has the time, or the place in the queue."""
    await asyncio.sleep(EDIT_EVERY_SECONDS)
    while (place := progress.place) and progress.lines(label) == shown:
        await _change(progress, QUEUE_SECONDS + place - 1)
    if progress.place or shown[0].key == "queued_at":
        return
    soonest, latest = CLOCK_SECONDS
    due = time.monotonic() + min(max(soonest, progress.seconds / 10), latest)
    while progress.lines(label)[1:] == shown[1:] and (left := due - time.monotonic()) > 0:
        await _change(progress, left)
        await asyncio.sleep(GATHER_SECONDS)


async def _change(progress: Progress, seconds: float) -> None:
    progress.changed.clear()
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await progress.changed.wait()
