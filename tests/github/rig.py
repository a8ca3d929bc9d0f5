"""The contract's Rig for GitHub, with a Ticket in its store."""

from datetime import timedelta

from activities.admission import terms_of
from gateway.github.auth import BadCredentials
from gateway.github.refs import Ref
from schemas.base import utcnow
from schemas.mandate import Actor, Mandate
from schemas.settings.root import Settings
from schemas.thread import Subscription, ThreadMemory
from schemas.ticket import Ticket
from schemas.trigger import Trigger
from store import threads, tickets
from tests.contract.rig import Rig

SOURCE = "github:default"
TICKET = "tabcdefghijkl"


def key(issue):
    return f"{SOURCE}:{issue.name}"


class GitHubRig(Rig):
    restarts_after = BadCredentials  # it sits out every other failure by itself

    def __init__(self, github, directory):
        super().__init__("github", github.config(allowFrom=["alice"], pollSeconds=0.02), directory)
        self.github = github

    async def start(self, **keys):
        await super().start(until=lambda: self.states, **keys)

    async def polled(self, rounds=2):
        """The Source says how it is after each round, which may take in only some of its feeds."""
        await self.github.polled()
        count = len(self.states) + rounds
        await self.until(lambda: len(self.states) >= count)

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
