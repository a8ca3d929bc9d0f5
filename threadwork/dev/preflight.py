"""What `threadwork dev` and `serve` check before they start anything."""

import errno
import fcntl
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from schemas.settings.root import Settings
from threadwork.errors import UserError

UI_PORT_OFFSET = 1000  # as the Temporal CLI has it
LOCK_FILE = "dev.lock"

_LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "[::1]": "::1"}


@dataclass(frozen=True)
class Listener:
    host: str
    port: int
    moved_by: str

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"


def free_listeners(settings: Settings, ui_port: int | None) -> tuple[Listener, Listener, Listener]:
    """Temporal's, its UI's and the gateway's."""
    name, _, port = settings.temporal.address.rpartition(":")
    if name not in _LOOPBACK or settings.temporal.tls or settings.temporal.api_key:
        raise UserError(
            "This command starts its own Temporal, on loopback and without TLS, but the `temporal` "
            "section describes another. Remove it, or run `threadwork worker` and `threadwork gateway`."
        )
    listeners = (
        Listener(_LOOPBACK[name], int(port), "temporal.address"),
        Listener(_LOOPBACK[name], ui_port or int(port) + UI_PORT_OFFSET, "--ui-port"),
        Listener(settings.http.host, settings.http.port, "http.port"),
    )
    with ExitStack() as held:  # together, to catch one port given twice
        for listener in listeners:
            held.enter_context(_bind(listener))
    return listeners


def _bind(listener: Listener) -> socket.socket:
    host, port, moved_by = listener.host, listener.port, listener.moved_by
    if not 0 < port < 65_536:
        raise UserError(f"{port} is not a port; choose another with {moved_by}.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = f"Port {port} is in use; stop what is on it, or"
        else:
            cause = f"Cannot listen on {host}:{port} ({error.strerror}); correct the host, or"
        raise UserError(f"{cause} choose another port with {moved_by}.") from None


@contextmanager
def sole_use_of(state_dir: Path) -> Iterator[int]:
    """Two Temporal servers on one database would each take the other's work. It gives the lock's descriptor."""
    try:
        state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = (state_dir / LOCK_FILE).open("w")
    except OSError as error:
        raise UserError(
            f"Cannot use {state_dir} ({error.strerror}); point THREADWORK_STATE_DIR elsewhere."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another `threadwork dev` is using {state_dir}, or a `threadwork serve`; stop it, "
                "or point THREADWORK_STATE_DIR elsewhere."
            ) from None
        yield lock.fileno()
