"""What GitHub says of an account's settings: the credentials, what they grant, and each repository."""

from collections.abc import AsyncIterator, Iterator

from gateway.connector import Account
from gateway.github.api import Api, Forbidden
from gateway.github.wire import Repository
from schemas.finding import Finding, failed, ok, warning
from schemas.ports import ChannelRefused
from schemas.settings.github import GitHubSettings
from schemas.settings.root import Settings

_ANSWERING = ("issues", "pull_requests")
_APP_PERMISSIONS = {
    "issues": "write",
    "pull_requests": "write",
    "contents": "write",
    "checks": "read",
    "statuses": "read",
    "actions": "read",
}


async def findings(account: Account[GitHubSettings], api: Api) -> AsyncIterator[Finding]:
    subject, settings, key = account.source, account.settings, Settings.key_of(account.source)
    login = await api.login()
    if settings.app_id:
        grants = list(_app_findings(subject, settings, await api.permissions()))
    else:
        scopes = await api.scopes()
        grants = list(_scope_findings(subject, settings, scopes))
        if scopes is None:
            grants += [it for repo in settings.repos async for it in _read_findings(subject, api, repo.name)]
    yield ok(subject, f"The credentials are those of {login}.")
    for finding in grants:
        yield finding
    if login.lower() in map(str.lower, settings.allow_from):
        text = f"{login} is in {key}.allowFrom, but what it writes is ignored; use another account's token."
        yield warning(subject, text)
    if not (settings.repos or settings.notifications):
        yield failed(subject, f"There is nothing to read; list repositories in {key}.repos.")
    for repo in settings.repos:
        yield await _repository(subject, settings, api, repo.name, login)


async def _repository(subject: str, settings: GitHubSettings, api: Api, name: str, login: str) -> Finding:
    try:
        found = await api.get(Repository, f"/repos/{name}")
    except ChannelRefused as error:
        return failed(subject, str(error))
    if found.archived:
        return failed(
            subject, f"{name} is archived, so nothing can be written there; unarchive or remove it."
        )
    if not settings.app_id and not found.permissions.get("push"):
        return warning(subject, f"{login} cannot push to {name}; give it the Write role there.")
    return ok(subject, f"{name} is within reach.")


async def _read_findings(subject: str, api: Api, repo: str) -> AsyncIterator[Finding]:
    """GitHub does not list a fine-grained token's permissions, so each kind of read is tried."""
    for path, finding in (
        ("issues", failed),
        ("pulls", failed),
        ("actions/runs", warning),
        ("commits/HEAD/status", warning),
    ):
        try:
            await api.try_reading(f"/repos/{repo}/{path}")
        except Forbidden as error:
            yield finding(subject, str(error))
        except ChannelRefused:
            continue  # it has no commits, or is not there, which has a finding of its own


def _scope_findings(subject: str, settings: GitHubSettings, scopes: set[str] | None) -> Iterator[Finding]:
    if scopes is None:
        if settings.notifications:
            yield failed(subject, "A fine-grained token cannot read notifications; use a classic one.")
        text = (
            "GitHub does not say what a fine-grained token may write; compare it with docs/how-to/github.md."
        )
        yield warning(subject, f"{text} Of CI, it can see only Actions and commit statuses.")
        return
    needs = {"repo": {"repo", "public_repo"}}
    if settings.notifications:
        needs["notifications"] = {"repo", "notifications"}
    if _has_teams(settings):
        needs["read:org"] = {"read:org", "write:org", "admin:org"}
    if missing := [scope for scope, enough in needs.items() if not enough & scopes]:
        yield failed(subject, f"The token lacks the scopes {', '.join(missing)}; add them in its settings.")
    else:
        yield ok(subject, "The token has the scopes that are needed.")


def _app_findings(subject: str, settings: GitHubSettings, granted: dict[str, str]) -> Iterator[Finding]:
    if settings.notifications:
        yield failed(subject, "An App has no notifications; remove that key, and list repositories.")
    needs = _APP_PERMISSIONS | ({"members": "read"} if _has_teams(settings) else {})
    missing = [name for name, level in needs.items() if granted.get(name) not in (level, "write")]
    if not missing:
        yield ok(subject, "The App has the permissions that are needed.")
        return
    listed = ", ".join(f"{name}: {needs[name]}" for name in missing)
    text = f"The App lacks {listed}; add that in its settings, and accept it on the installation."
    yield (failed if {*_ANSWERING, "members"} & {*missing} else warning)(subject, text)


def _has_teams(settings: GitHubSettings) -> bool:
    return any(entry.lower().startswith("team:") for entry in settings.allow_from)
