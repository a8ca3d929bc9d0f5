"""`http`, the gateway's port, and `channels.http`, the Source on it."""

from pydantic import Field, SecretStr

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


class HttpSourceSettings(AccountSettings):
    allow_from: tuple[Id, ...] = (OPERATOR,)
    """The token's holder is called `operator`."""
