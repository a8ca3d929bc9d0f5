"""One GitHub account: a user with a token, or one installation of a GitHub App."""

from collections.abc import Sequence

from starlette.types import ASGIApp

from gateway.connector import Account, Connector
from gateway.github import access, remotes
from gateway.github.api import Api
from gateway.github.channel import GitHubChannel, ref_in
from gateway.github.checks import CheckReader
from gateway.github.findings import findings
from gateway.github.groundwork import PullRequests
from gateway.github.reach import Reach
from gateway.github.reading import Reading
from gateway.github.reviewing import Reviewing
from gateway.github.scrollback import GitHubScrollback
from gateway.github.source import GitHubSource
from gateway.github.tools import Pushing
from gateway.github.wire import Issue
from schemas.address import Address
from schemas.calls import RunAssignment
from schemas.conversation import Scrollback
from schemas.finding import Finding
from schemas.ids import ThreadKey, source_of
from schemas.mandate import Mandate
from schemas.ports import Channel, Source, Tool, TurnToolContext
from schemas.pull_request import Groundwork
from schemas.settings.github import GitHubSettings
from schemas.settings.root import Settings


class GitHubConnector(Connector[GitHubSettings]):
    settings_type = GitHubSettings

    def __init__(self, account: Account[GitHubSettings]) -> None:
        super().__init__(account)
        self._key = Settings.key_of(account.source)
        self._api = Api(account.settings, self._key, account.deployment.mask)
        self._source = GitHubSource(account, self._api)
        self._checks = CheckReader(self._api)
        self._scrollback = GitHubScrollback(account, self._api)

    def source(self) -> Source:
        return self._source

    def routes(self) -> ASGIApp | None:
        from gateway.github.webhooks import webhook_app  # a worker never needs FastAPI

        secret = self.account.settings.webhook_secret
        return webhook_app(secret.get_secret_value(), self._key, self._source.hint) if secret else None

    def channel(self) -> Channel:
        return GitHubChannel(self._api)

    def scrollback(self) -> Scrollback:
        return self._scrollback

    async def address(self, channel: str, occasion: str) -> Address:
        ref = ref_in(channel)
        await self._api.get(Issue, ref.issue)  # so that no work is done for a place that is gone
        return ref.address(self.account.source)

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        return await access.may_read(self.account, self._api, thread, mandate)

    async def git_authorization(self, url: str) -> str | None:
        return await remotes.authorization(self.account.settings, self._api, url)

    def tools(self, context: TurnToolContext) -> Sequence[Tool]:
        """Those that this Ticket can use, so that they hide none of another account's."""
        reach = self._reach(context.mandate, context.agent_id)
        has_checkouts = reach.checkouts(self.account.deployment.settings.current_policy)
        here = any(source_of(thread) == self.account.source for thread in context.threads)
        return [
            *(Pushing(reach, PullRequests(reach, self._checks), context).offered() if has_checkouts else ()),
            *(Reading(reach, self._checks).offered() if has_checkouts or reach.asked_on() else ()),
            *(Reviewing(reach, context).offered() if has_checkouts or here else ()),
        ]

    async def groundwork(self, turn: RunAssignment, *, briefing: bool) -> Groundwork | None:
        pulls = PullRequests(self._reach(turn.mandate, turn.agent_id), self._checks)
        return await pulls.groundwork(turn.request, turn.inputs, briefing=briefing)

    def _reach(self, mandate: Mandate, agent_id: str) -> Reach:
        return Reach(self.account, self._api, self._scrollback, mandate, agent_id)

    async def check(self) -> Sequence[Finding]:
        return [finding async for finding in findings(self.account, self._api)]

    async def close(self) -> None:
        await self._api.close()
