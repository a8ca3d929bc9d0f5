"""CI on the current head of subscribed pull requests and of default branches: one Trigger for each verdict."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import quote

from gateway.connector import Account
from gateway.github.actors import CI
from gateway.github.api import Api, Missing
from gateway.github.checks import FAILED, PASSED, Check, CheckReader
from gateway.github.records import Records
from gateway.github.refs import COMMIT, Ref
from gateway.github.wire import GitRef, Pull, Repository
from schemas.address import Address
from schemas.base import clip
from schemas.ids import digest, own_id_of, scoped
from schemas.ports import ChannelRefused, Inbox
from schemas.settings.github import GitHubSettings
from schemas.trigger import Quote, Trigger
from store import positions, threads

MAX_PULLS_PER_POLL = 40  # the rest take turns, which keeps a poll short and under the per-minute limit
MAX_LOGS = 5
LOG_BYTES = 200_000  # enough to get past what a job logs while it cleans up
DETAIL_CHARS = 6_000
WAIT_FOR_OTHERS = timedelta(minutes=10)  # a failure is told with the other checks', unless one of them hangs

_LOG_NOISE = re.compile(r"^\S+Z |\x1b\[[0-9;]*m", re.MULTILINE)


class Checks:
    name = "CI"

    def __init__(self, account: Account[GitHubSettings], api: Api) -> None:
        self._source, self._settings, self._store = account.source, account.settings, account.store
        self._api, self._reader = api, CheckReader(api)
        self._heads: dict[Ref, Pull | None] = {}  # None: closed, or an issue
        self._looked_at: dict[Ref, int] = {}
        self._polls, self._records = 0, Records(account)

    def changed(self, ref: Ref) -> None:
        """Its head may have moved, and it goes first."""
        self._heads.pop(ref, None)
        self._looked_at.pop(ref, None)

    def hint(self, sha: str) -> None:
        for ref in [ref for ref, pull in self._heads.items() if pull and pull.head.sha == sha]:
            self.changed(ref)

    async def poll(self, inbox: Inbox) -> None:
        wanted = {
            ref: since
            for thread, since in (await self._store.read(threads.of_open_tickets, self._source)).items()
            if (ref := Ref.parse(own_id_of(thread))) and self._reads(ref.repo)
        }
        self._polls += 1
        self._heads = {ref: head for ref, head in self._heads.items() if ref in wanted}
        self._looked_at = {ref: poll for ref, poll in self._looked_at.items() if ref in wanted}
        candidates = [ref for ref in wanted if self._heads.get(ref, "unknown")]
        refusals = []
        for ref in sorted(candidates, key=lambda ref: self._looked_at.get(ref, 0))[:MAX_PULLS_PER_POLL]:
            self._looked_at[ref] = self._polls
            refusals.append(await _refusal_of(self._pull(inbox, ref, wanted[ref].replace(microsecond=0))))
        for repo in self._settings.repos:
            if self._settings.hears_all(repo.name):
                refusals.append(await _refusal_of(self._default_branch(inbox, repo.name)))
        if refusal := next(filter(None, refusals), None):
            raise refusal

    def _reads(self, repo: str) -> bool:
        return self._settings.lists(repo) or self._settings.notifications

    async def _pull(self, inbox: Inbox, ref: Ref, since: datetime) -> None:
        async def head() -> str | None:
            found = None
            with suppress(Missing):
                pull = await self._api.get(Pull, ref.pull)
                found = pull if pull.state == "open" else None
            self._heads[ref] = found
            return found.head.sha if found else None

        # A push moves a listed repository's feed, but need not cause a notification.
        if not (self._settings.lists(ref.repo) and self._heads.get(ref)):
            await head()
        if pull := self._heads.get(ref):
            address, sha = ref.address(self._source), pull.head.sha
            checks = await self._report(inbox, address, ref.repo, f"pull request {ref}", sha, head, since)
            await self._records.of_checks(ref, pull, checks)

    async def _default_branch(self, inbox: Inbox, repo: str) -> None:
        branch = (await self._api.get(Repository, f"/repos/{repo}")).default_branch

        async def head() -> str:
            return (await self._api.get(GitRef, f"/repos/{repo}/git/ref/heads/{quote(branch)}")).object.sha

        sha, key = await head(), f"ci-since:{repo}"
        if (since := await self._store.read(positions.note, self._source, key)) is None:
            since = self._api.now.isoformat()
            await self._store.write(positions.set_note, self._source, key, since)
        address = Address(thread=scoped(self._source, f"{repo}@{branch}"), channel=repo, extra={COMMIT: sha})
        subject = f"the default branch of {repo}, {branch}"
        await self._report(inbox, address, repo, subject, sha, head, datetime.fromisoformat(since))

    async def _report(
        self,
        inbox: Inbox,
        address: Address,
        repo: str,
        subject: str,
        sha: str,
        head: Callable[[], Awaitable[str | None]],
        since: datetime,
    ) -> list[Check]:
        checks, unread = await self._reader.read(repo, sha)
        if not (verdict := _verdict(checks, self._api.now)):
            return checks
        failed, at = verdict
        place = own_id_of(address.thread)
        news, key = sorted(str(check.id) for check in failed) or [f"passed-{sha}"], f"ci:{place}"
        told = await self._store.read(positions.note, self._source, key) or ""
        if at < since or set(news) <= set(told.split()):
            return checks  # one of two failures that passes when run again is no news
        details = [await detail_of(self._api, repo, check) for check in failed[:MAX_LOGS]]
        lines = [f"- {check.name}: {check.result} {check.link or ''}".rstrip() for check in failed]
        lines += [f"Threadwork may not read {kind}, so any of those are left out." for kind in unread]
        trigger = Trigger(
            # With what was told before, since one commit can pass, fail and pass again.
            id=scoped(self._source, f"ci-{digest(place, sha, told, *news, length=20)}"),
            kind="event",
            threads=(address.thread,),
            places=(place, repo),
            actor=CI,
            text="\n".join([f"CI {'failed' if failed else 'passed'} on {subject}, at commit {sha}.", *lines]),
            at=at,
            via="poll",
            reply_to=address,
            link=failed[0].link if failed else None,
            public=not (await self._api.get(Repository, f"/repos/{repo}")).private,
            context=tuple(details),
            routine=not failed,
        )
        if await head() == sha:
            await inbox.submit([trigger])
            await self._store.write(positions.set_note, self._source, key, " ".join(news))
        return checks


async def detail_of(api: Api, repo: str, check: Check) -> Quote:
    text = clip(check.said, DETAIL_CHARS)
    if check.has_log:
        try:
            tail = await api.tail(f"/repos/{repo}/actions/jobs/{check.id}/logs", LOG_BYTES)
            text += f"\nThe end of its log:\n{_up_to_the_error(tail)}"
        except ChannelRefused as error:
            text += f"\nIts log could not be read. {error}"
    return Quote(relation="detail", author=check.name, text=text.strip())


async def _refusal_of(step: Awaitable[None]) -> ChannelRefused | None:
    """A repository whose CI may not be read must not hide the others'."""
    try:
        await step
    except ChannelRefused as refusal:
        return refusal
    return None


def _up_to_the_error(log: str) -> str:
    before, mark, after = _LOG_NOISE.sub("", log).rpartition("##[error]")
    return (before + mark + after.partition("\n")[0] if mark else after)[-DETAIL_CHARS:]


def _verdict(checks: list[Check], now: datetime) -> tuple[list[Check], datetime] | None:
    """The checks that failed, and when that was known. None while it is open, or if a check was cancelled."""
    failed = [check for check in checks if check.result in FAILED]
    times = [check.at for check in failed or checks if check.at]
    if times and failed and (all(check.at for check in checks) or now - min(times) > WAIT_FOR_OTHERS):
        return failed, max(times)
    return ([], max(times)) if times and all(check.result in PASSED for check in checks) else None
