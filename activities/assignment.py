"""Runs, settles and cleans up after Assignments."""

import asyncio
import logging
import socket
from datetime import timedelta

from sqlmodel import Session
from temporalio import activity
from temporalio.client import Client

from activities.heartbeat import heartbeating
from activities.status import Progress, StatusMessages
from activities.texts import stow
from activities.tools.toolbox import AgentTools
from activities.turn_host import AssignmentHost, whole_inputs
from schemas.base import clip
from schemas.calls import CleanTicket, RunAssignment, SettleAssignment, assignment_id
from schemas.deployment import Deployment
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import Edges, Executor
from schemas.report import AssignmentResult, Report
from schemas.trigger import INLINE_TEXT_CHARS
from schemas.turn import Cleanup, Turn, TurnInput, TurnResult
from store import assignments
from store.db import Store, StoreUnavailable
from workflows.rules.commands import format_duration

log = logging.getLogger(__name__)

SAVE_AGAIN_SECONDS = 1


class AssignmentActivities:
    def __init__(
        self,
        deployment: Deployment,
        store: Store,
        client: Client,
        edges: Edges,
        executor: Executor,
        status: StatusMessages,
    ) -> None:
        self._deployment, self._store, self._client = deployment, store, client
        self._edges, self._executor, self._status = edges, executor, status

    @activity.defn(name="run_assignment")
    async def run(self, request: RunAssignment) -> AssignmentResult:
        agent = self._deployment.settings.agents.get(request.agent_id)
        label = agent.label if agent and agent.label else request.agent_id
        async with heartbeating(), self._status.showing(request, label) as progress:
            inputs = await self._store.write(_start, request)
            if inputs is None:
                return await self._store.write(assignments.settle, request.ticket_id, request.number)
            log.info("assignment.started ticket=%s number=%d", request.ticket_id, request.number)
            if agent is None:
                result = self._failure(request, say("agent_gone", agent=request.agent_id))
            else:
                result = await self._turn(
                    request, inputs, progress, request.timeout_seconds or agent.timeout_seconds
                )
            while True:  # the work is done, and must not be done again for want of a store
                try:
                    return await self._store.write(self._finish, request, result)
                except StoreUnavailable:
                    await asyncio.sleep(SAVE_AGAIN_SECONDS)

    async def _turn(
        self, request: RunAssignment, inputs: tuple[TurnInput, ...], progress: Progress, seconds: float
    ) -> TurnResult:
        turn = Turn(
            ticket_id=request.ticket_id,
            assignment_id=request.id,
            agent_id=request.agent_id,
            label=request.label,
            mandate=request.mandate,
            inputs=inputs,
            first=request.first,
            session_id=request.session_id,
            attention=request.attention,
            variables=tuple(self._edges.variables()),
        )
        tools = AgentTools(request, self._deployment, self._store, self._client, progress)
        try:
            async with asyncio.timeout(seconds):
                result = await self._executor.run(
                    turn, AssignmentHost(request, self._store, self._edges, progress, tools)
                )
        except TimeoutError:
            key = (
                "runTimeoutSeconds"
                if request.timeout_seconds
                else f"agents.{request.agent_id}.timeoutSeconds"
            )
            return self._failure(
                request, say("timed_out", limit=format_duration(timedelta(seconds=seconds)), key=key)
            )
        return result.model_copy(update={"report": tools.final(result.report)})

    def _failure(self, request: RunAssignment, why: Phrase) -> TurnResult:
        language = self._deployment.settings.language(request.address.source)
        return TurnResult(report=Report(kind="failed", text=render(why, language)))

    def _finish(self, session: Session, request: RunAssignment, result: TurnResult) -> AssignmentResult:
        report, mask = result.report, self._deployment.mask
        if report:
            report = report.model_copy(update=stow(session, report.text, mask))
        if report and (attention := report.attention):
            masked = {
                "question": clip(mask(attention.question), INLINE_TEXT_CHARS),
                "choices": tuple(map(mask, attention.choices)),
            }
            report = report.model_copy(update={"attention": attention.model_copy(update=masked)})
        return assignments.finish(session, request.id, report, result.usage)

    @activity.defn(name="settle_assignment")
    async def settle(self, request: SettleAssignment) -> AssignmentResult:
        async with heartbeating():
            await self._executor.release(request.ticket_id)  # first, since a stop never waits for the store
            result = await self._store.write(assignments.settle, request.ticket_id, request.number)
            if result.ending == "cut_off":
                await self._executor.release(request.ticket_id)  # it may have been starting just then
            await self._status.clear(assignment_id(request.ticket_id, request.number))
            return result

    @activity.defn(name="clean_ticket")
    async def clean(self, request: CleanTicket) -> Cleanup:
        async with heartbeating():
            return await self._executor.clean(request.ticket_id)


def _start(session: Session, request: RunAssignment) -> tuple[TurnInput, ...] | None:
    started = assignments.start(session, request, socket.gethostname())
    return whole_inputs(session, request.inputs) if started else None
