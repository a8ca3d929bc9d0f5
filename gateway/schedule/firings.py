"""Turns each firing into a Trigger: a `spawn`, or one that only records why the firing was skipped."""

import logging
from datetime import timedelta

from temporalio import activity
from temporalio.api.workflowservice.v1 import ListScheduleMatchingTimesRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from gateway.edges import Connectors
from schemas.address import Address
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.firing import FIRE_ACTIVITY, SCHEDULE_SOURCE, Firing, schedule_id
from schemas.ids import scoped
from schemas.mandate import Actor
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, Inbox
from schemas.settings.schedule import actor_id
from schemas.trigger import Command, Trigger
from store import tickets
from store.db import Store

log = logging.getLogger(__name__)

TICK = timedelta(seconds=1)  # the grain of a Schedule's times


class Firings:
    def __init__(
        self, deployment: Deployment, store: Store, client: Client, inbox: Inbox, connectors: Connectors
    ) -> None:
        self._jobs, self._mask = deployment.settings.jobs, deployment.mask
        self._store, self._client, self._inbox, self._connectors = store, client, inbox, connectors

    @activity.defn(name=FIRE_ACTIVITY)
    async def fire(self, firing: Firing) -> None:
        """A retry may decide otherwise. Its Trigger has the same id, so only one of the two counts."""
        await self._inbox.submit([await self._decide(firing)])

    async def _decide(self, firing: Firing) -> Trigger:
        job = self._jobs.get(firing.job)
        if job is None:
            return _skipped(firing, say("firing_unknown", job=firing.job))
        if await self._overtaken(firing):
            return _skipped(firing, say("firing_missed"))
        if not job.allow_overlap and (ticket := await self._still_working(firing.job)):
            return _skipped(firing, say("firing_overlaps", ticket=ticket, job=firing.job))
        try:
            address = await self._connectors.address(
                job.answer_on.source_id, job.answer_on.channel, firing.own_id
            )
        except ChannelRefused as refusal:
            return _skipped(firing, say("firing_no_channel", error=self._mask(str(refusal)), job=firing.job))
        spawn = Command(name="spawn", agent=job.agent, label=firing.job)
        return _trigger(firing, address).model_copy(update={"text": job.task, "command": spawn})

    async def _overtaken(self, firing: Firing) -> bool:
        """Whether a later firing is due already. The server is asked, since its reading of the calendar counts."""
        after, now = firing.at + TICK, utcnow()
        if now < after:
            return False
        request = ListScheduleMatchingTimesRequest(
            namespace=self._client.namespace, schedule_id=schedule_id(firing.job)
        )
        request.start_time.FromDatetime(after)
        request.end_time.FromDatetime(now)
        try:
            return bool(
                (await self._client.workflow_service.list_schedule_matching_times(request)).start_time
            )
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return False  # somebody has deleted the Schedule, so no later firing will come

    async def _still_working(self, job: str) -> str | None:
        """A Ticket that waits for a person does not count: it would silence the job until somebody answers."""
        cards = await self._store.read(tickets.cards_in, scoped(SCHEDULE_SOURCE, job))
        return next((card.id for card in cards if card.phase in ("starting", "working")), None)


def _trigger(firing: Firing, address: Address) -> Trigger:
    return Trigger(
        id=scoped(SCHEDULE_SOURCE, firing.own_id),
        # Its home is the Thread that replies to the answer join, so that they find the Ticket there.
        threads=(address.thread,),
        places=(firing.job,),
        actor=Actor(id=actor_id(firing.job), name=firing.job, kind="schedule"),
        at=firing.at,
        via="schedule",
        reply_to=address,
        message_id=firing.own_id,
        addressed=True,
    )


def _skipped(firing: Firing, reason: Phrase) -> Trigger:
    """Nothing is posted for it, so its home is a Thread of the job's own."""
    log.warning("firing.skipped id=%s: %s", firing.own_id, render(reason, "en"))
    nowhere = Address(thread=scoped(SCHEDULE_SOURCE, firing.job), channel=firing.job)
    return _trigger(firing, nowhere).model_copy(update={"kind": "event", "skipped": reason})
