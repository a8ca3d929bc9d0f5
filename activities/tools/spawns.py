"""`sessions_spawn`: a Trigger for the gate to judge, and the wait for its verdict."""

import asyncio
import json
import time

from sqlmodel import Session

from activities.tools.arguments import SpawnArguments
from activities.tools.link import TicketLink
from schemas import ids, signals
from schemas.base import utcnow
from schemas.mandate import Actor
from schemas.phrases.render import render
from schemas.ports import ToolRefused
from schemas.trigger import Command, Trigger
from store import tickets, triggers

SPAWN_WAITS_SECONDS = 30  # well inside the minute after which agents give up on a tool
MAX_SPAWNS = 50  # in one turn, refused ones too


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
        deadline = time.monotonic() + SPAWN_WAITS_SECONDS
        while time.monotonic() < deadline:
            if outcome := await self._link.store.read(_spawn_outcome, trigger.id):
                return outcome
            await asyncio.sleep(0.1)
        return json.dumps({"status": "pending", "ticketId": ids.ticket_id_for(trigger.id)})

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


def _spawn_outcome(session: Session, trigger_id: str) -> str | None:
    child = tickets.get(session, ids.ticket_id_for(trigger_id))
    if child and child.phase != "starting":
        thread = child.binding.thread if child.binding else None
        return json.dumps(
            {
                "status": "accepted",
                "ticketId": child.id,
                "childSessionKey": child.session_key,
                "mode": child.mode,
                "thread": thread,
            }
        )
    for disposition in triggers.dispositions_of(session, [trigger_id]):
        if disposition.reason.key != "accepted_spawn":
            raise ToolRefused(render(disposition.reason))
    return None
