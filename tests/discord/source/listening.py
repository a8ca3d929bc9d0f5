"""The Discord Source alone: a real store and the loopback Discord, with an Inbox that only records."""

import asyncio
from contextlib import suppress

from gateway.connector import Account
from gateway.discord.connector import DiscordConnector
from schemas.address import Address
from schemas.base import utcnow
from schemas.binding import Binding
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.ports import InboxUnavailable
from schemas.settings.discord import DiscordSettings
from schemas.settings.root import Settings
from schemas.thread import ThreadMemory
from schemas.write import Part, Write
from store import ledger, positions, threads
from tests.harness.waiting import eventually
from tests.loopback.discord import model
from threadwork.storage import open_store
from workflows.rules.splitting import split

SOURCE = "discord:default"
TICKET = "tabcdefghijkl"


def key(thing):
    return f"{SOURCE}:{thing.id}"


class Listener:
    """It is the Source's Inbox and Health, and runs it."""

    def __init__(self, discord, directory):
        self.discord = discord
        self.directory = directory
        self.batches, self.signals, self.states = [], [], []
        self.available, self.refusals = True, 0
        self.task = None
        self.store = open_store(Deployment(Settings(), directory, Masker(())))

    async def submit(self, triggers):
        if not self.available:
            self.refusals += 1
            raise InboxUnavailable("Temporal did not answer")
        self.batches.append(list(triggers))

    async def signal(self, thread, signal):
        self.signals.append((thread, signal))

    def up(self):
        self.states.append("up")

    def down(self, reason):
        self.states.append(reason)

    def source(self, **keys):
        keys.setdefault("allowFrom", [self.discord.alice.id])
        own = DiscordSettings.model_validate(self.discord.config(**keys))
        deployment = Deployment(Settings(channels={"discord": own}), self.directory, Masker(()))
        return DiscordConnector(Account(SOURCE, own, deployment, self.store)).source()

    async def start(self, wait_for=None, **keys):
        self.states.clear()
        self.task = asyncio.create_task(self.source(**keys).run(self, self))
        await self.until(wait_for or (lambda: "up" in self.states))

    async def stop(self):
        if self.task:
            self.task.cancel()
            with suppress(asyncio.CancelledError):
                await self.task

    async def until(self, condition):
        return await eventually(lambda: self.task.result() if self.task.done() else condition())

    @property
    def triggers(self):
        return [trigger for batch in self.batches for trigger in batch]

    @property
    def texts(self):
        return [trigger.text for trigger in self.triggers]

    async def trigger(self, event, suffix=""):
        """The Trigger that a message or an interaction became."""
        wanted = key(event) + suffix
        return (await self.until(lambda: [it for it in self.triggers if it.id.startswith(wanted)]))[0]

    def positions(self):
        return self.store.read_now(positions.read_all, SOURCE)


def answer(listener, channel, thread, text="done", *, reply_to=None, noted=True):
    """The last part of an agent's answer, in Discord and in the ledger. Unless `noted`, that lacks its id."""
    discord = listener.discord
    kind = model.REPLY if reply_to else model.DEFAULT
    message = discord.add_message(channel, discord.bot, split(text, 2000)[-1], type=kind, reply_to=reply_to)
    address = Address(thread=thread, channel=channel.id, message=reply_to and reply_to.id)
    write = Write(id=message.id, kind="reply", address=address, ticket_id=TICKET)
    part = Part(key=message.id, index=0, address=address, ticket_id=TICKET)
    listener.store.write_now(ledger.enter, write, address, text, held=False, done=False)
    listener.store.write_now(ledger.begin_post, write.id, part)
    if noted:
        listener.store.write_now(ledger.posted, part.key, message.id)
    return message


def bind(listener, thread):
    binding = Binding(
        id=f"binding-{thread.id}",
        account_id="default",
        channel_id=thread.parent.id,
        thread_id=thread.id,
        address=Address(thread=key(thread), channel=thread.id, extra={"guild": listener.discord.guild_id}),
        ticket_id=TICKET,
        target_kind="subagent",
        target_session_key=f"agent:main:subagent:{TICKET}",
        agent_id="main",
        label="Main",
        bound_by="alice",
        bound_at=utcnow(),
    )
    listener.store.write_now(threads.save, key(thread), ThreadMemory(binding=binding))
    return binding
