"""One run: real processes and the loopback services, the plan's traffic and faults, and then the Evidence."""

import asyncio
import json
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tests.chaos import checker, services, stores
from tests.chaos.agents import Agents
from tests.chaos.evidence import Evidence
from tests.chaos.faults import Faults
from tests.chaos.roles import Supervised
from tests.chaos.traffic import Talk
from tests.harness.processes import THREADWORK
from tests.harness.stack import Stack
from tests.harness.temporal import TemporalServer
from tests.harness.waiting import eventually

ROOT = str(Path(__file__).parents[2])
PRODUCT = (THREADWORK,)
FORGETFUL = (sys.executable, "-m", "tests.chaos.forgetful")
DEAF = (sys.executable, "-m", "tests.chaos.deaf")
PATIENCE_SECONDS = 120  # with nothing new to see, after which whatever is missing counts as lost
QUIET_SECONDS = 3
LOOK_SECONDS = 0.1


@dataclass
class Outcome:
    evidence: Evidence
    struck: Counter
    seconds: float
    calls: dict[str, list]  # by service


async def run_plan(plan, directory, *, store="sqlite", program=PRODUCT):
    """Logs, and what happened when, stay in `directory`."""
    async with AsyncExitStack() as closing:
        temporal = TemporalServer(directory)
        closing.callback(temporal.kill)
        stack = Stack(directory, temporal, processes=True, env={"PYTHONPATH": ROOT})
        database = stores.KINDS[store](stack)
        closing.callback(database.close)
        closing.push_async_callback(stack.close)
        loopbacks = {}
        for name in dict.fromkeys(it.service for it in plan.every_conversation):
            loopbacks[name] = await closing.enter_async_context(services.KINDS[name]())
            loopbacks[name].cast([it for it in plan.every_conversation if it.service == name])
        agents = Agents(stack)
        channels = {name: it.section() for name, it in loopbacks.items()}
        await stack.open(
            {"agents": agents.section(), "channels": channels, "store": await database.section()}
        )
        stack.store.engine.dispose()  # locks on a file belong to the whole process
        return await Run(stack, loopbacks, agents, database, program).perform(plan)


class Run:
    def __init__(self, stack, loopbacks, agents, store, program):
        self.stack, self.services, self.agents, self.store = stack, loopbacks, agents, store
        self.gateway = Supervised("gateway", [*program, "gateway"], stack)
        # Two, so that one takes over from the other, which may then wake.
        self.workers = [Supervised(f"worker{number}", [*program, "worker"], stack) for number in (1, 2)]
        self.talks, self._struck = [], Counter()
        self._roles, self._tasks, self._group = [self.gateway, *self.workers], [], None

    def begin(self, conversation):
        talk = Talk(conversation, self.services[conversation.service], self.agents)
        self.talks.append(talk)
        self._spawn(talk.run())
        return talk

    def note(self, fault, *details):
        self._struck[fault.kind] += 1
        aim = [fault.bait.name] if fault.bait else []
        with (self.stack.directory / "faults.log").open("a") as log:
            now = f"{datetime.now().astimezone():%H:%M:%S.%f}"[:-3]
            print(now, fault.kind, f"{fault.seconds:.1f} s", *aim, *details, file=log)

    def _spawn(self, work):
        self._tasks.append(self._group.create_task(work))
        return self._tasks[-1]

    async def perform(self, plan):
        async with asyncio.TaskGroup() as self._group:
            for role in self._roles:
                self._spawn(role.run())
            await eventually(self._is_up, "the deployment to be up", seconds=PATIENCE_SECONDS)
            began, faults = time.monotonic(), Faults(self)
            self._spawn(self._keep_looking())
            planned = [self._spawn(self._begin_later(it)) for it in plan.conversations]
            planned += [self._spawn(self._strike_later(faults, it)) for it in plan.faults]
            await asyncio.sleep(max(it.at for it in (*plan.conversations, *plan.faults)))
            evidence = await self._settle(planned)
            for task in self._tasks:
                task.cancel()
        calls = {name: service.requests for name, service in self.services.items()}
        return Outcome(evidence, self._struck, time.monotonic() - began, calls)

    async def _is_up(self):
        """A Source's first start begins at now, so nobody may write before it."""
        if not all(role.is_ready for role in self._roles):
            return False
        return (await self.stack.http.get(self.stack.http.base_url.join("/readyz"))).is_success

    async def _begin_later(self, conversation):
        await asyncio.sleep(conversation.at)
        self.begin(conversation)

    async def _strike_later(self, faults, fault):
        await asyncio.sleep(fault.at)
        await faults.strike(fault)

    async def _keep_looking(self):
        while True:
            for talk in self.talks:
                if not talk.is_over:
                    talk.look()
            await asyncio.sleep(LOOK_SECONDS)

    async def _settle(self, planned):
        """Wait until all is answered and tidied up and nothing more is said, or nothing happens any more."""
        seen, changed_at = None, 0
        while True:
            for talk in self.talks:
                talk.look()
            now = [self._struck.total(), *(len(it.written) + len(it.transcript.posts) for it in self.talks)]
            if now != seen:
                seen, changed_at = now, time.monotonic()
            quiet = time.monotonic() - changed_at
            if quiet > PATIENCE_SECONDS:
                return await self._evidence()
            over = all(task.done() for task in planned) and all(talk.is_over for talk in self.talks)
            if over and quiet > QUIET_SECONDS and await self._is_up():
                evidence = await self._evidence()
                if not any(checker.left_over(evidence)):
                    return evidence
            await asyncio.sleep(0.5)

    async def _evidence(self):
        listings = await asyncio.gather(self._list("tickets", "--limit", "100000"), self._list("bindings"))
        strays = []
        for service in self.services.values():
            talks = [talk for talk in self.talks if talk.service is service]
            for talk in talks:
                talk.look()
            placed = {post for talk in talks for post in talk.transcript.posts}
            strays += [post for post in service.said() if post not in placed]
        crashes = [role.name for role in self._roles for _ in range(role.crashes)]
        transcripts = [talk.transcript for talk in self.talks]
        return Evidence(transcripts, strays, *listings, self.agents.tickets(), crashes)

    async def _list(self, *command):
        result = await self.stack.cli(*command, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)
