"""`agents.<id>.repo`."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from schemas.settings.base import Id, Section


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

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        if not re.fullmatch(r"(https?|ssh|git|file)://\S+|\w[\w.@-]*:(?!:|//)\S+|/.+", url):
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
