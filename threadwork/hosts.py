"""A host is a state directory: the workers that share one share its Tickets' directories and processes."""

import fcntl
import secrets
import socket
from pathlib import Path

HOST_FILE = "host"


def host_of(state_dir: Path) -> str:
    """The name is kept with the directories, so it survives a new machine name and follows a restore."""
    state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (state_dir / HOST_FILE).open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if not (name := file.read().strip()):
            name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
            print(name, file=file)
        return name


def known_host(state_dir: Path) -> str | None:
    """None where no worker has run."""
    try:
        return (state_dir / HOST_FILE).read_text(encoding="utf-8").strip()
    except OSError:
        return None
