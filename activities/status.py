"""The message that is edited in place while an agent works. It is a courtesy: no failure of it fails a turn."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from activities.heartbeat import to_completion
from activities.hooks import HookActivities
from activities.repositories import place_of_work
from activities.status_link import status_link
from activities.wording import word
from schemas.address import Address
from schemas.base import headline
from schemas.calls import RunAssignment
from schemas.chore import Chore
from schemas.deployment import Deployment
from schemas.hooks import DeliveryTargetEvent
from schemas.ids import digest
from schemas.phrase import say
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges
from schemas.pull_request import PullBranch
from schemas.write import Status
from store import assignments
from store.db import Store, StoreUnavailable

log = logging.getLogger(__name__)

EDIT_EVERY_SECONDS = 2
AFTER_FAILURE_SECONDS = 10
ROW_POLL_SECONDS = 0.1
TIDY_SECONDS = 5
MAX_CLEAR_SECONDS = 1  # of an answer's or a stop's time
MAX_TIDIED_AT_ONCE = 50
MAX_PROGRESS_CHARS = 300


class Progress:
    """What the agent is doing. Only the latest word counts, so there is no queue."""

    def __init__(self) -> None:
        self.text = ""
        self.queued = False
        self.pull: PullBranch | None = None
        self.changed = asyncio.Event()
        self.urgent = asyncio.Event()  # show it now, however young the turn is

    def set_queued(self, queued: bool) -> None:
        self.queued = queued
        self.urgent.set()
        self.changed.set()

    def set_pull(self, pull: PullBranch) -> None:
        self.pull = pull
        self.changed.set()

    def set(self, text: str) -> None:
        self.text = text
        self.changed.set()


class StatusMessages:
    def __init__(self, deployment: Deployment, store: Store, edges: Edges, hooks: HookActivities) -> None:
        self._deployment = deployment
        self._store, self._edges, self._hooks = store, edges, hooks

    @asynccontextmanager
    async def showing(self, request: RunAssignment, agent_label: str) -> AsyncIterator[Progress]:
        progress, shown = Progress(), asyncio.Event()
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
        self, request: RunAssignment, agent_label: str, progress: Progress, shown: asyncio.Event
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
        follow = word(link, address.source, self._deployment, self._edges) if link else ""
        while True:
            progress.changed.clear()
            state = say("queued" if progress.queued else "working", agent=agent_label)
            title = word(state, address.source, self._deployment, self._edges)
            if not progress.queued and (
                place := place_of_work(request, self._deployment.settings, progress.pull)
            ):
                title += " " + word(place, address.source, self._deployment, self._edges)
            doing = headline(self._deployment.mask(progress.text), MAX_PROGRESS_CHARS)
            status = Status(
                key=digest(request.id, "status", length=24),
                address=address,
                ticket_id=request.ticket_id,
                text="\n".join(filter(None, (title, channel.literal(doing), follow))),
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
                await asyncio.sleep(EDIT_EVERY_SECONDS)
                await progress.changed.wait()
            except ChannelUnavailable as error:
                await asyncio.sleep(error.retry_after_seconds or AFTER_FAILURE_SECONDS)
            except StoreUnavailable:
                await asyncio.sleep(AFTER_FAILURE_SECONDS)

    async def _show(
        self, assignment_id: str, address: Address, status: Status, message_id: str | None
    ) -> str | None:
        posted = await self._edges.channel(address.source).show_status(status, message_id)
        if posted != message_id:  # so that it can be cleared after a crash
            await self._store.write(assignments.save_status, assignment_id, address, posted)
        return posted
