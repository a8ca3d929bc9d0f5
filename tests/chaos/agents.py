"""The agents of one run, as the process table shows them: whatever works in a Ticket's directory."""

from contextlib import suppress
from pathlib import Path

import psutil

from tests.chaos.agent import COMMAND

IDLE_SECONDS = 2


class Agents:
    def __init__(self, stack):
        self._tickets = stack.state_dir.resolve() / "tickets"
        self._gates = stack.directory / "gates"
        self._gates.mkdir()

    def section(self):
        command = [*COMMAND, str(self._gates)]
        return {
            "main": {"executor": "acp", "command": command, "idleSeconds": IDLE_SECONDS, "maxRunning": 50}
        }

    def let_go(self, token):
        (self._gates / token).touch()

    def _processes(self):
        for process in psutil.process_iter(["cwd"]):
            if (cwd := process.info["cwd"]) and Path(cwd).is_relative_to(self._tickets):
                yield Path(cwd).relative_to(self._tickets).parts[0], process

    def tickets(self):
        """One for each process."""
        return [ticket for ticket, _ in self._processes()]

    def working_on(self, token):
        """The agent that has this token's daemon for a child."""
        for _, process in self._processes():
            with suppress(psutil.Error):
                agent = process.parent() if process.cmdline()[:1] == [token] else None
                if agent and str(self._gates) in agent.cmdline():
                    return agent
        return None

    def kill(self, token):
        """kill -9 that agent, and not its daemon. False if there is none."""
        with suppress(psutil.NoSuchProcess):
            if agent := self.working_on(token):
                agent.kill()
                return True
        return False
