"""`http`, the gateway's port, and `channels.http`, the Source on it."""

import re

from pydantic import Field, SecretStr, field_validator

from schemas.settings.accounts import AccountSettings
from schemas.settings.base import Id, Section

OPERATOR = "operator"  # whoever holds the token


class HttpSettings(Section):
    host: str = "127.0.0.1"
    """The address on which the gateway serves HTTP."""
    port: int = Field(8790, ge=1, le=65535)
    """Its port."""
    token: SecretStr | None = None
    """The bearer token. By default one is made and kept in the state directory."""
    panel_hosts: tuple[str, ...] = ()
    """Host names under which the panel answers, such as a proxy's. `localhost` and addresses always do."""
    public_url: str | None = None
    """Where people reach the panel. With it, each status in chat links to a read-only page of its Ticket."""
    link_hours: float = Field(24, gt=0, le=24 * 90)
    """How long such a link works."""

    @field_validator("public_url")
    @classmethod
    def _only_a_host(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?/?", url):
            raise ValueError("write it like https://threadwork.example.com, with no path")
        return url and url.rstrip("/")


class HttpSourceSettings(AccountSettings):
    allow_from: tuple[Id, ...] = (OPERATOR,)
    """The token's holder is called `operator`."""
