"""Runs, settles and cleans up after Assignments."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from sqlmodel import Session
from temporalio import activity
from temporalio.client import Client

from activities.checkpoints import ran_elsewhere, save_work, with_closing
from activities.conversation.around import Conversation
from activities.conversation.reader import Reader
from activities.disk_space import DiskSpace
from activities.groundwork import groundwork_for
from activities.heartbeat import TICK_SECONDS, heartbeating
from activities.kept_stops import StopRelay
from activities.limits import Watch, over_budget
from activities.order import OrderedQueue
from activities.progress import Progress
from activities.queue import FairQueue, Place
from activities.records import write_record
from activities.registry import performs
from activities.repositories import title_for
from activities.status import StatusMessages
from activities.texts import stow
from activities.tools.toolbox import AgentTools
from activities.transcript import saving
from activities.turn_host import AssignmentHost, whole_inputs
from schemas.base import clip
from schemas.calls import CleanTicket, RunAssignment, SaveCheckpoint, SettleAssignment, assignment_id
from schemas.deployment import Deployment
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import Edges, Executor
from schemas.report import AssignmentResult, Report, ReportKind
from schemas.settings.agents import AgentSettings
from schemas.transcriber import Unsaved
from schemas.trigger import INLINE_TEXT_CHARS
from schemas.turn import Cleanup, Turn, TurnInput, TurnResult
from store import assignments, checkpoints, transcripts, triggers, usage
from store.db import Store, StoreUnavailable
from store.disk import disk_of
from workflows.rules.commands import format_duration

log = logging.getLogger(__name__)

SAVE_AGAIN_SECONDS = 1
KILL_WAITS_SECONDS = 0.1  # a stop is not held up by a store that does not answer

P = ParamSpec("P")
T = TypeVar("T")


class _Start(NamedTuple):
    inputs: tuple[TurnInput, ...]
    withdrawn: bool  # all that asked for the turn was deleted while it was in the queue
    over_budget: Phrase | None
    ran_elsewhere: bool


class AssignmentActivities:
    def __init__(
        self,
        deployment: Deployment,
        store: Store,
        client: Client,
        edges: Edges,
        executor: Executor,
        status: StatusMessages,
        host: str,
        stops: StopRelay,
    ) -> None:
        self._deployment, self._store, self._client = deployment, store, client
        self._edges, self._executor, self._status, self._host = edges, executor, status, host
        self._stops, self._has_repos = stops, bool(deployment.settings.every_repo)
        self._disk = DiskSpace(deployment, client)
        limits, agents = deployment.settings.limits, deployment.settings.agents
        per_agent = {name: agent.running_limit for name, agent in agents.items()}
        self.queue = OrderedQueue(FairQueue(limits.max_running, per_agent, limits.max_waiting), store)

    @performs(RunAssignment)
    async def run(self, request: RunAssignment) -> AssignmentResult:
        if other := self._other(request.host):
            await self._store.write(_write_carried, request)  # that host may keep it waiting for long
            can_move = self._has_repos and await self._store.read(
                checkpoints.have_everything, request.ticket_id
            )
            return AssignmentResult(ending="never_ran", elsewhere=other, can_move=can_move)
        agent = self._deployment.settings.agents.get(request.agent_id)
        label = agent.label if agent else None
        async with AsyncExitStack() as held:
            async with heartbeating():
                place = await held.enter_async_context(self.queue.join(request))
            waits = queued = place.state == "waiting" or (place.state != "refused" and self._disk.is_short())
            # A long queue must not flood Temporal. A stop needs no heartbeat here: it bars the start marker.
            slow = request.heartbeat_seconds / 3
            async with (
                heartbeating(seconds=lambda: slow if queued else TICK_SECONDS),
                self._status.showing(request, label) as progress,
            ):
                if waits:
                    await self._insist(_enqueue, request)
                    progress.queued(lambda: (self.queue.number_of(place) or 1) if queued else None)
                    await self._disk.wait(request)
                    await _decided_or_draining(place)
                    await self._disk.wait(request)  # it may have filled meanwhile
                    queued = False
                    progress.started()
                # Begun on a worker that is leaving, it might be cut off. The Ticket offers it to the next.
                left = waits and activity.is_worker_shutdown()
                left = left or await self._stops.stopped(request.ticket_id)
                start = None if left else await self._store.write(self._start, request, waits)
                if start is None:
                    return await self._store.write(assignments.settle, request.ticket_id, request.number)
                log.info("assignment.started ticket=%s number=%d", request.ticket_id, request.number)
                if agent is None:
                    result = self._failure(request, say("agent_gone", agent=request.agent_id))
                elif start.withdrawn:
                    result = TurnResult(report=Report(kind="dropped") if request.first else None)
                elif refusal := start.over_budget or self._shed(place):
                    # Work that is under way stays open, and holds what bots send meanwhile.
                    result = self._failure(request, refusal, "failed" if request.first else "blocked")
                else:
                    async with saving(self._store, request, progress.transcript):
                        result = await self._turn(request, start, progress, agent)
                rest = progress.transcript.unsaved()
                if await self._stops.stopped(request.ticket_id):  # its agent's death is no result
                    await self._insist(transcripts.save, request.ticket_id, request.number, rest)
                    return await self._insist(assignments.settle, request.ticket_id, request.number)
                # The work is done, and must not be done again for want of a store.
                return await self._insist(self._finish, request, result, rest)

    def _other(self, host: str | None) -> str | None:
        return None if host == self._host else host

    def _start(self, session: Session, request: RunAssignment, waited: bool) -> _Start | None:
        _write_carried(session, request)
        if not assignments.start(session, request, self._host):
            return None
        if repo := title_for(request.mandate, request.agent_id, self._deployment.settings):
            usage.note_repo(session, request.id, repo)
        gone = triggers.deleted(session, [item.id for item in request.inputs]) if waited else set()
        inputs = [item for item in request.inputs if item.id not in gone]
        return _Start(
            whole_inputs(session, inputs),
            withdrawn=bool(gone) and not any(item.wakes for item in inputs),
            ran_elsewhere=self._has_repos and ran_elsewhere(session, request, self._host),
            over_budget=over_budget(session, self._deployment.settings.limits, request.mandate),
        )

    def _shed(self, place: Place) -> Phrase | None:
        limit = self._deployment.settings.limits.max_waiting
        return say("queue_full", limit=limit) if place.state == "refused" else None

    async def _insist(
        self, write: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        while True:
            try:
                return await self._store.write(write, *args, **kwargs)
            except StoreUnavailable:
                await asyncio.sleep(SAVE_AGAIN_SECONDS)

    async def _turn(
        self, request: RunAssignment, start: _Start, progress: Progress, agent: AgentSettings
    ) -> TurnResult:
        groundwork = await groundwork_for(request, self._deployment, self._store, self._edges)
        if groundwork.pull:
            progress.set_pull(groundwork.pull)
        turn = Turn(
            ticket_id=request.ticket_id,
            assignment_id=request.id,
            agent_id=request.agent_id,
            model=request.model,
            label=request.label,
            mandate=request.mandate,
            inputs=start.inputs,
            first=request.first,
            ran_elsewhere=start.ran_elsewhere,
            session_id=request.session_id,
            attention=request.attention,
            ruling=request.ruling,
            grants=request.grants,
            groundwork=groundwork,
            variables=tuple(self._edges.variables()),
        )
        conversation = Conversation(Reader(request, self._deployment, self._store, self._edges))
        tools = AgentTools(
            request,
            self._deployment,
            self._store,
            self._client,
            progress,
            self._executor,
            conversation,
            groundwork.pull,
        )
        watch = Watch(self._store, request.id, agent.stall_limit)
        host = AssignmentHost(request, self._store, self._edges, progress, tools, watch, conversation)
        try:
            async with (
                conversation.titles.refreshed(),
                watch.kept(),
                host.steering.watched(),
                asyncio.timeout(request.timeout_seconds or agent.timeout_seconds),
            ):
                if agent.executor != "command":
                    turn = await conversation.with_names(turn)
                result = await self._executor.run(turn, host)
        except TimeoutError:
            result = self._failure(request, _overran(request, agent, watch.stalled), unread=False)
            report = result.report
        else:
            report = self._with_disk(tools.final(result.report))
        if self._has_repos:  # before the result, so that a finished turn is never without its work
            closing = await save_work(self._executor, request.ticket_id, request.number, self._insist)
            report = with_closing(report, closing, host.word)
        return TurnResult(
            report=report, usage=result.usage or watch.usage, steered=tuple(host.steering.given)
        )

    def _with_disk(self, report: Report | None) -> Report | None:
        """On a full disk an agent fails in ways that name something else."""
        if (
            report
            and report.kind == "failed"
            and (disk := disk_of(self._deployment.state_dir)).room == "full"
        ):
            return report.model_copy(
                update={"text": f"{disk.describe(self._host)}\n\n{report.text}".rstrip()}
            )
        return report

    def _failure(
        self, request: RunAssignment, why: Phrase, kind: ReportKind = "failed", *, unread: bool = True
    ) -> TurnResult:
        language = self._deployment.settings.language(request.address.source)
        return TurnResult(report=Report(kind=kind, text=render(why, language), unread=unread))

    def _finish(
        self, session: Session, request: RunAssignment, result: TurnResult, rest: Unsaved
    ) -> AssignmentResult:
        report, mask = result.report, self._deployment.mask
        if report:
            report = report.model_copy(update=stow(session, report.text, mask, request.ticket_id))
        if report and (attention := report.attention):
            masked = {
                "question": clip(mask(attention.question), INLINE_TEXT_CHARS),
                "choices": tuple(map(mask, attention.choices)),
            }
            report = report.model_copy(update={"attention": attention.model_copy(update=masked)})
        if result.usage:  # it was spent even if the result comes too late
            usage.record(session, request.id, result.usage)
        transcripts.save(session, request.ticket_id, request.number, rest)
        return assignments.finish(session, request.id, report, steered=result.steered)

    @performs(SettleAssignment)
    async def settle(self, request: SettleAssignment) -> AssignmentResult:
        async with heartbeating():
            # The store goes first, or a turn that still runs would save its agent's death as its result.
            saving = asyncio.create_task(
                self._store.write(assignments.settle, request.ticket_id, request.number)
            )
            await asyncio.wait([saving], timeout=KILL_WAITS_SECONDS)
            await self._executor.release(request.ticket_id)
            result = await saving
            if result.ending == "cut_off":
                await self._executor.release(request.ticket_id)  # it may have been starting just then
            await self._stops.stopped(request.ticket_id)  # or the Ticket would say that it was cut off
            await self._status.clear(assignment_id(request.ticket_id, request.number))
            return result.model_copy(update={"elsewhere": self._other(result.host or request.host)})

    @performs(SaveCheckpoint)
    async def save_checkpoint(self, request: SaveCheckpoint) -> Cleanup:
        if other := self._other(request.host):
            return Cleanup(elsewhere=other)
        async with heartbeating():
            await save_work(self._executor, request.ticket_id, request.number, self._insist)
        return Cleanup()

    @performs(CleanTicket)
    async def clean(self, request: CleanTicket) -> Cleanup:
        if other := self._other(request.host):
            return Cleanup(elsewhere=other)
        async with heartbeating():
            return await self._executor.clean(request.ticket_id)


def _write_carried(session: Session, request: RunAssignment) -> None:
    if request.record:
        write_record(session, request.record)


def _enqueue(session: Session, request: RunAssignment) -> None:
    _write_carried(session, request)
    assignments.enqueue(session, request)


async def _decided_or_draining(place: Place) -> None:
    waits = [asyncio.create_task(it) for it in (place.decided.wait(), activity.wait_for_worker_shutdown())]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in waits:
            task.cancel()


def _overran(request: RunAssignment, agent: AgentSettings, stalled: bool) -> Phrase:
    if stalled and agent.stall_limit:
        phrase, seconds, key = "stalled", agent.stall_limit, f"agents.{request.agent_id}.stallSeconds"
    elif request.timeout_seconds:
        phrase, seconds, key = "timed_out", request.timeout_seconds, "runTimeoutSeconds"
    else:
        phrase, seconds, key = "timed_out", agent.timeout_seconds, f"agents.{request.agent_id}.timeoutSeconds"
    return say(phrase, limit=format_duration(timedelta(seconds=seconds)), key=key)
