"""One Feishu or Lark app."""

import re
from collections.abc import Sequence
from typing import Any

from gateway.connector import Account
from gateway.feishu import check
from gateway.feishu.api import CHATS, Api, under
from gateway.feishu.channel import FeishuChannel
from gateway.feishu.people import People
from gateway.feishu.scrollback import FeishuScrollback
from gateway.kit.connector import ChatConnector
from gateway.kit.events import DIRECT, TOP_LEVEL
from gateway.kit.service import ChatService
from schemas.address import Address
from schemas.conversation import Scrollback
from schemas.finding import Finding
from schemas.ids import ThreadKey, scoped
from schemas.mandate import Mandate
from schemas.ports import Channel, ChannelRefused
from schemas.settings.feishu import CHAT_PATTERN, FeishuSettings
from schemas.settings.root import Settings


class FeishuConnector(ChatConnector[FeishuSettings]):
    settings_type = FeishuSettings

    def __init__(self, account: Account[FeishuSettings]) -> None:
        super().__init__(account)
        self._api = Api(account.settings, Settings.key_of(account.source))
        self._people = People(self._api)
        self._scrollback = FeishuScrollback(account, self._api, self._people)

    def service(self) -> ChatService[Any]:
        from gateway.feishu.service import FeishuService  # a worker never needs the read side

        return FeishuService(self.account, self._api, self._people)

    def scrollback(self) -> Scrollback:
        return self._scrollback

    def channel(self) -> Channel:
        return FeishuChannel(self._api)

    async def address(self, channel: str, occasion: str) -> Address:
        if not re.fullmatch(CHAT_PATTERN, channel):
            raise ChannelRefused(f"{channel!r} is not a Feishu chat's id, which starts with oc_.")
        direct = (await self._api.get(under(CHATS, channel))).get("chat_mode") == "p2p"
        thread = scoped(self.account.source, channel if direct else occasion)
        return Address(thread=thread, channel=channel, extra={"place": DIRECT if direct else TOP_LEVEL})

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        """No chat is public, and identities are not mapped across Sources."""
        chat = await self.channel_of(thread)
        if mandate.source != self.account.source or not re.fullmatch(CHAT_PATTERN, chat):
            return False
        return chat in mandate.places or mandate.sender.id in await self._people.members(chat)

    async def check(self) -> Sequence[Finding]:
        return [finding async for finding in check.findings(self.account, self._api)]

    async def close(self) -> None:
        await self._api.close()
