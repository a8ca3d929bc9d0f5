"""Who sent a message. An event has only an id, so names and groups come from chats' member lists."""

import logging
import time
from collections import OrderedDict
from contextlib import suppress

from gateway.connector import Account
from gateway.feishu.api import CHATS, Api, under
from gateway.feishu.wire import Message
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.feishu import FeishuSettings
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

GROUP = "group:"
MAX_CACHED_CHATS = 200
NAMES_SECONDS = 600  # between two searches of one chat for a name


class Senders:
    def __init__(self, account: Account[FeishuSettings], api: Api) -> None:
        self._account, self._api = account, api
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)
        self._members: OrderedDict[str, tuple[float, dict[str, str]]] = OrderedDict()

    async def actor(self, message: Message) -> Actor:
        """Raises ChannelUnavailable rather than take a listed person for a stranger."""
        if not message.by_person:
            return Actor(id=message.sender, name=message.sender, kind="bot")
        seconds, groups = self._account.settings.members_seconds, await self._listed_groups()
        roles = [it for it in groups if message.sender in await self._of(it.removeprefix(GROUP), seconds)]
        return Actor(id=message.sender, name=await self.name(message), roles=tuple(roles))

    async def name(self, message: Message) -> str:
        for _, members in self._members.values():
            if message.sender in members:
                return members[message.sender]
        if message.by_person and message.chat_id:
            with suppress(ChannelUnavailable):  # a name is not worth a delay
                return (await self._of(message.chat_id, NAMES_SECONDS)).get(message.sender, message.sender)
        return message.sender

    async def _listed_groups(self) -> list[str]:
        policy = await self._account.store.read(self._policy.read)
        entries = {entry for agent in policy.agents for entry in agent.allow_from or ()}
        if part := policy.sources.get(self._account.source):
            entries.update(part.allow_from)
        return sorted(entry for entry in entries if entry.startswith(f"{GROUP}oc_"))

    async def _of(self, chat: str, max_age_seconds: float) -> dict[str, str]:
        """Names by open_id."""
        if (cached := self._members.get(chat)) and time.monotonic() - cached[0] < max_age_seconds:
            return cached[1]
        try:
            listed = self._api.each(under(CHATS, chat, "members"), member_id_type="open_id")
            members = {it["member_id"]: it.get("name") or it["member_id"] async for it in listed}
        except ChannelRefused as refusal:
            log.warning("feishu.members_unknown chat=%s: %s", chat, refusal)
            members = {}
        self._members[chat] = (time.monotonic(), members)
        self._members.move_to_end(chat)
        if len(self._members) > MAX_CACHED_CHATS:
            self._members.popitem(last=False)
        return members
