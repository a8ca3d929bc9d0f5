"""One GitHub account: a user with a token, or one installation of a GitHub App."""

from collections.abc import Sequence

from starlette.types import ASGIApp

from gateway.connector import Account, Connector
from gateway.github import access, remotes
from gateway.github.api import Api
from gateway.github.channel import GitHubChannel, ref_in
from gateway.github.findings import findings
from gateway.github.scrollback import GitHubScrollback
from gateway.github.source import GitHubSource
from gateway.github.tools import GitHubTools
from gateway.github.wire import Issue
from schemas.address import Address
from schemas.conversation import Scrollback
from schemas.finding import Finding
from schemas.ids import ThreadKey
from schemas.mandate import Mandate
from schemas.ports import Channel, Source, Tool, ToolContext
from schemas.settings.github import GitHubSettings
from schemas.settings.root import Settings


class GitHubConnector(Connector[GitHubSettings]):
    settings_type = GitHubSettings

    def __init__(self, account: Account[GitHubSettings]) -> None:
        super().__init__(account)
        self._key = Settings.key_of(account.source)
        self._api = Api(account.settings, self._key, account.deployment.mask)
        self._source = GitHubSource(account, self._api)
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

    def tools(self, context: ToolContext) -> Sequence[Tool]:
        return GitHubTools(self.account, self._api, context).offered()

    async def check(self) -> Sequence[Finding]:
        return [finding async for finding in findings(self.account, self._api)]

    async def close(self) -> None:
        await self._api.close()
