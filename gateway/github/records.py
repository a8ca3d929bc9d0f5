"""Keeps what the store shows of Tickets' pull requests up to date."""

from collections.abc import Sequence

from cachetools import LRUCache

from gateway.connector import Account
from gateway.github.checks import FAILED, PASSED, Check
from gateway.github.refs import Ref
from gateway.github.wire import Issue
from schemas.base import headline
from schemas.pull_request import CheckResult, PullRecord
from schemas.settings.github import GitHubSettings
from store import pull_requests

MAX_CHECKS = 100
MAX_REMEMBERED = 1_000


class Records:
    def __init__(self, account: Account[GitHubSettings]) -> None:
        self._account = account
        self._saved: LRUCache[Ref, tuple[CheckResult, ...]] = LRUCache(
            MAX_REMEMBERED
        )  # spares idle polls a write

    async def of_pull(self, ref: Ref, issue: Issue, *, is_asked_on: bool) -> None:
        if issue.pull_request:
            await self._account.store.write(pull_requests.save, self._record(ref, issue), is_asked_on)

    async def of_checks(self, ref: Ref, pull: Issue, checks: Sequence[Check]) -> None:
        failed_first = sorted(checks, key=lambda check: check.result not in FAILED)
        results = tuple(map(self._result, failed_first[:MAX_CHECKS]))
        if self._saved.get(ref) != results:
            await self._account.store.write(pull_requests.save_checks, self._record(ref, pull), results)
            self._saved[ref] = results

    def _record(self, ref: Ref, issue: Issue) -> PullRecord:
        thread = ref.thread(self._account.source)
        return PullRecord(
            thread=thread,
            name=str(ref),
            title=self._safe(issue.title),
            link=issue.html_url,
            state=issue.standing,
        )

    def _result(self, check: Check) -> CheckResult:
        ended = "failed" if check.result in FAILED else "passed" if check.result in PASSED else "cancelled"
        link = check.link and self._account.deployment.mask(check.link)
        return CheckResult.model_validate(
            {"name": self._safe(check.name), "state": ended if check.at else "running", "link": link}
        )

    def _safe(self, text: str) -> str:
        return headline(self._account.deployment.mask(text), 200)
