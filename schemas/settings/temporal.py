"""`temporal`."""

from pathlib import Path

from pydantic import Field, SecretStr

from schemas.settings.base import Seconds, Section

UI_VARIABLE = "THREADWORK_DEV_UI_URL"  # how `threadwork dev` tells its gateway where its Temporal UI is


class TlsSettings(Section):
    ca_file: Path | None = None
    """The authority that signed the server's certificate, if it is not a public one."""
    cert_file: Path | None = None
    """The client's certificate, for mutual TLS."""
    key_file: Path | None = None
    """Its private key."""
    server_name: str | None = None
    """The name to expect in the server's certificate."""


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
    heartbeat_seconds: Seconds = 6
    """After this long with no heartbeat, an Assignment or a delivery counts as cut off."""
    host_patience_seconds: Seconds = 600
    """How long a Ticket waits for the host that has its directory, before it says that the host is gone."""
    drain_seconds: float = Field(30, ge=0, le=86_400 * 7)
    """On SIGTERM a worker takes no new work, and gives its running Assignments this long to finish."""
    history_events: int = Field(800, ge=20, le=10_000)
    """A workflow continues as new once its history is this long."""
