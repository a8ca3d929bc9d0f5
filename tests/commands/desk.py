"""The activity that answers commands, on a real store and with no Temporal. Only `private` is a private channel."""

from itertools import count
from pathlib import Path

from temporalio.testing import ActivityEnvironment

from activities.commands.respond import CommandActivities
from gateway.channel import PlainChannel
from schemas.address import Address
from schemas.base import utcnow
from schemas.calls import Respond
from schemas.deployment import Deployment
from schemas.mandate import Actor
from schemas.masking import Masker
from schemas.settings.root import Settings
from schemas.trigger import Trigger
from store import ledger
from store.policies import CurrentPolicy
from tests.harness.stack import merged
from tests.rules.world import CONFIG, key
from workflows.rules.commands import with_command
from workflows.rules.gate import standing_of


class Desk:
    def __init__(self, store, config):
        self.settings, self._ids = Settings.model_validate(merged(CONFIG, config)), count(1)
        self.store = store
        deployment, policy = Deployment(self.settings, Path(), Masker([])), self.settings.current_policy
        self._activities = CommandActivities(deployment, self.store, CurrentPolicy(policy), self)

    def channel(self, source):
        return PlainChannel()

    async def address(self, source, channel, occasion):
        return Address(thread=key(occasion), channel=channel)

    async def is_open(self, trigger):
        return trigger.places[-1] != "private"

    def request(self, text, by="ann", place="general", turn_away=False, **fields):
        home = key(f"m{next(self._ids)}")
        trigger = Trigger(
            id=home,
            threads=(home,),
            places=(place,),
            actor=Actor(id=by, name=by),
            text=text,
            at=utcnow(),
            via="test",
            addressed=True,
            reply_to=Address(thread=home, channel=place),
        )
        trigger = with_command(trigger.model_copy(update=fields))
        standing = standing_of(trigger, self.settings.current_policy)
        return Respond(trigger=trigger, standing=standing, turn_away=turn_away)

    async def answer(self, request):
        write = (await ActivityEnvironment().run(self._activities.respond, request)).write
        assert not (write and write.lines), "they would be in the history"
        return write and self.store.read_now(ledger.get, write.id).text

    async def say(self, *args, **kwargs):
        return await self.answer(self.request(*args, **kwargs))
