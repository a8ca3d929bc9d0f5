"""`/jobs`, and the making of a job that a person has accepted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from activities.commands.asked import Asked, Response
from schemas.base import headline, utcnow
from schemas.cron import next_times
from schemas.ids import scoped
from schemas.phrase import Phrase, say
from schemas.proposal import CHAT_JOB, MAX_CHAT_JOBS, MAX_JOBS_PER_PLACE, AgentProposal, ChatJob, JobPlan
from schemas.settings.repo import own_repo_name
from store import jobs
from store.db import hold
from workflows.rules.story import moment
from workflows.rules.thread.targets import Refused

MAX_TASK_SHOWN = 100
_ACTIONS = ("pause", "resume", "remove")


class _Listed(NamedTuple):
    id: str
    plan: JobPlan
    agent: str
    made: ChatJob | None  # None: the config has it


def manage(asked: Asked) -> Response:
    found, (action, name) = _here(asked), [*asked.argument.split(maxsplit=1), "", ""][:2]
    if action.lower() in ("", "list"):
        return Response(say("jobs"), _lines(asked, found)) if found else Response(say("jobs_none"))
    if (action := action.lower()) not in _ACTIONS:
        raise Refused(say("usage_jobs"))
    job = _named(asked, found, name)
    if job.agent not in asked.standing.agents and not (job.made and job.made.sender == asked.trigger.sender):
        raise Refused(say("gate_agent_not_allowed", agent=job.agent))
    if action != "remove":
        jobs.set_paused(asked.session, job.id, asked.trigger.actor.name if action == "pause" else None)
    elif job.made:
        jobs.remove(asked.session, job.id)
    else:
        raise Refused(say("job_in_config", job=job.id))
    return Response(say(f"job_{action}d", label=job.plan.label, at=coming(job.plan, 1)[0]))


def make(asked: Asked, proposal: AgentProposal, plan: JobPlan) -> Response:
    trigger, standing, channel = asked.trigger, asked.standing, asked.job_channel
    if channel is None:
        raise Refused(say("job_nowhere"))
    if standing.routed and proposal.agent != standing.agent:
        raise Refused(say("agent_routed", agent=standing.agent, key=asked.settings.key_of(trigger.source)))
    hold(asked.session, "jobs")
    everywhere = jobs.made_in_chat(asked.session)
    here = [job for job in everywhere if (job.source, job.channel) == (trigger.source, channel)]
    if any(job.label.casefold() == plan.label.casefold() for job in here):
        raise Refused(say("job_exists", label=plan.label, proposal=proposal.id))
    if len(here) >= MAX_JOBS_PER_PLACE or len(everywhere) >= MAX_CHAT_JOBS:
        raise Refused(say("too_many_jobs", limit=MAX_JOBS_PER_PLACE, total=MAX_CHAT_JOBS))
    job = ChatJob(
        **dict(plan),
        id=CHAT_JOB + proposal.id,
        agent=proposal.agent,
        repo=None if proposal.repo == own_repo_name(proposal.agent) else proposal.repo,
        owner=trigger.actor.model_copy(update={"roles": ()}),
        source=trigger.source,
        channel=channel,
        places=(channel,) if channel == trigger.places[-1] else trigger.places,
        correlation=tuple(it for it in trigger.threads[1:] if it == trigger.place),
        direct=trigger.direct,
        public=trigger.public,
        created_at=utcnow(),
    )
    jobs.add(asked.session, job)
    return Response(say("job_made", label=plan.label, by=trigger.actor.name, at=coming(plan, 1)[0]))


def coming(plan: JobPlan, count: int) -> list[str]:
    """Its next times, in its own zone."""
    return [moment(at, in_utc=False) for at in next_times(plan.cron, plan.time_zone, utcnow(), count)]


def _here(asked: Asked) -> list[_Listed]:
    """Those that answer here. In a DM, also the sender's own elsewhere."""
    trigger = asked.trigger
    channels = {scoped(trigger.source, it) for it in (*trigger.places, trigger.reply_to.channel)}

    def made_here(job: ChatJob) -> bool:
        return scoped(job.source, job.channel) in channels or (
            trigger.direct and job.sender == trigger.sender
        )

    def configured() -> Iterator[_Listed]:
        for name, job in asked.deployment.jobs.items():
            if scoped(job.answer_on.source_id, job.answer_on.channel) in channels:
                plan = JobPlan(label=name, cron=job.cron, time_zone=job.time_zone, task=job.task)
                yield _Listed(name, plan, job.agent or asked.policy.agents[0].id, None)

    made = filter(made_here, jobs.made_in_chat(asked.session))
    return [*configured(), *(_Listed(job.id, job, job.agent, job) for job in made)]


def _named(asked: Asked, found: Sequence[_Listed], name: str) -> _Listed:
    wanted = name.strip("`\"'“” ").casefold()
    matches = [job for job in found if wanted == job.id] or [
        job for job in found if wanted in ("", job.plan.label.casefold())
    ]
    if not matches:
        raise Refused(say("no_such_job", target=name) if name else say("jobs_none"))
    if len(matches) > 1:
        raise Refused(say("which_job"), _lines(asked, matches))
    return matches[0]


def _lines(asked: Asked, found: Sequence[_Listed]) -> list[Phrase]:
    paused, lines = jobs.paused(asked.session), []
    for job in found:
        plan, state = job.plan, "paused" if job.id in paused else "next"
        about = {"label": plan.label, "cron": plan.cron, "zone": plan.time_zone, "job": job.id}
        task = headline(plan.task, MAX_TASK_SHOWN)
        lines += [
            say(f"jobs_line_{state}", at=coming(plan, 1)[0], **about),
            say("jobs_line_owner", by=job.made.owner.name, text=task)
            if job.made
            else say("jobs_line_config", text=task),
        ]
    return lines
