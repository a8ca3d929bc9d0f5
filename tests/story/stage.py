"""The real Claude Code adapter, or `builtin`, on a loopback model whose every step is set beforehand."""

import asyncio
import os
import threading
from collections import deque
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from executors.acp.process import START_TIMEOUT_SECONDS
from executors.confinement.sandbox import probe
from tests.agents.real import ClaudeCode
from tests.harness.waiting import eventually
from tests.loopback.anthropic import LoopbackAnthropic
from tests.loopback.dead_end import DeadEndProxy
from tests.loopback.model import Call
from threadwork.setup.presets import PRESETS


@dataclass
class Slow:
    """A step over which the model thinks until it is let go."""

    step: object


class Model:
    def __init__(self):
        self._steps, self._thinking = deque(), []
        self.requests = []

    def will(self, *steps):
        self._steps += [it for step in steps for it in (step if isinstance(step, tuple) else [step])]

    def __call__(self, request):
        if not any(name.endswith("report") for name in request.tools):
            return "A title"
        self.requests.append(request)
        step = self._steps.popleft()
        if isinstance(step, Slow):
            self._thinking.append(done := threading.Event())
            done.wait()
            return step.step
        return step

    async def is_thinking(self):
        await eventually(lambda: self._thinking, "the model's slow step", seconds=START_TIMEOUT_SECONDS)

    def let_go(self, count=None):
        for done in self._thinking[:count]:
            self._thinking.remove(done)
            done.set()

    @property
    def conversation(self):
        """As its latest request has it."""
        return "\n\n".join(text for role, text in self.requests[-1].turns if role != "system")


class Builtin:
    def __init__(self, server, servers, folder):
        self.model, self.env = server.script, {}
        own = {"model": f"anthropic:{server.NAME}", "baseUrl": server.base_url, "apiKey": server.API_KEY}
        self.settings = {"executor": "builtin", **own}

    def shell(self, command, saying=""):
        return Call("shell", {"command": command}, saying)

    def edit(self, path, old, new):
        return Call("read", {"path": path}), Call("edit", {"path": path, "old": old, "new": new})

    def plan(self, *items, done):
        return Call(
            "plan", {"steps": [{"text": text, "state": state} for text, state in states(items, done)]}
        )

    def tool(self, name, /, **arguments):
        return Call(name, arguments)


class Claude:
    def __init__(self, server, servers, folder):
        self._real = real = ClaudeCode()
        self.model, self.edit = server.script, real.edit
        self.env = {"PATH": os.pathsep.join([*map(str, real.folders()), os.environ["PATH"]])}
        proxy = servers.enter_context(DeadEndProxy(folder / "proxy", {}))
        variables = real.variables(server) | {"http_proxy": proxy.url, "https_proxy": proxy.url}
        variables |= {"ANTHROPIC_BASE_URL": server.base_url}
        variables |= {name: it.value for name, it in PRESETS["claude"].variables.items()}
        env = {name: {"value": value, "secret": False} for name, value in variables.items()}
        self.settings = {
            "executor": "acp",
            "command": list(PRESETS["claude"].command),
            "env": env | {"ANTHROPIC_API_KEY": server.API_KEY},
            "hostPorts": [urlsplit(server.base_url).port, proxy.port],
        }

    def shell(self, command, saying=""):
        return replace(self._real.shell(command, saying or "Run it"), narration=saying)

    def plan(self, *items, done):
        """It keeps the list, so it is told only what has changed."""
        made = [Call("TaskCreate", {"subject": text, "description": text}) for text in items if not done]
        changes = {done: "completed", done + 1: "in_progress"}
        updates = [
            Call("TaskUpdate", {"taskId": str(n), "status": it})
            for n, it in changes.items()
            if 0 < n <= len(items)
        ]
        return (*made, *updates)

    def tool(self, name, /, **arguments):
        return Call(f"mcp__threadwork__{name}", arguments)


KINDS = {"claude": Claude, "builtin": Builtin}


def states(items, done):
    return zip(items, ["completed"] * done + ["in_progress"] + ["pending"] * len(items), strict=False)


@asynccontextmanager
async def staged(kind, folder):
    """Its `settings` are an agent's, and its `env` is for the stack's processes."""
    with ExitStack() as servers:
        server = servers.enter_context(LoopbackAnthropic(Model()))
        servers.callback(server.script.let_go)
        agent = await asyncio.to_thread(KINDS[kind], server, servers, folder)
        agent.settings["sandbox"] = "off" if probe() else "on"
        yield agent
