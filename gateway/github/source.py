"""GitHub's read side: it polls each feed and CI in turn, one request at a time, each with its own back-off."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from gateway.connector import Account
from gateway.github.api import Api
from gateway.github.auth import BadCredentials
from gateway.github.ci import Checks
from gateway.github.feeds import FAILURES, Feed, NotificationFeed, PartlyRead, RepositoryFeed
from gateway.github.refs import Ref
from gateway.github.translate import Translator
from gateway.kit.retry import asked_pause
from schemas.ports import Health, Inbox, SourceFailure
from schemas.settings.github import GitHubSettings
from schemas.settings.root import Settings

MAX_PAUSE_POLLS = 10  # the longest back-off, in `pollSeconds`


@dataclass
class _Job:
    reader: Feed | Checks
    due: float = 0
    pause: float = 0  # the last back-off
    problem: str | None = None


class GitHubSource:
    def __init__(self, account: Account[GitHubSettings], api: Api) -> None:
        self._account, self._api = account, api
        self._checks = Checks(account, api)
        self._jobs: dict[str, _Job] = {}
        self._hinted = asyncio.Event()
        self._was_accepted = False

    def hint(self, repo: str, number: int | None, sha: str | None) -> None:
        """A webhook says where to look at once. Triggers still come from reading, so each comes one way."""
        job = self._jobs.get(repo)
        if job is None or not isinstance(job.reader, Feed):
            return
        if number:
            job.reader.hint(Ref(repo, number))
        elif sha:
            self._checks.hint(sha)
            job = self._jobs[Checks.name]
        if not job.pause:
            job.due = 0
            self._hinted.set()

    async def run(self, inbox: Inbox, health: Health) -> None:
        self._jobs = {reader.name: _Job(reader) for reader in self._readers()}
        jobs = self._jobs.values()
        try:
            while True:
                self._hinted.clear()
                for job in jobs:
                    if job.due <= time.monotonic():
                        await self._poll(job, inbox)
                if problem := next((job.problem for job in jobs if job.problem), None):
                    health.down(problem)
                else:
                    health.up()
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(job.due for job in jobs) - time.monotonic()):
                        await self._hinted.wait()
        finally:
            self._jobs = {}

    def _readers(self) -> list[Feed | Checks]:
        account, settings = self._account, self._account.settings
        parts = (account, self._api, Translator(account, self._api), self._checks.changed)
        feeds: list[Feed] = [RepositoryFeed(repo.name, *parts) for repo in settings.repos]
        if settings.notifications:
            feeds.append(NotificationFeed("notifications", *parts))
        if not feeds:
            raise SourceFailure(
                f"There is nothing to read; list repositories in {Settings.key_of(account.source)}.repos."
            )
        return [*feeds, self._checks]

    async def _poll(self, job: _Job, inbox: Inbox) -> None:
        interval = self._account.settings.poll_seconds
        job.due = time.monotonic() + interval  # set first, so that a hint during the poll causes another
        try:
            await job.reader.poll(inbox)
        except PartlyRead as error:
            job.problem = f"Reading {job.reader.name}: {error}"
        except BadCredentials as error:
            if self._was_accepted:  # it may be GitHub's own trouble, so the host tries again
                raise
            raise SourceFailure(str(error)) from None
        except FAILURES as error:
            job.pause = min(2 * job.pause or interval, MAX_PAUSE_POLLS * interval)
            job.due = time.monotonic() + (asked_pause(error) or job.pause)
            job.problem = f"Reading {job.reader.name}: {error}"
            return
        else:
            job.problem = None
        job.pause, self._was_accepted = 0, True
        if isinstance(job.reader, NotificationFeed):
            job.due = max(job.due, time.monotonic() + self._api.notification_seconds)
