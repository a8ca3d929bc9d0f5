"""`propose_note` and `propose_job`. Neither has any effect until a listed person accepts."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import Field, field_validator

from activities.commands.jobs import coming
from activities.tools.link import TicketLink
from activities.wording import notice_lines
from schemas.base import utcnow
from schemas.cron import checked_cron, checked_zone
from schemas.ids import digest
from schemas.memory import MAX_NOTE_CHARS
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import Arguments, Edges, Tool, ToolRefused
from schemas.proposal import MAX_JOB_TASK_CHARS, MAX_PROPOSALS, AgentProposal, JobPlan
from schemas.signals import Post
from store import proposals
from workflows.rules.sight import destination_of

TIMES_SHOWN = 3


class NoteArguments(Arguments):
    text: Annotated[str, Field(pattern=r"\S", max_length=MAX_NOTE_CHARS)]
    """One lasting fact or rule, which must make sense to an agent that has not seen this conversation."""


class JobArguments(Arguments):
    name: Annotated[str, Field(pattern=r"\S", max_length=60)]
    """A few words, which head each of its posts."""
    cron: Annotated[str, Field(max_length=100)]
    """Minute, hour, day, month and weekday, such as `0 9 * * mon-fri`."""
    time_zone: Annotated[str, Field(max_length=64)] = "UTC"
    """The person's IANA zone, such as Europe/Berlin, if you know it."""
    task: Annotated[str, Field(pattern=r"\S", max_length=MAX_JOB_TASK_CHARS)]
    """All that the agent is told each time, without the schedule."""

    _cron = field_validator("cron")(checked_cron)
    _zone = field_validator("time_zone")(checked_zone)


class Proposals:
    def __init__(self, link: TicketLink) -> None:
        self._link, self._made = link, set[str]()

    def tools(self, edges: Edges) -> Sequence[Tool]:
        return (
            Tool(
                "propose_note",
                "Propose a note for later Tickets here to be given: a lasting fact, or how this team works.",
                NoteArguments,
                partial(self._note, edges),
            ),
            Tool(
                "propose_job",
                "Propose a task that is done on a schedule and answered here. Use it for any recurring work.",
                JobArguments,
                partial(self._job, edges),
            ),
        )

    async def _note(self, edges: Edges, arguments: NoteArguments) -> str:
        text = self._as_shown(arguments.text)
        return await self._propose(edges, [say("proposed_note", text=text)], note=text)

    async def _job(self, edges: Edges, arguments: JobArguments) -> str:
        label, cron, task = map(self._as_shown, (arguments.name, arguments.cron, arguments.task))
        plan = JobPlan(label=label, cron=cron, time_zone=arguments.time_zone, task=task)
        times = coming(plan, TIMES_SHOWN)
        lines = [
            say("proposed_job", label=label, text=task),
            say("proposed_job_times", zone=plan.time_zone, cron=cron),
            *(say("proposed_job_time", at=at) for at in times),
            say("proposed_job_owner"),
        ]
        return f"{await self._propose(edges, lines, job=plan)} It would next run at {', '.join(times)}."

    def _as_shown(self, text: str) -> str:
        """What is kept is exactly what the person reads."""
        return " ".join(
            self._link.deployment.mask("".join(c if c.isprintable() else " " for c in text)).split()
        )

    async def _propose(
        self, edges: Edges, lines: list[Phrase], note: str | None = None, job: JobPlan | None = None
    ) -> str:
        request, deployment = self._link.request, self._link.deployment
        source = request.address.source
        proposal_id = digest(request.id, note or repr(job), length=8)
        if len(self._made | {proposal_id}) > MAX_PROPOSALS:
            raise ToolRefused(f"A turn may make {MAX_PROPOSALS} proposals. Mention the rest in your answer.")
        self._made.add(proposal_id)
        proposal = AgentProposal(
            id=proposal_id,
            ticket_id=request.ticket_id,
            agent=request.agent_id,
            repo=request.mandate.repo,
            at=utcnow(),
            destination=destination_of(request.address, request.binding),
            note=note,
            job=job,
        )
        await self._link.store.write(proposals.add, proposal)
        account = deployment.settings.accounts.get(source)
        choices: tuple[str, ...] = ()
        if account and account.has_buttons:
            choices = tuple(render(say(it), account.language) for it in ("accept_button", "decline_button"))
        else:
            lines = [*lines, say("proposal_answers", proposal=proposal_id)]
        text = "\n".join(notice_lines(lines, source, deployment, edges))
        await self._link.post(
            Post(
                assignment=request.number,
                id=f"proposal:{proposal_id}",
                text=text,
                choices=choices,
                proposal=proposal_id,
            )
        )
        return "It is posted in full, and takes effect only if a person accepts it. Do not repeat it or wait for that."
