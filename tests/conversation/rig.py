"""A Ticket's turns as far as their prompts and tools, on a Source whose service is a list. It needs no server."""

import asyncio
import json
import re
from collections import defaultdict
from datetime import timedelta
from unittest.mock import Mock

from activities.conversation.around import Conversation
from activities.conversation.reader import Reader
from activities.limits import Watch
from activities.progress import Progress
from activities.tools.toolbox import AgentTools
from activities.turn_host import AssignmentHost, whole_inputs
from executors.directory import TicketDirectory
from executors.head_start import HeadStart
from executors.prompt import compose
from executors.seen import prompt_arrived
from executors.tools.calls import call_tool
from executors.tools.fetching import tools_for
from executors.turn_setup import TurnSetup
from gateway.channel import PlainChannel
from gateway.connector import Account, Connector
from gateway.edges import Connectors
from schemas.address import Address
from schemas.base import utcnow
from schemas.calls import RunAssignment
from schemas.conversation import Linked, Message, Scrollback, ThreadTitle
from schemas.deployment import Deployment
from schemas.mandate import Actor
from schemas.masking import Masker
from schemas.settings.root import Settings
from schemas.ticket import Input
from schemas.trigger import Trigger
from schemas.turn import Turn
from store import assignments, triggers
from tests.executors.rig import MANDATE
from threadwork.storage import open_store

SOURCE = "discord:default"  # for its settings only
TOKEN = "the-accounts-secret-token"
CHANNEL, THREAD = ("10",), ("11", "10")
IDS = {"alice": "1", "bob": "2", "carol": "3", "ci": "4", "teammate": "5"}

_BLOCK = re.compile(r"^<(\w+)-(\w+)(?: (\{.*?\}))?>\n(.*?)\n</\1-\2>$", re.MULTILINE | re.DOTALL)


def blocks(prompt, name):
    """Each one's header, with its `text`."""
    found = _BLOCK.findall(prompt)
    return [json.loads(about or "{}") | {"text": text} for kind, _, about, text in found if kind == name]


def texts(prompt, name="message"):
    return [block["text"] for block in blocks(prompt, name)]


class Service(Scrollback, PlainChannel):
    def __init__(self):
        self.messages, self.openers, self.roles = defaultdict(list), {}, {}
        self.error, self.served, self.count = None, 0, 0
        self.now = utcnow() - timedelta(days=1)

    def post(self, places, name, text, *, seconds=1, kind="person", **fields):
        self.count, self.now = self.count + 1, self.now + timedelta(seconds=seconds)
        ids = {"id": f"{SOURCE}:m{self.count}", "message_id": f"m{self.count}"}
        sender = Actor(id=IDS[name], name=name, kind=kind)
        link = f"https://chat.test/{places[0]}/{self.count}"
        message = Message(**ids, sender=sender, at=self.now, text=text, link=link, **fields)
        self.messages[places].append(message)
        return message

    async def earlier(self, places, until):
        for message in reversed(self.messages[places]):
            if self.error:
                raise self.error
            self.served += 1
            yield message

    async def opener(self, places):
        return self.openers.get(places)

    async def linked(self, url):
        for places, messages in self.messages.items():
            for message in messages:
                if message.link == url:
                    return Linked(thread=f"{SOURCE}:{places[0]}", places=places, message=message)
        return None

    async def title(self, places):
        return ThreadTitle(
            name="Login bug" if places[1:] else None, channel="#general", link="https://chat.test"
        )

    async def with_names(self, text, places):
        return text.replace("<@2>", "@bob")

    async def with_roles(self, sender, places):
        return sender.model_copy(update={"roles": self.roles.get(sender.name, ())})

    async def download(self, attachment, to):
        to.write_text(attachment.ref["content"])


class ListConnector(Connector):
    def __init__(self, account, service):
        super().__init__(account)
        self.service, self.hidden = service, set()  # (Thread, the name of someone who may not read it)

    def scrollback(self):
        return self.service

    def channel(self):
        return self.service

    async def may_follow(self, thread, mandate):
        return (thread, mandate.sender.name) not in self.hidden


class Rig:
    def __init__(self, directory, **account):
        self.service = Service()
        settings = Settings(channels={"discord": {"token": TOKEN, "allowFrom": [IDS["alice"]]} | account})
        self.deployment = Deployment(settings, directory, Masker(settings.secrets))
        self.store = open_store(self.deployment)
        account = Account(SOURCE, settings.accounts[SOURCE], self.deployment, self.store)
        self.connector = ListConnector(account, self.service)
        self.edges = Connectors({SOURCE: self.connector}, ())
        self.post = self.service.post
        self.new_ticket("t1")

    def new_ticket(self, ticket_id):
        self.ticket_id, self.number, self.request, self.briefed = ticket_id, 0, None, False
        self.directory = TicketDirectory(self.deployment.state_dir / "tickets", ticket_id)
        self.directory.claim()

    def trigger(self, places, text, name="alice", seconds=1, **fields):
        message = self.post(places, name, text, seconds=seconds)
        home = f"{SOURCE}:{places[0]}" if places[1:] else message.id
        said = {"id": message.id, "actor": message.sender, "text": text, "at": message.at}
        address = Address(thread=home, channel=places[0])
        trigger = Trigger(**said, threads=(home,), places=places, via="test", reply_to=address, **fields)
        self.store.write_now(triggers.keep, trigger)
        return trigger

    async def ask(self, places, text, **fields):
        return await self.turn(self.trigger(places, text, **fields))

    async def turn(self, *said, arrives=True, authority=True, room=None):
        """Its prompt. Unless that `arrives`, the turn is cut off before the agent has it."""
        self.number, self.request = self.number + 1, self.request or said[0]
        mandate = {"sender": self.request.actor, "source": SOURCE, "scope": self.request.text}
        named = {"ticket_id": self.ticket_id, "agent_id": "main", "label": "Bug", "first": self.number == 1}
        named["mandate"] = MANDATE.model_copy(update=mandate)
        request = RunAssignment(
            **named,
            number=self.number,
            inputs=[Input(id=it.id, trigger=it.slim(), authority=authority) for it in said],
            request=self.request.slim(),
            address=said[-1].reply_to,
            subscriptions=(self.request.home,),
            heartbeat_seconds=1,
        )
        self.store.write_now(assignments.start, request, "here")
        conversation = Conversation(Reader(request, self.deployment, self.store, self.edges))
        progress, watch = (
            Progress(self.deployment.mask, lambda pull: None),
            Watch(self.store, request.id, None),
        )
        tools = AgentTools(request, self.deployment, self.store, None, progress, Mock(), conversation)
        host = AssignmentHost(request, self.store, self.edges, progress, tools, watch, conversation)
        turn = Turn(
            **named, assignment_id=request.id, inputs=self.store.read_now(whole_inputs, request.inputs)
        )
        async with conversation.titles.refreshed():
            setup = TurnSetup(
                turn=await conversation.with_names(turn),
                host=host,
                agent=self.deployment.settings.agents["main"],
                directory=self.directory,
                variables=(),
                fresh=False,
                warm=None,
                sandbox=None,
                given=asyncio.Event(),
                mask=self.deployment.mask,
                head_start=HeadStart(host),
            )
            prompt = await compose(setup, (), self.briefed, room=room)
        self.tools = {tool.name: tool for tool in tools_for(setup)}
        if arrives:
            prompt_arrived(self.directory)
            self.briefed = True
        return prompt

    async def call(self, tool, **arguments):
        return await call_tool(self.tools, tool, arguments)

    async def read(self, **arguments):
        return json.loads(await self.call("read_thread", **arguments))
