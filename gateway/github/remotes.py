"""Which git URLs are this account's, and the header with which git reaches them."""

from base64 import b64encode

from gateway.github.api import Api
from schemas.settings.github import GitHubSettings


def name_at(settings: GitHubSettings, url: str) -> str | None:
    """Of a repository on this very host."""
    site = settings.site
    host = site.partition("://")[2]
    for prefix in (f"{site}/", f"git@{host}:", f"ssh://git@{host}/"):
        if url.lower().startswith(prefix):
            return url.lower().removeprefix(prefix).removesuffix("/").removesuffix(".git")
    return None


def repo_at(settings: GitHubSettings, url: str) -> str | None:
    """Only a listed one, since the answer decides where the token goes."""
    repo = name_at(settings, url)
    return repo if repo and settings.lists(repo) else None


async def authorization(settings: GitHubSettings, api: Api, url: str) -> str | None:
    if not url.startswith("http") or repo_at(settings, url) is None:
        return None
    return "Basic " + b64encode(f"x-access-token:{await api.token()}".encode()).decode()
