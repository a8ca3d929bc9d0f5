"""Where each URL's mirror is, and the login that goes with it."""

from base64 import b64encode
from pathlib import Path
from urllib.parse import urlsplit

from executors.repositories.git import Git, GitFailed
from executors.repositories.mirror import Mirror
from schemas.deployment import Deployment
from schemas.ids import digest
from schemas.ports import ChannelRefused, ChannelUnavailable, GitCredentials
from schemas.settings.repo import RepoSettings


class Mirrors:
    def __init__(self, deployment: Deployment, credentials: GitCredentials | None) -> None:
        self._settings, self._credentials = deployment.settings, credentials
        self._folder = (deployment.state_dir / "mirrors").resolve()

    def path_of(self, url: str) -> Path:
        return self._folder / f"{digest(url, length=16)}.git"

    async def for_fetching(self, git: Git, url: str, repo: RepoSettings | None = None) -> Mirror:
        own = _own(repo) if repo else self._configured(url)
        return Mirror(git, self.path_of(url), url, own or await _offered(self._credentials, url))

    async def for_pushing(self, git: Git, url: str, credentials: GitCredentials) -> Mirror:
        return Mirror(git, self.path_of(url), url, await _offered(credentials, url) or self._configured(url))

    async def for_submodule(self, parent: Mirror, url: str) -> Mirror:
        """With no login of its own it gets its parent's, but only on the same server."""
        mirror = await self.for_fetching(parent.git, url)
        if mirror.authorization is None and urlsplit(url)[:2] == urlsplit(parent.url)[:2]:
            mirror.authorization = parent.authorization
        return mirror

    def _configured(self, url: str) -> str | None:
        repos = self._settings.every_repo.values()
        return next((_own(repo) for repo in repos if repo.url == url and repo.token), None)


async def _offered(credentials: GitCredentials | None, url: str) -> str | None:
    try:
        return await credentials(url) if credentials else None
    except (ChannelRefused, ChannelUnavailable) as error:
        raise GitFailed(str(error)) from None


def _own(repo: RepoSettings) -> str | None:
    if not repo.token:
        return None
    return "Basic " + b64encode(f"{repo.username}:{repo.token.get_secret_value()}".encode()).decode()
