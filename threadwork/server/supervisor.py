"""Keeps the parts of `threadwork serve` running.

It stays in memory for good, so it runs as a script and imports only a little of the standard library.
Its one argument is a plan, in JSON. The first part is the one that the others need, so it stops last.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress

READY = signal.SIGUSR1  # from the last part
STABLE_SECONDS = 30  # up for this long, a part's earlier deaths are forgotten
MAX_PAUSE_SECONDS = 30
STOP_SECONDS = 10  # beyond the drain

_SIGNALS = {signal.SIGCHLD, signal.SIGALRM, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, READY}
# Leads one part's process group. Its stdin closes when we die, whatever the cause.
_TETHER = ("/bin/sh", "-c", "read _; kill -s KILL 0")


def log(level: str, message: str) -> None:
    if sys.stdout.isatty():
        line = message
    else:
        now = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
        line = json.dumps({"time": now, "level": level, "role": "supervisor", "message": message})
    with suppress(OSError):  # a log that cannot be written is no reason to stop serving
        os.write(1, os.fsencode(f"{line}\n"))


class Part:
    def __init__(self, name: str, command: list[str], env: dict[str, str], quiet: bool) -> None:
        self.name, self._command, self._env, self._quiet = name, command, env, quiet
        self.pid: int | None = None
        self.due = 0.0
        self._deaths = 0

    def start(self) -> None:
        read, self._leash = os.pipe()
        tied = [(os.POSIX_SPAWN_DUP2, read, 0)]
        self._group = os.posix_spawn(_TETHER[0], _TETHER, {}, file_actions=tied, setpgroup=0)
        os.close(read)
        files = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0), (os.POSIX_SPAWN_DUP2, 1, 2)]
        self.pid = os.posix_spawn(
            self._command[0],
            self._command,
            self._env | dict(os.environ),
            file_actions=[*files, (os.POSIX_SPAWN_DUP2, 0, 1)] if self._quiet else files,
            setpgroup=self._group,
            setsigmask=(),
            setsigdef=_SIGNALS,
        )
        self._began = time.monotonic()

    def send(self, number: int) -> None:
        if self.pid:
            os.kill(self.pid, number)

    def ended(self) -> int | None:
        """Its status, once. Whatever it left behind in its group is killed."""
        pid, status = os.waitpid(self.pid, os.WNOHANG) if self.pid else (0, 0)
        if not pid:
            return None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, signal.SIGKILL)
        os.waitpid(self._group, 0)
        os.close(self._leash)
        self.pid, now = None, time.monotonic()
        self._deaths = 1 if now - self._began > STABLE_SECONDS else self._deaths + 1
        self.due = now + min(2 ** (self._deaths - 1) - 1, MAX_PAUSE_SECONDS)
        return os.waitstatus_to_exitcode(status)


def next_signal(deadline: float | None) -> int:
    signal.setitimer(signal.ITIMER_REAL, 0 if deadline is None else max(deadline - time.monotonic(), 0.001))
    return signal.sigwait(_SIGNALS)


def keep_running(parts: list[Part], ready_line: str) -> int | None:
    """Until a signal to stop, which it returns. None: they never got ready, and a person has to act."""
    was_ready, under_nohup = False, signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    while True:
        for part in parts:
            if (status := part.ended()) is not None:
                how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
                if not was_ready and status >= 0:
                    log("ERROR", f"{part.name} {how} while starting; the cause is above.")
                    return None
                pause = max(part.due - time.monotonic(), 0)
                log("WARNING", f"{part.name} {how}, and starts again in {pause:.0f} s.")
            if part.pid is None and part.due <= time.monotonic():
                part.start()
        number = next_signal(min((part.due for part in parts if part.pid is None), default=None))
        if number == READY:
            log("INFO", ready_line)
            was_ready = True
        elif number in (signal.SIGTERM, signal.SIGINT) or (number == signal.SIGHUP and not under_nohup):
            return number


def stop(part: Part, number: int, seconds: float) -> None:
    part.send(number)
    deadline: float | None = time.monotonic() + seconds
    while part.pid and part.ended() is None:
        if deadline and time.monotonic() >= deadline:
            log("WARNING", f"{part.name} did not stop within {seconds:g} s, and is killed.")
            part.send(signal.SIGKILL)
            deadline = None
        if next_signal(deadline) == signal.SIGINT:  # Ctrl-C ends a drain
            part.send(signal.SIGINT)


def main() -> None:
    plan = json.loads(sys.argv[1])
    os.set_inheritable(plan["lock"], False)
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that is ignored by default
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    parts = [Part(**part) for part in plan["parts"]]
    number = keep_running(parts, plan["ready"])
    for part in reversed(parts):
        drains = number == signal.SIGTERM and part is not parts[0]
        stop(part, signal.SIGTERM if drains else signal.SIGINT, STOP_SECONDS + drains * plan["drainSeconds"])
    log("INFO", "Stopped.")
    sys.exit(0 if number else 1)


if __name__ == "__main__":
    main()
