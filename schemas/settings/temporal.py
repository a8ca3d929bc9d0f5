"""`temporal`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from schemas.settings.base import Seconds, Section

UI_VARIABLE = "THREADWORK_DEV_UI_URL"  # how `threadwork dev` tells its gateway where its Temporal UI is
MIN_KEY_CHARS = 32


def _as_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()  # a key from a file has its line break on some hosts only
    if len(text) < MIN_KEY_CHARS:
        raise ValueError(
            f"a key has at least {MIN_KEY_CHARS} characters; make one with `openssl rand -hex 32`"
        )
    return SecretStr(text)


Key = Annotated[SecretStr, AfterValidator(_as_key)]


class TlsSettings(Section):
    ca_file: Path | None = None
    """The authority that signed the server's certificate, if it is not a public one."""
    cert_file: Path | None = None
    """The client's certificate, for mutual TLS."""
    key_file: Path | None = None
    """Its private key."""
    server_name: str | None = None
    """The name to expect in the server's certificate."""

    @model_validator(mode="after")
    def _has_both(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("`certFile` and `keyFile` go together; set both, or neither")
        return self


class TemporalSettings(Section):
    address: str = Field("127.0.0.1:7233", pattern=r"^\S+:\d{1,5}$")
    """The server, as host:port. `threadwork dev` starts its own on this port."""
    namespace: str = "default"
    """The namespace. One holds one deployment."""
    ui_url: str | None = Field(None, pattern=r"^https?://\S+$")
    """The Temporal UI, for the panel's links to histories. `threadwork dev` needs none."""
    task_queue: str = "threadwork"
    """The queue that workers poll."""
    api_key: SecretStr | None = None
    """An API key; it turns TLS on."""
    tls: TlsSettings | bool = False
    """True, or a section with certificate files."""
    encryption_key: Key | None = None
    """Encrypts all that Temporal is given. Make one with `openssl rand -hex 32`."""
    decryption_keys: tuple[Key, ...] = ()
    """Keys that are only read with: earlier ones, and the next."""
    heartbeat_seconds: Seconds = 6
    """After this long with no heartbeat, an Assignment or a delivery counts as cut off."""
    host_patience_seconds: Seconds = 600
    """How long a Ticket waits for the host that has its directory, before it says that the host is gone."""
    drain_seconds: float = Field(30, ge=0, le=86_400 * 7)
    """On SIGTERM a worker takes no new work, and gives its running Assignments this long to finish."""
    history_events: int = Field(800, ge=20, le=10_000)
    """A workflow continues as new once its history is this long."""
