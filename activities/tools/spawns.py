"""`sessions_spawn`: a Trigger for the gate to judge, and the wait for its verdict."""

import asyncio
import json
from contextlib import suppress

from sqlmodel import Session
from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError

from activities.tools.arguments import SpawnArguments
from activities.tools.link import TicketLink
from schemas import ids, signals
from schemas.base import utcnow
from schemas.mandate import Actor
from schemas.phrases.render import render
from schemas.ports import ToolRefused
from schemas.spawn import SPAWN_VERDICT_UPDATE, SpawnQuestion, SpawnVerdict
from schemas.trigger import Command, Trigger
from store import tickets, triggers
from workflows.rules.ticket.children import MAX_SPAWNS

SPAWN_WAITS_SECONDS = 30  # well inside the minute after which agents give up on a tool
RECORD_POLL_SECONDS = 0.5


class Spawns:
    def __init__(self, link: TicketLink) -> None:
        self._link = link
        self._spawns = 0

    async def spawn(self, arguments: SpawnArguments) -> str:
        self._spawns += 1
        if self._spawns > MAX_SPAWNS:
            raise ToolRefused(f"One turn may ask for {MAX_SPAWNS} spawns. End your turn.")
        trigger = self._spawn_trigger(arguments)
        if (slim := trigger.slim()).clipped:
            await self._link.store.write(triggers.keep, trigger)
        await self._link.signal(signals.SpawnChild(assignment=self._link.request.number, trigger=slim))
        verdict = SpawnVerdict()
        with suppress(TimeoutError, RPCError, WorkflowUpdateRPCTimeoutOrCancelledError):
            async with asyncio.timeout(SPAWN_WAITS_SECONDS):
                verdict = await self._verdict(trigger)
        if verdict.refusal:
            raise ToolRefused(render(verdict.refusal))
        if (child := verdict.child) is None:
            return json.dumps({"status": "pending", "ticketId": ids.ticket_id_for(trigger.id)})
        return json.dumps(
            {
                "status": "accepted",
                "ticketId": child.id,
                "childSessionKey": child.session_key,
                "mode": child.mode,
                "thread": child.bound_thread,
            }
        )

    async def _verdict(self, trigger: Trigger) -> SpawnVerdict:
        question = SpawnQuestion(assignment=self._link.request.number, child_id=ids.ticket_id_for(trigger.id))
        with suppress(WorkflowUpdateFailedError):
            verdict: SpawnVerdict = await self._link.ticket.execute_update(
                SPAWN_VERDICT_UPDATE, question, result_type=SpawnVerdict
            )
            return verdict
        # A run under the first rules cannot be asked, so during an upgrade the record has to do.
        while True:
            await asyncio.sleep(RECORD_POLL_SECONDS)
            if (verdict := await self._link.store.read(_recorded_verdict, trigger.id)).decided:
                return verdict

    def _spawn_trigger(self, arguments: SpawnArguments) -> Trigger:
        request, mask = self._link.request, self._link.deployment.mask
        bound = request.binding and request.binding.address.source == request.address.source
        address = request.binding.address if request.binding and bound else request.address
        # A Thread of its own, so that the child does not hear what people say to its parent.
        key = ids.scoped(request.request.source, f"spawn-{request.ticket_id}-{request.number}-{self._spawns}")
        return Trigger(
            id=key,
            threads=(key,),
            places=request.request.places,
            actor=Actor(id=request.ticket_id, name=request.agent_id, kind="agent"),
            text=mask(arguments.task).replace("\0", ""),
            at=utcnow(),
            via=f"a spawn from {request.ticket_id}",
            reply_to=address.model_copy(update={"message": None}),
            addressed=True,
            trace=request.request.trace,
            command=Command(
                name="spawn",
                agent=arguments.agent_id,
                label=arguments.label and mask(arguments.label),
                thread=arguments.thread,
                mode=arguments.mode,
                run_timeout_seconds=arguments.run_timeout_seconds or None,
            ),
        )


def _recorded_verdict(session: Session, trigger_id: str) -> SpawnVerdict:
    child = tickets.get(session, ids.ticket_id_for(trigger_id))
    if child and child.phase != "starting":
        return SpawnVerdict(child=child.card)
    refusals = (it.reason for it in triggers.dispositions_of(session, [trigger_id]) if not it.acted_on)
    return SpawnVerdict(refusal=next(refusals, None))
