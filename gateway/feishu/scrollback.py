"""What was said in a chat or a topic, read from Feishu's history."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import httpx

from gateway.connector import Account
from gateway.feishu.api import CHATS, Api, under
from gateway.feishu.content import Content
from gateway.feishu.errors import MissingScope
from gateway.feishu.people import People
from gateway.feishu.wire import Item, milliseconds
from gateway.kit.errors import PlaceGone
from gateway.kit.people import Groups, Remembered
from schemas.base import headline
from schemas.conversation import Linked, Message, Places, Scrollback, ThreadTitle
from schemas.ids import scoped
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, FormattingRefused
from schemas.settings.feishu import FeishuSettings

APP_LINK_HOSTS = ("applink.feishu.cn", "applink.larksuite.com")
TITLE_SECONDS = 3600
OPENER_SECONDS = 10  # one turn asks for it more than once, and each call counts against the quota
MAX_FORWARDED = 100


class FeishuScrollback(Scrollback):
    def __init__(self, account: Account[FeishuSettings], api: Api, people: People) -> None:
        self._source, self._api, self._people = account.source, api, people
        self._host = APP_LINK_HOSTS["larksuite" in account.settings.domain]
        self._groups = Groups(account, people.members, account.settings.members_seconds)
        self._openers = Remembered(api.opener, OPENER_SECONDS)
        self._chats = Remembered[str, Any](lambda chat: api.get(under(CHATS, chat)), TITLE_SECONDS)

    async def earlier(self, places: Places, until: datetime) -> AsyncIterator[Message]:
        try:
            async for item in self._items(places[0], until):
                if not item.deleted and item.msg_type != "system":
                    yield await self._message(item)
        except MissingScope as refusal:
            needs = "im:message:readonly, and in a group im:message.group_msg"
            raise ChannelRefused(f"Reading the history needs {needs}. {refusal}") from None

    async def _items(self, place: str, until: datetime) -> AsyncIterator[Item]:
        if place.startswith("om_"):  # a Thread's own id is that of its first message
            first = (await self._api.message(place))[:1]
            if not (first and first[0].thread_id):
                for item in first:
                    yield item
                return
            place = first[0].thread_id
        if place.startswith(("oc_", "omt_")):
            kind = "chat" if place.startswith("oc_") else "thread"
            async for page in self._api.newest_first(kind, place, until_ms=milliseconds(until)):
                for item in page:
                    yield item

    async def opener(self, places: Places) -> Message | None:
        item = await self._openers(places[0]) if places[0].startswith("omt_") else None
        return await self._message(item) if item and not item.deleted else None

    async def linked(self, url: str) -> Linked | None:
        """A link that was copied from a message has only a token, which no call can resolve."""
        try:
            link = httpx.URL(url)
        except httpx.InvalidURL:
            return None
        if link.host not in APP_LINK_HOSTS:
            return None
        item = None
        with suppress(PlaceGone, FormattingRefused):
            if message_id := link.params.get("message_id"):
                item = next(iter(await self._api.message(message_id)), None)
            elif topic := link.params.get("open_thread_id") or link.params.get("openthreadid"):
                item = await self._api.opener(topic)
        if item is None or item.deleted:
            return None
        places = (item.thread_id, item.chat_id) if item.thread_id else (item.chat_id,)
        return Linked(
            thread=scoped(self._source, item.chat_id), places=places, message=await self._message(item)
        )

    async def title(self, places: Places) -> ThreadTitle:
        chat, opener = places[-1], await self.opener(places)
        if not chat.startswith("oc_"):
            return ThreadTitle()
        link = self._link(chat, places[0] if len(places) > 1 else None)
        name = headline(opener.text) if opener else None
        return ThreadTitle(
            name=name or None, channel=(await self._chats(chat)).get("name") or None, link=link
        )

    async def with_roles(self, sender: Actor, places: Places) -> Actor:
        return sender.model_copy(update={"roles": await self._groups.roles(sender.id)})

    async def _message(self, item: Item) -> Message:
        content = Content(item)
        lines = [content.text]
        if item.msg_type == "merge_forward":
            for each in (await self._api.message(item.message_id))[1 : MAX_FORWARDED + 1]:
                lines.append(f"{(await self._people.sender(each, item.chat_id)).name}: {Content(each).text}")
        return Message(
            id=scoped(self._source, item.message_id),
            message_id=item.message_id,
            sender=await self._people.sender(item),
            at=item.at,
            text="\n".join(lines),
            attachments=tuple(content.attachments),
            own=item.sender == self._api.app_id,
        )

    def _link(self, chat: str, topic: str | None) -> str:
        if topic:
            query = {"open_chat_id": chat, "open_thread_id": topic}
            return str(httpx.URL(f"https://{self._host}/client/thread/open", params=query))
        return str(httpx.URL(f"https://{self._host}/client/chat/open", params={"openChatId": chat}))
