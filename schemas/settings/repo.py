"""`repos`, and `agents.<id>.repo`."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from schemas.mandate import NO_REPO
from schemas.settings.base import Id, Section
from schemas.settings.ways import InstructionSettings

MAX_TEAM_REPOS = 100
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
URL_PATTERN = r"(https?|ssh|git|file)://\S+|\w[\w.@-]*:(?!:|//)\S+|/.+"


def full_name(url: str) -> str:
    """As people write it: `acme/web`."""
    return "/".join(re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:])


def url_of_fork(url: str, fork: str) -> str:
    """From that of its repository, and its own full name."""
    return re.sub(r"[^/:]+/[^/]+?(\.git)?/?$", lambda found: f"{fork}{found[1] or ''}", url)


def own_repo_name(agent_id: str) -> str:
    """An agent's `repo` goes by its key, which no name in `repos` can be."""
    return f"agents.{agent_id}.repo"


def is_own_repo(name: str) -> bool:
    return "." in name


def config_key(name: str) -> str:
    return name if is_own_repo(name) else f"repos.{name}"


def _repo_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name) or name.lower() == NO_REPO:
        raise ValueError(f"{name!r} cannot name a repository; use a word such as web, other than {NO_REPO}")
    return name


def _inside(pattern: str) -> str:
    if pattern.startswith(("/", ":")) or ".." in PurePosixPath(pattern).parts:
        raise ValueError(f"{pattern!r} is not inside the repository; write it like package-lock.json")
    return pattern


RepoName = Annotated[Id, AfterValidator(_repo_name)]


class RepoSettings(Section):
    """`repo: URL` is short for `repo: {url: URL}`."""

    url: str
    """An `https://` or SSH URL, or an absolute path. The agent sees it."""
    base: Id | None = None
    """The branch that Tickets start from. By default the repository's default branch."""
    token: SecretStr | None = None
    """The password for an HTTP(S) URL. The agent never sees it. By default a Source's, or the worker's git login."""
    username: str = Field("x-access-token", pattern=r"^[^:\s]+$")
    """The user name that goes with `token`."""
    instructions: InstructionSettings | None = None
    """What an agent that has a checkout of it is told, after the agent's own `instructions`."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        if not re.fullmatch(URL_PATTERN, url):
            raise ValueError("write it like https://github.com/acme/web, git@host:acme/web or /srv/git/web")
        parts = urlsplit(url)
        if parts.password or (parts.username and parts.scheme.startswith("http")):
            raise ValueError("the agent would see the login in this URL; move it to `token` and `username`")
        return url

    @model_validator(mode="after")
    def _token_needs_http(self) -> Self:
        if self.token and not self.url.startswith(("https://", "http://")):
            raise ValueError("`token` works only with an HTTP(S) URL; SSH uses the worker's own keys")
        return self


class TeamRepoSettings(RepoSettings):
    """`NAME: URL` is short for `NAME: {url: URL}`."""

    description: str = Field("", max_length=300)
    """What is in it. The assessor and the agents choose by this."""
    prepare: str | None = None
    """A shell command that runs in each new checkout, such as `npm ci`. Its result is kept for the next Ticket."""
    cache_key: tuple[Annotated[Id, AfterValidator(_inside)], ...] = Field((), max_length=50)
    """The files that the result of `prepare` depends on; `*` matches any text. By default every file."""
    allow_from: tuple[Id, ...] | None = None
    """Narrows who may have work done in it, among those whom the Source admits."""
