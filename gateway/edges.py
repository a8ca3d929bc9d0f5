"""Every configured account's Connector, behind the Edges port."""

from collections.abc import Sequence
from typing import Any

from gateway import kinds
from gateway.connector import Account, Connector
from schemas.address import Address
from schemas.calls import RunAssignment
from schemas.conversation import Scrollback
from schemas.deployment import Deployment
from schemas.hooks import Hooks
from schemas.ids import SourceId, ThreadKey, source_id, source_of
from schemas.mandate import Mandate
from schemas.ports import Channel, ChannelRefused, Source, Tool, TurnToolContext
from schemas.pull_request import Groundwork
from schemas.settings.root import Settings
from schemas.trigger import Trigger
from schemas.turn import Variable
from store.db import Store


class Connectors:
    def __init__(self, connectors: dict[SourceId, Connector[Any]], plugins: Sequence[Hooks]) -> None:
        self.by_source = connectors
        self._plugins = plugins

    @classmethod
    def of(cls, deployment: Deployment, store: Store) -> "Connectors":
        connectors = {
            source: kinds.connector_type(source.split(":")[0])(Account(source, settings, deployment, store))
            for source, settings in deployment.settings.accounts.items()
        }
        return cls(connectors, kinds.plugin_hooks())

    def _find(self, source: SourceId) -> Connector[Any] | None:
        return self.by_source.get(source_id(*source.split(":", 1)))

    def _require(self, source: SourceId) -> Connector[Any]:
        if connector := self._find(source):
            return connector
        raise ChannelRefused(f"The account {source} is off; configure it under {Settings.key_of(source)}.")

    def sources(self) -> dict[SourceId, Source]:
        """Of the accounts that have something to read."""
        return {key: source for key, connector in self.by_source.items() if (source := connector.source())}

    def channel(self, source: SourceId) -> Channel:
        return self._require(source).channel()

    def scrollbacks(self) -> dict[SourceId, Scrollback]:
        return {key: found for key, connector in self.by_source.items() if (found := connector.scrollback())}

    async def address(self, source: SourceId, channel: str, occasion: str) -> Address:
        return await self._require(source).address(channel, occasion)

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        return await self._require(source_of(thread)).may_follow(thread, mandate)

    async def is_open(self, trigger: Trigger) -> bool:
        return await self._require(trigger.source).is_open(trigger)

    def hooks(self, source: SourceId) -> Sequence[Hooks]:
        connector = self._find(source)
        own = connector.hooks() if connector else None
        return [*self._plugins, own] if own else self._plugins

    def plugin_hooks(self) -> Sequence[Hooks]:
        return self._plugins

    async def git_authorization(self, url: str) -> str | None:
        for connector in self.by_source.values():
            if authorization := await connector.git_authorization(url):
                return authorization
        return None

    async def groundwork(self, turn: RunAssignment, *, briefing: bool) -> Groundwork:
        found = [await connector.groundwork(turn, briefing=briefing) for connector in self.by_source.values()]
        return max(
            filter(None, found), key=lambda it: (bool(it.pull), bool(it.co_author)), default=Groundwork()
        )

    def variables(self) -> Sequence[Variable]:
        return [variable for connector in self.by_source.values() for variable in connector.variables()]

    def tools(self, context: TurnToolContext) -> Sequence[Tool]:
        return [tool for connector in self.by_source.values() for tool in connector.tools(context)]

    async def close(self) -> None:
        for connector in self.by_source.values():
            await connector.close()
