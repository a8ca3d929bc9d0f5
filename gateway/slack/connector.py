"""One Slack app in one workspace."""

import re
from collections.abc import Sequence
from contextlib import suppress

from gateway.connector import Account
from gateway.kit.bindings import BindingHooks
from gateway.kit.connector import ChatConnector
from gateway.kit.errors import PlaceGone
from gateway.kit.events import DIRECT, TOP_LEVEL
from gateway.kit.service import ChatService
from gateway.slack import check
from gateway.slack.api import Api
from gateway.slack.channel import SlackChannel
from gateway.slack.directory import Directory
from gateway.slack.scrollback import SlackScrollback
from gateway.slack.wire import Posting, place_of
from schemas.address import Address
from schemas.binding import BindingPlace
from schemas.conversation import Scrollback
from schemas.finding import Finding
from schemas.hooks import Hooks, Subagent
from schemas.ids import ThreadKey, scoped
from schemas.mandate import Mandate
from schemas.ports import Channel, ChannelRefused
from schemas.settings.root import Settings
from schemas.settings.slack import CHANNEL_PATTERN, WHERE_CHANNEL_IDS_ARE, SlackSettings


class SlackConnector(ChatConnector[SlackSettings]):
    settings_type = SlackSettings

    def __init__(self, account: Account[SlackSettings]) -> None:
        super().__init__(account)
        self._api = Api(account.settings, Settings.key_of(account.source))
        self._directory = Directory(account, self._api)
        self._scrollback = SlackScrollback(account.source, self._api, self._directory)
        self._channel = SlackChannel(self._api)

    def service(self) -> ChatService[Posting]:
        from gateway.slack.service import SlackService  # a worker never needs the read side

        return SlackService(self.account, self._api, self._directory)

    def channel(self) -> Channel:
        return self._channel

    def scrollback(self) -> Scrollback:
        return self._scrollback

    def hooks(self) -> Hooks:
        return _Hooks(self.account, self._channel)

    async def address(self, channel: str, occasion: str) -> Address:
        if not re.fullmatch(CHANNEL_PATTERN, channel):
            raise ChannelRefused(f"{channel!r} is not a Slack channel's id; {WHERE_CHANNEL_IDS_ARE}.")
        await check.require_member(self._api, channel)
        direct = place_of(channel).direct
        thread = scoped(self.account.source, channel if direct else occasion)
        return Address(thread=thread, channel=channel, extra={"place": DIRECT if direct else TOP_LEVEL})

    async def may_follow(self, thread: ThreadKey, mandate: Mandate) -> bool:
        channel = (await self.channel_of(thread)).partition(":")[0]
        person = mandate.sender.id if mandate.source == self.account.source else None
        if re.fullmatch(CHANNEL_PATTERN, channel):
            with suppress(PlaceGone):
                return await self._directory.may_read(channel, person)
        return False

    async def check(self) -> Sequence[Finding]:
        return [finding async for finding in check.findings(self.account, self._api)]

    async def close(self) -> None:
        await self._api.close()


class _Hooks(BindingHooks):
    def __init__(self, account: Account[SlackSettings], channel: SlackChannel) -> None:
        super().__init__(account)
        self._channel = channel

    async def new_thread(self, subagent: Subagent, message: str | None) -> BindingPlace:
        return await self._channel.thread_for(subagent, subagent.requester, message)
