"""`channels.github`."""

import re
from typing import Literal

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from schemas.settings.accounts import AccountSettings
from schemas.settings.base import Id, Seconds, Section

REPO_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.\.?(?![A-Za-z0-9_.-]))[A-Za-z0-9_.-]+"
MAX_REPOS = 100

_LOGIN = r"[A-Za-z0-9][A-Za-z0-9_-]*"
_ALLOWED = re.compile(rf"{_LOGIN}|team:{_LOGIN}/[\w-]+|permission:(write|admin)", re.IGNORECASE)
_APP_KEYS = ("app_id", "installation_id", "private_key")


class GitHubRepoSettings(Section):
    """`owner/name` is short for `{name: owner/name}`."""

    name: str
    """As `owner/name`."""
    listen: Literal["addressed", "all"] = "addressed"
    """`all` also reads every new issue, pull request and comment, and the default branch's CI."""
    label: Id | None = None
    """Adding this label to an issue or a pull request asks for work on it, and taking it off interrupts that."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("name")
    @classmethod
    def _owner_and_name(cls, name: str) -> str:
        if not re.fullmatch(REPO_PATTERN, name):
            raise ValueError(f"{name!r} is not a repository; write it like acme/web")
        return name.lower()


class GitHubSettings(AccountSettings):
    token: SecretStr | None = None
    """A personal access token of the account that the agent speaks as. A GitHub App needs none."""
    app_id: Id | None = None
    """A GitHub App's id."""
    installation_id: Id | None = None
    """The id of the App's installation."""
    private_key: SecretStr | None = None
    """The App's private key, in PEM form."""
    repos: tuple[GitHubRepoSettings, ...] = Field((), max_length=MAX_REPOS)
    """The repositories that are read, and to which Tickets may push."""
    notifications: bool = False
    """Also read the account's notifications, from any other repository. It needs a classic token."""
    poll_seconds: Seconds = 30
    """How often each repository is asked what has changed."""
    write_gap_seconds: float = Field(1, ge=0, le=60)
    """The pause between two writes, which GitHub asks for."""
    webhook_secret: SecretStr | None = Field(None, min_length=8)
    """Turns on the route for signed webhooks, which start a read at once."""
    api_base_url: str = "https://api.github.com"
    """For Enterprise Server, `https://HOST/api/v3`."""

    @field_validator("allow_from")
    @classmethod
    def _known_forms(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not _ALLOWED.fullmatch(entry):
                raise ValueError(
                    f"{entry!r} would match nobody; write a login without @, team:ORG/SLUG, "
                    "permission:write or permission:admin"
                )
        return entries

    @field_validator("api_base_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        return str(HttpUrl(url)).rstrip("/")

    def missing_credentials(self) -> list[str]:
        missing = [name for name in _APP_KEYS if not getattr(self, name)]
        if len(missing) < len(_APP_KEYS):
            return missing
        return [] if self.token else ["token"]

    @property
    def site(self) -> str:
        base = self.api_base_url
        return base.removesuffix("/api/v3") if base.endswith("/api/v3") else base.replace("://api.", "://", 1)

    def label_of(self, repo: str) -> str | None:
        return next((own.label for own in self.repos if own.name == repo and own.label), None)

    def lists(self, repo: str) -> bool:
        return any(own.name == repo for own in self.repos)

    def hears_all(self, repo: str) -> bool:
        return any(own.name == repo and own.listen == "all" for own in self.repos) or any(
            route.channel.lower() == repo and route.listen == "all" for route in self.routes
        )
