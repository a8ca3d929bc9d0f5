"""One Feishu or Lark app."""

import re
from collections.abc import Sequence

from gateway.backlog import TOP_LEVEL
from gateway.connector import Account, Connector
from gateway.feishu import check
from gateway.feishu.addresses import DIRECT, PLACE
from gateway.feishu.api import CHATS, Api, under
from gateway.feishu.channel import FeishuChannel
from schemas.address import Address
from schemas.finding import Finding
from schemas.ids import ThreadKey, scoped
from schemas.mandate import Mandate
from schemas.ports import Channel, ChannelRefused, Source
from schemas.settings.feishu import CHAT_PATTERN, FeishuSettings
from schemas.settings.root import Settings


class FeishuConnector(Connector[FeishuSettings]):
    settings_type = FeishuSettings

    def __init__(self, account: Account[FeishuSettings]) -> None:
        super().__init__(account)
        self._api = Api(account.settings, Settings.key_of(account.source))

    def source(self) -> Source:
        from gateway.feishu.source import FeishuSource  # a worker never needs the read side

        return FeishuSource(self.account, self._api)

    def channel(self) -> Channel:
        return FeishuChannel(self._api)

    async def address(self, channel: str, occasion: str) -> Address:
        if not re.fullmatch(CHAT_PATTERN, channel):
            raise ChannelRefused(f"{channel!r} is not a Feishu chat's id, which starts with oc_.")
        direct = (await self._api.get(under(CHATS, channel))).get("chat_mode") == "p2p"
        thread = scoped(self.account.source, channel if direct else occasion)
        return Address(thread=thread, channel=channel, extra={PLACE: DIRECT if direct else TOP_LEVEL})

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        """No chat is public, and identities are not mapped across Sources."""
        chat = await self.channel_of(thread)
        if mandate.source != self.account.source or not re.fullmatch(CHAT_PATTERN, chat):
            return False
        members = self._api.each(under(CHATS, chat, "members"), member_id_type="open_id")
        return chat in mandate.places or mandate.sender.id in [it["member_id"] async for it in members]

    async def check(self) -> Sequence[Finding]:
        return [finding async for finding in check.findings(self.account, self._api)]

    async def close(self) -> None:
        await self._api.close()
