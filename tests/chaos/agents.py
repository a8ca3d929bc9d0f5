"""The agents of one run, as the process table shows them: whatever works in a Ticket's directory."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
from temporalio.client import WorkflowQueryFailedError
from temporalio.service import RPCError

from tests.chaos.agent import COMMAND

IDLE_SECONDS = 2
QUERY_TIMEOUT = timedelta(seconds=5)


class Agents:
    def __init__(self, stack):
        self._stack = stack
        self._tickets = stack.state_dir.resolve() / "tickets"
        self._gates = stack.directory / "gates"
        self._gates.mkdir()

    def section(self):
        command = [*COMMAND, str(self._gates)]
        own = {"idleSeconds": IDLE_SECONDS, "maxRunning": 50, "permissions": "ask", "label": "Coder"}
        return {"main": {"executor": "acp", "command": command} | own}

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

    async def waiting_for(self, agent):
        """The words that wait for this agent's next turn, by its Ticket's `state` query. None: no answer."""
        with suppress(psutil.Error, RPCError, WorkflowQueryFailedError):
            ticket = Path(agent.cwd()).relative_to(self._tickets).parts[0]
            workflow = self._stack.client.get_workflow_handle(f"ticket/{ticket}")
            state = await workflow.query("state", rpc_timeout=QUERY_TIMEOUT)
            return " ".join(
                it["trigger"]["text"] for it in state["ticket"]["inputs"] if it.get("trigger")
            ).split()
        return None

    def kill(self, token):
        """kill -9 that agent, and not its daemon. False if there is none."""
        with suppress(psutil.NoSuchProcess):
            if agent := self.working_on(token):
                agent.kill()
                return True
        return False
