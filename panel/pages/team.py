"""What the team has set up and used: jobs, notes and spend."""

from datetime import UTC, datetime
from itertools import groupby
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from sqlmodel import Session

from panel import plots
from panel.pages.lists import Start
from panel.render import Renderer
from panel.wiring import Wiring
from schemas.base import utcnow
from schemas.cron import next_times
from schemas.deployment import Deployment
from schemas.ids import scoped
from schemas.proposal import JobPlan
from store import jobs, memory, spend
from store.browse import page_of

MAX_DAYS = 90
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class Job(NamedTuple):
    id: str
    plan: JobPlan
    agent: str
    owner: str | None  # None: it is in the config
    place: str
    paused: bool
    last_ticket: str | None
    made_at: datetime = _LONG_AGO  # so those of the config come last

    @property
    def next_at(self) -> datetime | None:
        times = [] if self.paused else next_times(self.plan.cron, self.plan.time_zone, utcnow(), 1)
        return times[0].astimezone(UTC) if times else None


def team_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router, store = APIRouter(), wiring.store

    @router.get("/jobs")
    async def list_jobs(request: Request, start: Start) -> Response:
        every = await store.read(_jobs, wiring.deployment)
        return await render(request, "jobs", found=page_of(every, lambda it: (it.made_at, it.id), start))

    @router.get("/notes")
    async def list_notes(request: Request, start: Start) -> Response:
        found = page_of(await store.read(memory.notes), lambda it: (it.at, str(it.number)), start)
        notes = sorted(found.rows, key=lambda note: (note.scope, note.number))
        scopes = {scope: list(kept) for scope, kept in groupby(notes, lambda note: note.scope)}
        return await render(request, "notes", scopes=scopes, found=found)

    @router.get("/spend")
    async def show_spend(request: Request, days: Annotated[int, Query(ge=7, le=MAX_DAYS)] = 14) -> Response:
        found = await store.read(spend.of_days, days)
        tokens = {
            day: {"input": it.input_tokens, "output": it.output_tokens} for day, it in found.days.items()
        }
        return await render(
            request,
            "spend",
            found=found,
            days=days,
            by_day=plots.stacked(tokens, ("input", "output")),
            by_sender=plots.largest(found.daily["sender"]),
            by_repo=plots.largest(found.daily["repo"]),
        )

    return router


def _jobs(session: Session, deployment: Deployment) -> list[Job]:
    paused, default = jobs.paused(session), next(iter(deployment.settings.agents))
    found = [
        Job(
            name,
            JobPlan(label=name, cron=job.cron, time_zone=job.time_zone, task=deployment.mask(job.task)),
            job.agent or default,
            None,
            scoped(job.answer_on.source_id, job.answer_on.channel),
            name in paused,
            None,
        )
        for name, job in deployment.jobs.items()
    ]
    return found + [
        Job(
            it.id,
            it,
            it.agent,
            it.owner.name,
            scoped(it.source, it.places[-1]),
            it.id in paused,
            it.last_ticket,
            it.created_at,
        )
        for it in jobs.made_in_chat(session)
    ]
