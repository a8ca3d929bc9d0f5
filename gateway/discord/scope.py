"""The listening scope, and the memory of Triggers that it rests on."""

from collections import OrderedDict

import discord

from gateway.connector import Account
from gateway.discord.cursors import Cursors
from gateway.discord.location import Location
from schemas.settings.discord import DiscordSettings
from schemas.trigger import Trigger
from store import threads, triggers

MAX_RECENT_TRIGGERS = 2_000


class Scope:
    def __init__(self, account: Account[DiscordSettings], client: discord.Client, cursors: Cursors) -> None:
        self._account = account
        self._client = client
        self._cursors = cursors
        self._wide = {route.channel for route in account.settings.routes if route.listen == "all"}
        # The store has a Trigger only once a worker has taken it, and a reply can come sooner.
        self._recent: OrderedDict[int, Trigger] = OrderedDict()

    def is_own(self, message: discord.Message) -> bool:
        """The bot's, or one of its webhooks': Discord marks those, so no memory of them is needed."""
        return self._is_bot(message.author.id) or (
            message.webhook_id is not None and message.application_id == self._client.application_id
        )

    async def hears_all(self, at: Location) -> bool:
        """Whether a message here is read even if it does not address the agent."""
        if self._wide.intersection(at.places):
            return True
        if at.kind != "thread":
            return False
        return (
            self._cursors.has_own(at)
            or self._is_bot(at.owner_id)
            or await self.trigger_of(at.id) is not None  # it was made from a request
            or await self._account.store.read(threads.binding_of, at.key) is not None
        )

    def remember(self, message_id: int, trigger: Trigger) -> None:
        self._recent[message_id] = trigger
        if len(self._recent) > MAX_RECENT_TRIGGERS:
            self._recent.popitem(last=False)

    def recent(self, message_id: int) -> Trigger | None:
        """What a message last became, if that was lately: its first Trigger, an edit or its deletion."""
        return self._recent.get(message_id)

    async def trigger_of(self, message_id: int) -> Trigger | None:
        return self.recent(message_id) or await self._account.store.read(
            triggers.by_message, self._account.source, str(message_id)
        )

    def _is_bot(self, user_id: int | None) -> bool:
        return self._client.user is not None and user_id == self._client.user.id
