"""Bases for a chat's Connector and Channel. They have no default where a wrong one would break a promise."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from gateway.channel import PlainChannel
from gateway.connector import Connector, S
from gateway.kit import markdown
from gateway.kit.service import ChatService
from schemas.firing import SCHEDULE_SOURCE
from schemas.ids import ThreadKey
from schemas.mandate import Actor, Mandate
from schemas.ports import Source
from schemas.trigger import Trigger
from schemas.write import Part
from workflows.rules.sight import is_private


class ChatConnector(Connector[S], ABC):
    @abstractmethod
    def service(self) -> ChatService[Any]:
        """A new one, for one run of the read side."""

    @abstractmethod
    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        """Whether the Mandate's sender, of any Source, could read this Thread."""

    async def is_open(self, trigger: Trigger) -> bool:
        """What a sender who is nobody on this service may follow."""
        nobody = Mandate(
            policy_version="",
            scope="",
            strength="inferred",
            sender=Actor(id="", name="", kind="schedule"),
            source=SCHEDULE_SOURCE,
            via=trigger.via,
            trigger_id=trigger.id,
            addressed=False,
            granted_at=trigger.at,
        )
        return not is_private(trigger) and await self.may_follow(trigger.home, nobody)

    def source(self) -> Source:
        from gateway.kit.feed import ChatSource  # a worker never needs the read side

        return ChatSource(self.service)


class ChatChannel(PlainChannel, ABC):
    def literal(self, text: str) -> str:
        return markdown.escaped(text)

    @abstractmethod
    async def send(self, part: Part) -> str:
        """Post one part, pinging nobody, and return the service's id for it."""

    @abstractmethod
    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        """The post that an earlier `send` of this part made. After None, the part is sent again."""
