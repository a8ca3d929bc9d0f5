"""One account of any kind, with a real store and the real delivery activity, and no Temporal server."""

import asyncio
from contextlib import suppress

from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from activities.delivery import DeliveryActivities
from activities.hooks import HookActivities
from gateway.edges import Connectors
from schemas.base import utcnow
from schemas.calls import Deliver
from schemas.deployment import Deployment
from schemas.mandate import Actor, Mandate
from schemas.masking import Masker
from schemas.ports import InboxUnavailable, SourceFailure
from schemas.settings.root import Settings
from schemas.write import Write
from store import ledger, triggers
from tests.harness.waiting import eventually
from threadwork.storage import open_store

MAX_ATTEMPTS = 10


class Rig:
    """It is the Source's Inbox and Health, and runs it again after a failure, as the gateway does."""

    restarts_after = Exception

    def __init__(self, kind, config, directory, caller=None):
        self.kind, self.source, self.config, self.directory = kind, f"{kind}:default", config, directory
        self.batches, self.states = [], []
        self.available, self.refusals, self.attempts = True, 0, 0
        self.task = self.edges = self.connector = None
        self._caller = caller
        self.store = open_store(Deployment(Settings(), directory, Masker(())))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.stop()
        self.store.close()

    async def submit(self, batch):
        if not self.available:
            self.refusals += 1
            raise InboxUnavailable("Temporal did not answer")
        for trigger in batch:
            self.store.write_now(triggers.claim, trigger, "rig")
        self.batches.append(list(batch))

    def up(self):
        self.states.append("up")

    def down(self, reason):
        self.states.append(reason)

    def connect(self, agents=None, **keys):
        settings = Settings(channels={self.kind: self.config | keys}, **{"agents": agents} if agents else {})
        self.deployment = Deployment(settings, self.directory, Masker(settings.secrets))
        self.edges = Connectors.of(self.deployment, self.store)
        self.connector = self.edges.by_source[self.source]
        return self.connector

    async def _host(self, source):
        while True:
            try:
                await source.run(self, self)
            except SourceFailure:
                raise
            except self.restarts_after as error:
                self.down(repr(error))
            if asyncio.current_task().cancelling():
                return
            await asyncio.sleep(0.05)

    async def start(self, *, until=None, **keys):
        await self.stop()
        self.states.clear()
        self.task = asyncio.create_task(self._host(self.connect(**keys).source() or self._caller))
        await self.until(until or (lambda: "up" in self.states))

    async def stop(self):
        task, self.task = self.task, None
        if task and task.cancel():
            with suppress(asyncio.CancelledError):
                await task
        if self.edges:
            await self.edges.close()
        await self.store.write(lambda _: None)  # a position that is being saved outlives its Source

    async def until(self, condition):
        try:
            return await eventually(lambda: self.task.result() if self.task.done() else condition())
        except AssertionError as error:
            error.add_note(f"Its states were {list(dict.fromkeys(self.states))}; it read {self.texts}")
            raise

    @property
    def triggers(self):
        return [trigger for batch in self.batches for trigger in batch]

    @property
    def texts(self):
        return [trigger.text for trigger in self.triggers]

    async def trigger(self, containing):
        return (await self.until(lambda: [it for it in self.triggers if containing in it.text]))[0]

    async def may_follow(self, thread, sender, *places, source=None):
        """For an agent that this person asked in these places."""
        mandate = Mandate(
            policy_version="v",
            scope="work",
            strength="explicit",
            sender=Actor(id=sender, name=sender),
            source=source or self.source,
            via="test",
            trigger_id="request",
            addressed=True,
            places=places,
            granted_at=utcnow(),
        )
        return await self.edges.may_follow(thread, mandate)

    async def attempt(self, write):
        """One attempt of the activity. False: Temporal is to try again."""
        self.attempts += 1
        hooks = HookActivities(self.edges, self.deployment.mask, 20)
        activities = DeliveryActivities(self.deployment, self.store, self.edges, hooks)
        try:
            await ActivityEnvironment().run(activities.deliver, Deliver(write=write))
        except ApplicationError as error:
            self.asked_delay = error.next_retry_delay
            return False
        return True

    async def deliver(self, address, text="", **fields):
        """Try until the activity completes, and return the write's row in the ledger."""
        write = Write(
            **{"id": f"write-{self.attempts}", "kind": "reply"} | fields, address=address, text=text
        )
        for _ in range(MAX_ATTEMPTS):
            if await self.attempt(write):
                return self.store.read_now(ledger.get, write.id)
        raise AssertionError(f"It keeps failing: {self.store.read_now(ledger.get, write.id).error}")
