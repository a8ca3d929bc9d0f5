"""Runs one program under bubblewrap, with files, processes and a network of its own."""

import asyncio
import marshal
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from pathlib import Path

from executors.confinement.network import Network, Reach
from executors.confinement.programs import Programs
from executors.confinement.view import Private, view
from executors.directory import TicketDirectory

PROBE_SECONDS = 60
FIRST_PROXY_PORT = 61_080  # above the ephemeral ports, and no development server's favourite

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
)
_ENTRY = "/.threadwork-entry.py"


@dataclass(frozen=True)
class Sandbox:
    private: Private
    reach: Reach
    mounts: tuple[Path, ...] = ()
    ports: tuple[int, ...] = ()  # of the host's loopback, which appear on the sandbox's own
    # The configured commands. A Launch's own words may be a model's, and must not choose what is shown.
    programs: tuple[tuple[str, ...], ...] = ()
    lent: tuple[Path, ...] = ()  # of the state directory, for Threadwork's own commands to read
    given: tuple[Path, ...] = ()  # the same, to write


class Confined:
    """One launch. Run `command()` with no environment and with `inner` open, then `connect`."""

    def __init__(
        self,
        sandbox: Sandbox,
        directory: TicketDirectory,
        argv: Sequence[str],
        environment: Mapping[str, str],
    ) -> None:
        self._sandbox, self._directory = sandbox, directory
        self._proxy_port = next(port for port in count(FIRST_PROXY_PORT) if port not in sandbox.ports)
        self._ports = (self._proxy_port, *dict.fromkeys(sandbox.ports))
        self._search_path = os.get_exec_path(environment)
        self.environment = _adapted(environment, self._proxy_port)
        # By socket: a command line is public, and bubblewrap itself, still unconfined, would obey LD_PRELOAD.
        self.request = marshal.dumps((self._ports, list(argv), self.environment))
        self.outer, self.inner = socket.socketpair()

    def command(self) -> list[str]:
        sandbox, directory = self._sandbox, self._directory
        python = os.path.realpath(sys.executable)
        programs = Programs(self._search_path, untrusted=sandbox.private.state_dir)
        found = chain(
            programs.on_path(), *(programs.of_command(c) for c in ([python], *sandbox.programs) if c)
        )
        checkout = directory.checkout()
        borrowed = [*([checkout.mirror / "objects"] if checkout else []), *sandbox.lent]
        written = (directory.work, directory.home, *sandbox.given)
        return [
            shutil.which("bwrap") or "bwrap",
            *_ISOLATION,
            *view(sandbox.private, found, sandbox.mounts),
            *(word for path in borrowed for word in ("--ro-bind-try", str(path), str(path))),
            *(word for path in written for word in ("--bind", str(path), str(path))),
            *("--ro-bind", str(Path(__file__).with_name("entry.py")), _ENTRY),
            *("--remount-ro", "/", "--chdir", str(directory.work)),
            *(python, "-I", "-S", _ENTRY, str(self.inner.fileno())),
        ]

    async def connect(self) -> Network | None:
        """Lets the program start. None: the sandbox could not be made, and its stderr says why."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        self.inner.close()
        self.outer.setblocking(False)
        try:
            await loop.sock_sendall(self.outer, self.request)
            self.outer.shutdown(socket.SHUT_WR)
            loop.add_reader(self.outer, readable.set)
            await readable.wait()
            _, descriptors, _, _ = socket.recv_fds(self.outer, 1, len(self._ports))
        except ConnectionError:
            return None
        finally:
            loop.remove_reader(self.outer)
        if not descriptors:
            return None
        listeners = {
            port: socket.socket(fileno=fd) for port, fd in zip(self._ports, descriptors, strict=True)
        }
        return Network(listeners, self._proxy_port, self._sandbox.reach)

    def close(self) -> None:
        self.inner.close()
        self.outer.close()


def _adapted(environment: Mapping[str, str], proxy_port: int) -> dict[str, str]:
    """An agent's own proxy variables win, so that it can use a proxy among its `hostPorts`."""
    url = f"http://127.0.0.1:{proxy_port}"
    ours = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
    given = {key.lower(): value for key, value in environment.items() if key.lower() in ours}
    proxies = {spelling: value for key, value in (ours | given).items() for spelling in (key, key.upper())}
    return {"NODE_USE_ENV_PROXY": "1", **proxies, **environment, "TMPDIR": "/tmp"}


@cache
def probe() -> str | None:
    """Why agents cannot be confined on this host, with the fix. None: a trial sandbox ran."""
    if sys.platform != "linux":
        return "bubblewrap needs Linux; run the worker in a Linux virtual machine"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed; install it, as with `apt install bubblewrap`"
    with tempfile.TemporaryDirectory() as folder:
        state_dir = Path(folder).resolve()
        directory = TicketDirectory(state_dir, "probe")
        directory.claim()
        sandbox = Sandbox(Private(state_dir, frozenset(), frozenset()), Reach("", frozenset(), ()))
        trial = Confined(sandbox, directory, ["true"], {"PATH": os.environ.get("PATH", os.defpath)})
        with trial.inner, trial.outer:
            trial.outer.sendall(trial.request)
            trial.outer.shutdown(socket.SHUT_WR)
            try:
                subprocess.run(
                    trial.command(),
                    env={},
                    pass_fds=[trial.inner.fileno()],
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=PROBE_SECONDS,
                    check=True,
                )
            except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
                said = (error.stderr or b"").decode(errors="replace").strip().rpartition("\n")[2]
                return (
                    f"bubblewrap cannot make a sandbox here ({said or 'it gave no reason'}); "
                    "allow this user to create user namespaces"
                )
    return None
