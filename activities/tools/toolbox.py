"""The agent's tools for one Assignment. None waits for a person; the Ticket has the last word on each."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from temporalio.client import Client

from activities.conversation.around import Conversation
from activities.progress import Progress
from activities.tools import arguments
from activities.tools.answer import Answer
from activities.tools.checkouts import Checkouts
from activities.tools.files import Files
from activities.tools.link import TicketLink
from activities.tools.proposals import Proposals
from activities.tools.reading import ThreadReader
from activities.tools.reports import Reports
from activities.tools.spawns import Spawns
from activities.tools.threads import Threads
from schemas.calls import RunAssignment
from schemas.deployment import Deployment
from schemas.phrase import Phrase
from schemas.phrases.render import render
from schemas.ports import Edges, Executor, Tool, TurnToolContext
from schemas.pull_request import PullBranch
from schemas.report import Report
from schemas.signals import Follow, Post
from schemas.ticket import Input
from store.db import Store


class AgentTools:
    def __init__(
        self,
        request: RunAssignment,
        deployment: Deployment,
        store: Store,
        client: Client,
        progress: Progress,
        executor: Executor,
        conversation: Conversation,
        pull: PullBranch | None = None,
    ) -> None:
        self._executor = executor
        self.link = link = TicketLink(request, deployment, store, client)
        self._reports, self._spawns = Reports(progress), Spawns(link)
        self._threads, self._files = Threads(link), Files(link)
        self.answer, self.pull = Answer(link), pull
        self._proposals = Proposals(link)
        self._reader = ThreadReader(conversation, self._threads.own)

    def for_directory(self, directory: Path, edges: Edges) -> Sequence[Tool]:
        tools: dict[str, Tool] = {}
        own = *self._own(directory, edges), *self._proposals.tools(edges)
        for tool in (*own, *edges.tools(self._context(directory, edges))):
            tools.setdefault(tool.name, tool)
        return list(tools.values())

    def final(self, said: Report | None) -> Report | None:
        """The turn's Report: what the tools were told, else what the Executor made of the agent's words."""
        return self.answer.added_to(self._reports.final(said))

    @property
    def has_reported(self) -> bool:
        return self._reports.made

    def add_input(self, item: Input) -> None:
        """It came during the turn."""
        self._threads.inputs.append(item)

    async def tell(self, post_id: str, phrase: Phrase) -> None:
        """Post Threadwork's own words where the turn is answered, ahead of the answer."""
        request = self.link.request
        text = render(phrase, self.link.deployment.settings.language(request.address.source))
        await self.link.post(Post(assignment=request.number, id=post_id, text=text))

    def _context(self, directory: Path, edges: Edges) -> TurnToolContext:
        request = self.link.request
        return TurnToolContext(
            ticket_id=request.ticket_id,
            assignment=request.number,
            mandate=request.mandate,
            agent_id=request.agent_id,
            directory=directory,
            threads=self._threads.own,
            inputs=self._threads.inputs,
            send=self._send,
            push=partial(self._executor.push, request.ticket_id, edges.git_authorization),
            request=request.request,
            pull=self.pull,
            answer=self.answer,
        )

    async def _send(self, request: Follow | Post) -> None:
        await (self._threads.subscribe(request) if isinstance(request, Follow) else self.link.post(request))

    def _own(self, directory: Path, edges: Edges) -> Sequence[Tool]:
        return (
            Tool(
                "report",
                "Say how the work stands. The last final Report of a turn counts.",
                arguments.ReportArguments,
                self._reports.report,
            ),
            Tool(
                "ask",
                "Ask a person, then end your turn. The answer is your next message.",
                arguments.AskArguments,
                self._reports.ask,
            ),
            Tool(
                "sessions_spawn",
                "Start a child on a task. Its result comes as a later message.",
                arguments.SpawnArguments,
                self._spawns.spawn,
            ),
            Tool(
                "hand_back",
                "Return a message that is new work, widens your scope or asks you to stop.",
                arguments.HandBackArguments,
                self._threads.hand_back,
            ),
            Tool(
                "follow",
                "Receive another Thread's messages, as context only.",
                arguments.ThreadArguments,
                partial(self._threads.follow, edges),
            ),
            Tool(
                "unsubscribe",
                "Stop receiving a Thread's messages.",
                arguments.ThreadArguments,
                self._threads.unsubscribe,
            ),
            Tool(
                "read_thread",
                "Read what was said in one of your Threads, or its channel, and page further back.",
                arguments.ReadArguments,
                self._reader.read,
            ),
            Tool(
                "send_file",
                "Post a file where this turn is answered.",
                arguments.FileArguments,
                partial(self._files.send, directory),
            ),
            *Checkouts(self.link, self._executor).offered(),
        )
