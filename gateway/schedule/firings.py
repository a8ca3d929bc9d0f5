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
from schemas.firing import FIRE_ACTIVITY, SCHEDULE_SOURCE, VIA_SCHEDULE, Firing, schedule_id
from schemas.ids import scoped, ticket_id_for
from schemas.mandate import Actor
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, Inbox
from schemas.proposal import ChatJob
from schemas.settings.schedule import JobSettings, actor_id
from schemas.trigger import Command, Trigger
from store import jobs, tickets
from store.db import Store
from store.policies import CurrentPolicy
from workflows.rules.gate import standing_of

log = logging.getLogger(__name__)

_AT_WORK = ("starting", "working")
TICK = timedelta(seconds=1)  # the grain of a Schedule's times


class Firings:
    def __init__(
        self, deployment: Deployment, store: Store, client: Client, inbox: Inbox, connectors: Connectors
    ) -> None:
        self._deployment, self._mask = deployment, deployment.mask
        self._policy = CurrentPolicy(deployment.settings.current_policy)
        self._store, self._client, self._inbox, self._connectors = store, client, inbox, connectors

    @activity.defn(name=FIRE_ACTIVITY)
    async def fire(self, firing: Firing) -> None:
        """A retry may decide otherwise. Its Trigger has the same id, so only one of the two counts."""
        made_in_chat = await self._store.read(jobs.get, firing.job)
        job = made_in_chat or self._deployment.jobs.get(firing.job)
        if job is None:
            trigger = _skipped(firing, say("firing_unknown", job=firing.job))
        elif firing.job in await self._store.read(jobs.paused):  # its Schedule follows a moment later
            trigger = _skipped(firing, say("firing_paused"))
        elif await self._overtaken(firing):
            trigger = _skipped(firing, say("firing_missed"))
        else:
            trigger = await (
                self._as_owner(firing, job) if isinstance(job, ChatJob) else self._as_job(firing, job)
            )
        await self._inbox.submit([trigger])
        if trigger.skipped and trigger.skipped.key == "job_ended":
            await self._store.write(jobs.remove, firing.job)
        elif isinstance(job, ChatJob) and not trigger.skipped:
            await self._store.write(jobs.note_firing, job.id, ticket_id_for(trigger.id))

    async def _as_owner(self, firing: Firing, job: ChatJob) -> Trigger:
        """As if its owner had typed `/spawn` there, with the roles that they have now."""
        trigger_id = scoped(job.source, firing.own_id)
        last = await self._store.read(tickets.get, job.last_ticket or "")
        if last and last.phase in _AT_WORK and last.id != ticket_id_for(trigger_id):
            return _skipped(firing, say("firing_still_working", ticket=last.id))
        try:
            address = await self._connectors.address(job.source, job.channel, firing.own_id)
            people = self._connectors.scrollbacks().get(job.source)
            owner = await people.with_roles(job.owner, job.places) if people else job.owner
        except ChannelRefused as refusal:
            return _skipped(firing, say("firing_no_place", error=self._mask(str(refusal))))
        spawn = Command(name="spawn", agent=job.agent, label=job.label, repo=job.repo)
        own = {
            "id": trigger_id,
            "threads": (address.thread, *job.correlation),
            "places": job.places,
            "actor": owner,
        }
        own |= {"direct": job.direct, "public": job.public, "text": job.task, "command": spawn}
        trigger = _trigger(firing, address).model_copy(update=own)
        standing = standing_of(trigger, await self._store.read(self._policy.read))
        if standing.listed and standing.strength:
            return trigger
        ended = say("job_ended", label=job.label, by=owner.name)
        return trigger.model_copy(update={"kind": "event", "command": None, "skipped": ended})

    async def _as_job(self, firing: Firing, job: JobSettings) -> Trigger:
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
        return next((card.id for card in cards if card.phase in _AT_WORK), None)


def _trigger(firing: Firing, address: Address) -> Trigger:
    return Trigger(
        id=scoped(SCHEDULE_SOURCE, firing.own_id),
        # Its home is the Thread that replies to the answer join, so that they find the Ticket there.
        threads=(address.thread,),
        places=(firing.job,),
        actor=Actor(id=actor_id(firing.job), name=firing.job, kind="schedule"),
        at=firing.at,
        via=VIA_SCHEDULE,
        reply_to=address,
        message_id=firing.own_id,
        addressed=True,
    )


def _skipped(firing: Firing, reason: Phrase) -> Trigger:
    """Nothing is posted for it, so its home is a Thread of the job's own."""
    log.warning("firing.skipped id=%s: %s", firing.own_id, render(reason, "en"))
    nowhere = Address(thread=scoped(SCHEDULE_SOURCE, firing.job), channel=firing.job)
    return _trigger(firing, nowhere).model_copy(update={"kind": "event", "skipped": reason})
