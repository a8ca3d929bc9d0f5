"""One GitHub account alone: a real store and the loopback GitHub, with an Inbox that only records."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from activities.admission import terms_of
from gateway.connector import Account
from gateway.github.connector import GitHubConnector
from gateway.github.refs import Ref
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.mandate import Actor, Mandate
from schemas.masking import Masker
from schemas.ports import InboxUnavailable
from schemas.settings.root import Settings
from schemas.thread import Subscription, ThreadMemory
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import threads, tickets, triggers
from tests.harness.waiting import eventually
from threadwork.storage import open_store

SOURCE = "github:default"
TICKET = "tabcdefghijkl"


def key(issue):
    return f"{SOURCE}:{issue.name}"


class Rig:
    """It is the Source's Inbox and Health, and runs it."""

    def __init__(self, github, directory):
        self.github, self.directory = github, directory
        self.batches, self.states = [], []
        self.available = True
        self.task = self.connector = None
        self.store = open_store(Deployment(Settings(), directory, Masker(())))

    async def submit(self, batch):
        if not self.available:
            raise InboxUnavailable("Temporal did not answer")
        for trigger in batch:
            self.store.write_now(triggers.keep, trigger)
        self.batches.append(list(batch))

    def up(self):
        self.states.append("up")

    def down(self, reason):
        self.states.append(reason)

    def connect(self, config=None, **keys):
        config = config or self.github.config(**{"allowFrom": ["alice"], "pollSeconds": 0.02} | keys)
        settings = Settings(channels={"github": config})
        self.deployment = Deployment(settings, self.directory, Masker(settings.secrets))
        self.connector = GitHubConnector(
            Account(SOURCE, settings.accounts[SOURCE], self.deployment, self.store)
        )
        return self.connector

    async def start(self, config=None, **keys):
        self.states.clear()
        self.task = asyncio.create_task(self.connect(config, **keys).source().run(self, self))
        await self.until(lambda: self.states)

    async def stop(self):
        task, self.task = self.task, None
        if task and task.cancel():
            with suppress(asyncio.CancelledError):
                await task
        if self.connector:
            await self.connector.close()

    async def until(self, condition):
        return await eventually(lambda: self.task.result() if self.task.done() else condition())

    async def polled(self, rounds=2):
        """The Source says how it is after each round, which may take in only some of its feeds."""
        await self.github.polled()
        count = len(self.states) + rounds
        await self.until(lambda: len(self.states) >= count)

    @property
    def triggers(self):
        return [trigger for batch in self.batches for trigger in batch]

    @property
    def texts(self):
        return [trigger.text for trigger in self.triggers]

    async def trigger(self, containing):
        return (await self.until(lambda: [it for it in self.triggers if containing in it.text]))[0]

    def working_ticket(self):
        """As its workflow would save it."""
        settings, began = Settings(), utcnow() - timedelta(minutes=1)
        terms, alice = terms_of(settings, settings.current_policy), Actor(id="alice", name="alice")
        address = Ref("acme/web", 999).address(SOURCE)
        origin = {"id": f"{SOURCE}:1", "threads": (address.thread,), "places": ("acme/web",), "via": "poll"}
        request = Trigger(**origin, actor=alice, at=began, reply_to=address)
        granted = {"policy_version": "v", "scope": "work", "strength": "explicit", "via": "poll"}
        mandate = Mandate(
            **granted, sender=alice, source=SOURCE, trigger_id=request.id, addressed=True, granted_at=began
        )
        ticket = Ticket(
            id=TICKET,
            label="work",
            agent=terms.agents["main"],
            terms=terms.ticket,
            mandate=mandate,
            checked_policy="v",
            decisions=[],
            request=request,
            mode="run",
            phase="working",
            created_at=began,
            changed_at=began,
        )
        self.store.write_now(tickets.save, ticket, False)
        return ticket

    def pin(self, *pulls):
        memory = ThreadMemory(subscriptions=[Subscription(ticket=self.working_ticket().card, kind="pinned")])
        for pull in pulls:
            self.store.write_now(threads.save, key(pull), memory)
