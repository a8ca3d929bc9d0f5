"""The name under which a gateway holds leases. It lets a successor on this machine see that it died."""

import secrets
import socket
from pathlib import Path

import psutil

_PID_NAMESPACE = Path("/proc/self/ns/pid")
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def _machine() -> str:
    # Containers and cloned machines can share a host name without seeing each other's processes.
    if _PID_NAMESPACE.exists():
        return f"{socket.gethostname()}/{_BOOT_ID.read_text().strip()}/{_PID_NAMESPACE.stat().st_ino}"
    return socket.gethostname()


def holder_name(pid: int) -> str:
    return f"{_machine()}/{pid}/{secrets.token_hex(4)}"


def is_dead(holder: str) -> bool:
    """False when in doubt, and then the lease runs out by itself."""
    machine, pid, _ = holder.rsplit("/", 2)
    try:
        return machine == _machine() and psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
