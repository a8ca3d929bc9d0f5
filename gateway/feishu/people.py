"""People's names and groups. A message has only its sender's id, so both come from chats' member lists."""

import asyncio
from contextlib import suppress

from cachetools import TTLCache

from gateway.feishu.api import Api
from gateway.feishu.wire import Item
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable

MAX_NAMES = 20_000
NAME_SECONDS = 24 * 3600
NAME_WAIT_SECONDS = 2  # a name is not worth a longer delay


class People:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: TTLCache[str, str] = TTLCache(MAX_NAMES, NAME_SECONDS)

    async def members(self, chat: str) -> set[str]:
        members = await self._api.members(chat)
        self._names.update(members)
        return set(members)

    def known(self, item: Item) -> Actor:
        name = self._names.get(item.sender, item.sender)
        return Actor(id=item.sender, name=name, kind="person" if item.by_person else "bot")

    async def sender(self, item: Item, read_in: str = "") -> Actor:
        """Whoever is in neither its chat nor `read_in` keeps their id, and is not looked for again soon."""
        with suppress(ChannelUnavailable):
            for chat in dict.fromkeys(filter(None, (item.chat_id, read_in))):
                if item.by_person and item.sender not in self._names:
                    with suppress(ChannelRefused, TimeoutError):
                        await asyncio.wait_for(self.members(chat), NAME_WAIT_SECONDS)
            self._names.setdefault(item.sender, item.sender)
        return self.known(item)
