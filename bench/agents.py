"""What Threadwork adds to a real agent's start, and to a follow-up, on a real repository."""

import asyncio
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

from bench.deployment import until
from bench.discord_team import discord_team
from bench.repositories import PROJECTS, remote_of
from tests.agents import real
from tests.agents.scene import plain
from tests.harness.processes import clean_environment

SAMPLES = 15
SETTLE_SECONDS = 1.5  # for the turn's checkpoint, and Discord's limits


class Model:
    """Notes when each request first reaches it, and answers it at once."""

    def __init__(self):
        self._heard, self._numbers = {}, count()

    def __call__(self, request):
        for mark in self._heard:
            if self._heard[mark] is None and request.tools and mark in str(request.body):
                self._heard[mark] = time.monotonic()
                return f"Answered {mark}"
        return "A title"

    def new_request(self):
        self._heard = self._heard | {(mark := f"request-{next(self._numbers)}-end"): None}
        return mark

    async def heard(self, mark):
        await until(lambda: self._heard[mark])
        return self._heard[mark]


class ByHand:
    """The same program, unconfined, in a ready checkout, with a home that it has used before."""

    def __init__(self, command, checkout, environment, model):
        self._command, self._checkout, self._environment = command, checkout, environment
        self._model, self._ids = model, count()

    async def sample(self):
        began = time.monotonic()
        async with self._started() as self._process:
            await self._call("initialize", protocolVersion=1, clientCapabilities={})
            session = await self._call("session/new", cwd=str(self._checkout), mcpServers=[])
            first = await self._prompt(session) - began
            await asyncio.sleep(SETTLE_SECONDS)
            began = time.monotonic()
            return first, await self._prompt(session) - began

    @asynccontextmanager
    async def _started(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        place = {"cwd": self._checkout, "env": self._environment, "start_new_session": True}
        process = await asyncio.create_subprocess_exec(*self._command, limit=2**24, **pipes, **place)
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            await process.wait()

    async def _prompt(self, session):
        mark = self._model.new_request()
        await self._call(
            "session/prompt", sessionId=session["sessionId"], prompt=[{"type": "text", "text": mark}]
        )
        return await self._model.heard(mark)

    async def _call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        while True:
            message = json.loads(await self._process.stdout.readline())
            if "method" not in message and message["id"] == request["id"]:
                return message["result"]


async def through_threadwork(discord, model):
    async def seconds_to_model(send):
        mark, sent = model.new_request(), time.monotonic()
        message = send(mark)
        seconds = await model.heard(mark) - sent
        await discord.wait_for_post(containing=f"Answered {mark}")
        await asyncio.sleep(SETTLE_SECONDS)
        return seconds, message

    first, request = await seconds_to_model(
        lambda text: discord.mention(discord.alice, discord.general, text)
    )
    thread = await discord.thread_of(request)
    later, _ = await seconds_to_model(lambda text: discord.post(discord.alice, thread, text))
    discord.post(discord.alice, thread, "/stop")  # or its kept process would weigh on the next sample
    await discord.wait_for_post(thread, "Stopped")
    return first, later


async def measure(agent, remote, folder):
    """The medians by hand and through Threadwork, which take turns. Each pair is a request and a follow-up."""
    path = os.pathsep.join([*map(str, await asyncio.to_thread(agent.folders)), os.environ["PATH"]])
    home, checkout, model = folder / "home", folder / "checkout", Model()
    home.mkdir(parents=True)
    remote.git("clone", "-q", remote.path, checkout)
    with agent.loopback(model) as server:
        exported, quiet = {"PATH": path, **agent.exported(server)}, agent.variables(server)
        changes = {
            "agents": {"main": {"env": plain(quiet), "egress": []}},
            "repos": {"web": str(remote.path)},
        }
        async with discord_team(("--agent", agent.preset), exported, lambda _: changes) as (discord, stack):
            command = stack.config["agents"]["main"]["command"]
            by_hand = ByHand(command, checkout, clean_environment(home, **exported, **quiet), model)
            taken = [
                (*await by_hand.sample(), *await through_threadwork(discord, model))
                for _ in range(1 + SAMPLES)
            ]
    return map(statistics.median, zip(*taken[1:], strict=True))


async def report(_options):
    print(f"\nFrom a message to the agent's first model call, on Fastify's repository, p50 of {SAMPLES}.\n")
    print("| Agent | Started by hand | A mention | Ratio | A bare ACP prompt | A follow-up | Added |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="threadwork-bench-") as folder:
        remote = await asyncio.to_thread(remote_of, PROJECTS["fastify"], Path(folder, "fastify"))
        for agent in real.ClaudeCode(), real.Opencode():
            start, prompt, mention, follow_up = await measure(agent, remote, Path(folder, agent.preset))
            requests = f"{start:.2f} s | {mention:.2f} s | {mention / start:.2f}"
            follow_ups = " | ".join(f"{it * 1000:.0f} ms" for it in (prompt, follow_up, follow_up - prompt))
            print(f"| {agent.preset} | {requests} | {follow_ups} |", flush=True)
