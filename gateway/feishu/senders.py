"""Who sent a message. An event has only an id, so names and groups come from chats' member lists."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import suppress

from gateway.connector import Account
from gateway.feishu.api import CHATS, Api, under
from gateway.feishu.errors import BadCredentials
from gateway.feishu.wire import Message
from gateway.policy import freshest
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.feishu import FeishuSettings
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

GROUP = "group:"
MAX_NAMES = 20_000
NAME_WAIT_SECONDS = 2  # a name is not worth a longer delay


class Senders:
    def __init__(self, account: Account[FeishuSettings], api: Api) -> None:
        self._account, self._api = account, api
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)
        self._groups: dict[str, tuple[float, set[str]]] = {}  # those in allow-lists, and when each was read
        self._names: OrderedDict[str, str] = OrderedDict()

    async def actor(self, message: Message) -> Actor:
        """Raises ChannelUnavailable rather than take a listed person for a stranger."""
        if not message.by_person:
            return Actor(id=message.sender, name=message.sender, kind="bot")
        await self._account.store.read(self._policy.read)
        roles = await self._roles(message.sender)
        return Actor(id=message.sender, name=await self.name(message), roles=roles)

    async def actor_at_once(self, message: Message) -> Actor:
        """For a stop, which waits neither for a name nor long for the store."""
        await freshest(self._policy, self._account.store)
        sender = message.sender
        return Actor(id=sender, name=self._names.get(sender, sender), roles=await self._roles(sender))

    async def name(self, message: Message) -> str:
        """Whoever is not found keeps their id for a name, and is not looked for again."""
        sender = message.sender
        if sender not in self._names and message.by_person and message.chat_id:
            with suppress(ChannelUnavailable):
                with suppress(ChannelRefused, TimeoutError):
                    async with asyncio.timeout(NAME_WAIT_SECONDS):
                        async for member in self._members(message.chat_id):
                            if member == sender:
                                break
                self._note(sender, self._names.get(sender, sender))
        return self._names.get(sender, sender)

    async def _roles(self, sender: str) -> tuple[str, ...]:
        policy = self._policy.last_known
        entries = {entry for agent in policy.agents for entry in agent.allow_from or ()}
        if part := policy.sources.get(self._account.source):
            entries.update(part.allow_from)
        groups = sorted(entry for entry in entries if entry.startswith(f"{GROUP}oc_"))
        return tuple([group for group in groups if sender in await self._in(group)])

    async def _in(self, group: str) -> set[str]:
        cached = self._groups.get(group)
        if cached and time.monotonic() - cached[0] < self._account.settings.members_seconds:
            return cached[1]
        try:
            members = {member async for member in self._members(group.removeprefix(GROUP))}
        except BadCredentials:
            raise
        except ChannelRefused as refusal:
            log.warning("feishu.members_unknown entry=%s: %s", group, refusal)
            members = set()
        self._groups[group] = (time.monotonic(), members)
        return members

    async def _members(self, chat: str) -> AsyncIterator[str]:
        async for member in self._api.each(under(CHATS, chat, "members"), member_id_type="open_id"):
            self._note(member["member_id"], member.get("name") or member["member_id"])
            yield member["member_id"]

    def _note(self, open_id: str, name: str) -> None:
        self._names[open_id] = name
        if len(self._names) > MAX_NAMES:
            self._names.popitem(last=False)
