"""How each kind of fault is done. One returns only when it has struck and is over; they may overlap."""

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from itertools import combinations
from random import Random

from tests.harness.waiting import eventually

FOR_EVER = float("inf")  # the run has the patience, and ends a fault that cannot strike
AIM_SECONDS = 5
DUPLICATES = 12


async def _until(condition):
    await eventually(condition, seconds=FOR_EVER)


class Faults:
    def __init__(self, run):
        self._run = run
        self._turns = defaultdict(asyncio.Lock)

    async def strike(self, fault):
        how = {
            "kill gateway": self._kill_gateway,
            "kill worker": self._kill_worker,
            "kill agent": self._kill_agent,
            "kill Temporal": self._kill_temporal,
            "freeze worker": self._freeze_worker,
            "5xx": self._refuse,
            "429": self._refuse,
            "dropped response": self._refuse,
            "reconnect, no resume": self._reconnect,
            "duplicate events": self._duplicate,
            "reordered events": self._reorder,
            "locked store": self._take_store,
            "absent store": self._take_store,
        }[fault.kind]
        await how(fault, Random(fault.seed), fault.bait and self._run.services[fault.bait.service])

    async def _kill_gateway(self, fault, random, service):
        async with self._run.gateway.at_hand():
            self._run.note(fault)
            self._run.gateway.kill(fault.seconds)

    async def _mid_post(self, fault, random, service):
        """Returns, if it can soon, at a post's worst moment: the service has taken it and not yet said so, or
        has just asked for it again in a while. Release the result.
        """
        route = "POST", service.posting
        trap = service.hold(*route, accept=True) if random.random() < 0.5 else service.rate_limit(*route, 2)
        self._run.begin(fault.bait)
        with suppress(TimeoutError):
            async with asyncio.timeout(AIM_SECONDS):
                await _until(lambda: trap.hits)
        return trap

    async def _kill_worker(self, fault, random, service):
        workers = self._run.workers if random.random() < 0.3 else [random.choice(self._run.workers)]
        async with AsyncExitStack() as having:
            for worker in workers:
                await having.enter_async_context(worker.at_hand())
            trap = await self._mid_post(fault, random, service)
            self._run.note(fault, *(worker.name for worker in workers))
            for worker in workers:
                worker.kill(fault.seconds)
            trap.release()

    async def _freeze_worker(self, fault, random, service):
        worker = random.choice(self._run.workers)
        async with worker.at_hand():
            trap = await self._mid_post(fault, random, service)
            self._run.note(fault, worker.name)
            trap.release()  # a held response goes out only after the signal, at the next await
            await worker.freeze(fault.seconds)

    async def _kill_agent(self, fault, random, service):
        talk = self._run.begin(fault.bait)
        await _until(lambda: self._run.agents.kill(fault.bait.messages[0].token))
        self._run.note(fault)
        talk.transcript.agents_killed += 1
        talk.let_go()

    async def _kill_temporal(self, fault, random, service):
        async with self._turns["Temporal"]:
            self._run.note(fault)
            self._run.stack.temporal.kill()
            await asyncio.sleep(fault.seconds)
            await self._run.stack.temporal.start()

    async def _refuse(self, fault, random, service):
        """Every request, or every post, fails for a while from the first. Some take effect all the same."""
        routes = [("*", "**")] if random.random() < 0.5 else [("POST", path) for path in service.writing]
        status, accept = random.choice((500, 502, 503)), random.random() < 0.6
        add = {
            "5xx": lambda *route: service.fail(*route, status, times=None, accept=accept),
            "429": lambda *route: service.rate_limit(*route, round(fault.seconds), times=None),
            "dropped response": lambda *route: service.drop(*route, times=None, accept=accept),
        }[fault.kind]
        async with self._turns[service, "requests"]:
            added = [add(*route) for route in routes]
            self._run.begin(fault.bait)
            await _until(lambda: any(it.hits for it in added))
            self._run.note(fault, routes[0][0], f"accept={accept}")
            await asyncio.sleep(fault.seconds)
            for it in added:
                it.release()

    async def _reconnect(self, fault, random, service):
        await _until(lambda: service.is_connected)
        self._run.note(fault)
        service.cut_connection()
        self._run.begin(fault.bait)

    async def _duplicate(self, fault, random, service):
        """The latest messages again, and some from long ago. The bait's first two have been answered."""
        talk = self._run.begin(fault.bait)
        await _until(lambda: len(talk.transcript.asks) > 2 and service.is_connected)
        self._run.note(fault)
        written = [it for other in self._run.talks if other.service is service for it in other.as_pushed]
        written.sort(key=service.position)
        for message in [*talk.as_pushed, *written[-DUPLICATES:], *random.choices(written, k=DUPLICATES)]:
            service.emit_message(message)

    async def _reorder(self, fault, random, service):
        """Events are held back, and then pushed last first."""
        async with self._turns[service, "events"]:
            await _until(lambda: service.is_connected)
            service.held = []
            self._run.begin(fault.bait)
            await asyncio.sleep(fault.seconds)
            held, service.held = service.held, None
            self._run.note(fault, f"{len(held)} events")
            for talk in self._run.talks:
                own = {service.id_of(it) for it in held if it in talk.written}
                talk.transcript.swapped |= set(map(frozenset, combinations(own, 2)))
            for message in reversed(held):
                service.emit_message(message)

    async def _take_store(self, fault, random, service):
        store = self._run.store
        async with self._turns["store"], store.locked() if fault.kind == "locked store" else store.absent():
            self._run.note(fault)
            await asyncio.sleep(fault.seconds)
