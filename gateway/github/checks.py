"""A commit's checks, from whichever of GitHub's lists the credentials may read."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from cachetools import TTLCache

from gateway.github.api import Api, Forbidden
from gateway.github.wire import CheckRun, CommitStatus, Job, WorkflowRun

MAX_REFUSALS = 1_000
REFUSAL_SECONDS = 3600  # unlike a 304, a refusal costs quota each time

PASSED = ("success", "neutral", "skipped")
FAILED = ("failure", "timed_out", "action_required", "startup_failure", "error")


@dataclass(frozen=True)
class Check:
    """A check run, a commit status, or a run or job of Actions."""

    id: int
    name: str
    result: str | None
    at: datetime | None  # None: not finished
    link: str | None
    said: str = ""
    has_log: bool = False


Listing = Callable[[Api, str, str], Awaitable[list[Check]]]


class CheckReader:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._refused: TTLCache[tuple[Listing, str], bool] = TTLCache(MAX_REFUSALS, REFUSAL_SECONDS)

    async def read(self, repo: str, sha: str) -> tuple[list[Check], list[str]]:
        """The checks, and the kinds that may not be read."""
        unread = []
        # A fine-grained token cannot be allowed to read check runs, but Actions lists its own.
        if (runs := await self._if_allowed(check_runs, repo, sha)) is None:
            runs = await self._if_allowed(actions, repo, sha)
            unread.append("check runs" if runs is None else "check runs from outside Actions")
        if runs is None:  # with nothing else to read, a refusal is the account's problem
            return await statuses(self._api, repo, sha), unread
        if (others := await self._if_allowed(statuses, repo, sha)) is None:
            return runs, [*unread, "commit statuses"]
        return runs + others, unread

    async def _if_allowed(self, listing: Listing, repo: str, sha: str) -> list[Check] | None:
        if (listing, repo) in self._refused:
            return None
        try:
            return await listing(self._api, repo, sha)
        except Forbidden:
            self._refused[listing, repo] = True
            return None


async def check_runs(api: Api, repo: str, sha: str) -> list[Check]:
    checks = []
    async for run in api.each(CheckRun, f"/repos/{repo}/commits/{sha}/check-runs", "check_runs"):
        said = "\n".join(filter(None, (run.output.title, run.output.summary, run.output.text)))
        checks.append(_of_job(run, said, has_log=run.app is not None and run.app.slug == "github-actions"))
    return checks


async def actions(api: Api, repo: str, sha: str) -> list[Check]:
    runs = await api.all(WorkflowRun, f"/repos/{repo}/actions/runs", "workflow_runs", head_sha=sha)
    latest = {(run.workflow_id, run.event): run for run in sorted(runs, key=lambda run: run.id)}
    checks = []
    for run in latest.values():
        path = f"/repos/{repo}/actions/runs/{run.id}/jobs"
        jobs = [] if run.conclusion in PASSED else await api.all(Job, path, "jobs")
        checks += [_of_job(job, "", has_log=True) for job in jobs]
        # The run counts too, unless a job explains its failure: it may have none, or more to come.
        if not (run.conclusion and any(job.conclusion in FAILED for job in jobs)):
            at = run.updated_at if run.conclusion else None
            checks.append(Check(run.id, run.name, run.conclusion, at, run.html_url))
    return checks


async def statuses(api: Api, repo: str, sha: str) -> list[Check]:
    return [
        Check(
            it.id,
            it.context,
            it.state,
            None if it.state == "pending" else it.updated_at,
            it.target_url,
            it.description,
        )
        async for it in api.each(CommitStatus, f"/repos/{repo}/commits/{sha}/status", "statuses")
    ]


def _of_job(job: Job, said: str, has_log: bool) -> Check:
    return Check(job.id, job.name, job.conclusion, job.completed_at, job.html_url, said, has_log)
