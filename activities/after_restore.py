"""After a restore, keeps what may have been done since the backup from being done again.

Nothing that was asked before the restore runs. The chat is the only witness of the gap: where the agent has
spoken since, nothing more is said, and anywhere else the sender is told.
"""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlmodel import Session
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from activities.heartbeat import heartbeating
from schemas.calls import RunAssignment
from schemas.conversation import Places, Scrollback
from schemas.ids import ThreadKey, own_id_of
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges, Inbox, InboxUnavailable
from schemas.report import AssignmentResult, Report
from schemas.settings.root import Settings
from schemas.signals import ThreadSignal
from schemas.trigger import Trigger
from store import assignments, restores, triggers
from store.db import Store, StoreUnavailable
from store.restores import Gap
from workflows.rules.commands import is_urgent, with_command

log = logging.getLogger(__name__)

MAX_LOOKED_AT = 1_000  # messages of one place


class _Witness:
    def __init__(self, gap: Gap, edges: Edges) -> None:
        self._gap, self._edges = gap, edges
        self._last_spoke: dict[tuple[str, Places], datetime | None] = {}

    async def saw_an_answer(self, trigger: Trigger, thread: ThreadKey | None = None) -> bool:
        """In the thread that was started from it, or else where it was written."""
        scrollback = self._edges.scrollbacks().get(trigger.source)
        if scrollback is None:
            return False
        places = [trigger.places]
        if trigger.top_level:
            places.insert(0, (own_id_of(thread or trigger.home), *trigger.places))
        for place in places:
            key = (trigger.source, place)
            if key not in self._last_spoke:
                self._last_spoke[key] = await self._read(scrollback, place)
            if (spoke := self._last_spoke[key]) and spoke >= trigger.at:
                return True
        return False

    async def _read(self, scrollback: Scrollback, place: Places) -> datetime | None:
        looked_at = 0
        try:
            async for message in scrollback.earlier(place, self._gap.ends):
                if message.at < self._gap.begins or (looked_at := looked_at + 1) > MAX_LOOKED_AT:
                    break
                if message.own and message.at < self._gap.ends:
                    return message.at
        except (ChannelRefused, ChannelUnavailable) as error:  # mostly, there is no such thread
            log.debug("restore.unreadable place=%s: %s", place[0], error)
        return None


class InboxAfterRestore:
    """An Inbox that has the gap's Triggers recorded and not run. Stops and deletions still count."""

    def __init__(self, inbox: Inbox, gap: Gap, store: Store, edges: Edges) -> None:
        self._inbox, self._gap, self._store, self._edges = inbox, gap, store, edges

    async def submit(self, triggers: Sequence[Trigger]) -> None:
        witness = _Witness(self._gap, self._edges)
        await self._inbox.submit([await self._screened(trigger, witness) for trigger in triggers])

    async def signal(self, thread: ThreadKey, signal: ThreadSignal) -> None:
        await self._inbox.signal(thread, signal)

    async def _screened(self, trigger: Trigger, witness: _Witness) -> Trigger:
        if trigger.at >= self._gap.ends or trigger.kind == "deletion":
            return trigger
        if is_urgent(with_command(trigger)):
            return trigger.model_copy(update={"muted": True})
        try:
            known = await self._store.read(triggers.get, trigger.id)
        except StoreUnavailable as error:
            raise InboxUnavailable(str(error)) from error
        if not known and trigger.by_person and await witness.saw_an_answer(trigger):
            return trigger.model_copy(update={"skipped": say("answered_in_gap"), "muted": True})
        return trigger.model_copy(update={"skipped": trigger.skipped or say("asked_in_gap")})


class TurnsAfterRestore(Interceptor):
    """Holds the turns of a Ticket from before the restore, until somebody writes to it or sends `/retry`."""

    def __init__(self, gap: Gap, settings: Settings, store: Store, edges: Edges, host: str) -> None:
        self._gap, self._settings, self._store, self._edges, self._host = gap, settings, store, edges, host

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Holding(next, self)

    async def hold(self, request: RunAssignment) -> AssignmentResult | None:
        """None for a turn that may run."""
        if request.request.at >= self._gap.ends:
            return None
        async with heartbeating():
            if await self._store.write(_is_asked_for, self._gap, request):
                return None
            return await self._store.write(self._finish, request, await self._report(request))

    def without_old_requests(self, request: RunAssignment) -> RunAssignment:
        """A new message may join a turn before that was held. Only `/retry` asks for the old ones again."""
        old = [it for it in request.inputs if it.wakes and it.trigger and it.trigger.at < self._gap.ends]
        if not old or any(it.kind == "resume" and it.authority for it in request.inputs):
            return request
        return request.model_copy(update={"inputs": tuple(it for it in request.inputs if it not in old)})

    async def _report(self, request: RunAssignment) -> Report:
        witness = _Witness(self._gap, self._edges)
        thread = request.binding.address.thread if request.binding else None
        for item in request.inputs:
            waits = item.wakes and item.by_person
            if waits and item.trigger and not await witness.saw_an_answer(item.trigger, thread):
                text = render(say("turn_in_gap"), self._settings.language(request.address.source))
                return Report(kind="blocked", text=text)
        return Report(kind="waiting")

    def _finish(self, session: Session, request: RunAssignment, report: Report) -> AssignmentResult:
        assignments.start(session, request, request.host or self._host)
        return assignments.finish(session, request.id, report)


class _Holding(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, turns: TurnsAfterRestore) -> None:
        super().__init__(next)
        self._turns = turns

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        request = next(iter(input.args), None)
        if isinstance(request, RunAssignment):
            if held := await self._turns.hold(request):
                return held
            input.args = [self._turns.without_old_requests(request)]
        return await self.next.execute_activity(input)


def _is_asked_for(session: Session, gap: Gap, request: RunAssignment) -> bool:
    if restores.was_asked_again(session, request.ticket_id):
        return True
    asked = any(
        item.trigger.at >= gap.ends if item.trigger else restores.is_after(session, gap, item.id)
        for item in request.inputs
        if item.wakes
    )
    if asked:
        restores.note_asked_again(session, request.ticket_id)
    return asked
