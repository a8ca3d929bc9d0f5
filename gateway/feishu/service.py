"""Feishu's read side: pushed events as they come, and the history for whatever they left out.

Every call counts against a monthly quota that all of a tenant's apps share. So the history is read after a
connection and at a sign of loss, and otherwise only as often as that quota can spare.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from cachetools import TTLCache

from gateway.connector import Account
from gateway.feishu.api import CHATS, Api
from gateway.feishu.channel import is_post_of
from gateway.feishu.connection import Connection, Push, connect
from gateway.feishu.content import Content
from gateway.feishu.errors import QuotaSpent
from gateway.feishu.people import People
from gateway.feishu.upgrade import follow_as_before
from gateway.feishu.wire import Item, Recall, milliseconds
from gateway.kit import posts
from gateway.kit.errors import PlaceGone
from gateway.kit.events import CATCH_UP, DIRECT, POLL, TOP_LEVEL, Deleted, Edited, Message, Place, Posted
from gateway.kit.feed import Feed
from gateway.kit.people import Groups
from gateway.kit.service import ChatService
from schemas.address import Address
from schemas.ids import ThreadKey
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.feishu import FeishuSettings
from schemas.trigger import Quote, Trigger
from store import positions, threads

SECONDS_PER_IDLE_CALL = 1_200  # 2,232 in a long month, beside some 400 for tokens
REPEATED_AFTER = timedelta(seconds=15)  # an event this old was pushed before, and did not arrive
LOOK_AGAIN_SECONDS = 60
LIVE_TOPIC = timedelta(hours=8)
OLDER_OPENERS = 20  # of a chat's latest messages, whose topics a catch-up reads whatever their age
MAX_FORWARDED = 100
MAX_SUSPECT_CHATS = 100
QUOTA_PAUSE_SECONDS = 600


class FeishuService(ChatService[Item]):
    ids_unique_in = "account"
    shared_stream = "swept"
    edit_mark = ""

    def __init__(self, account: Account[FeishuSettings], api: Api, people: People) -> None:
        super().__init__(account)
        self._settings, self._api, self._people = account.settings, api, people
        self._groups = Groups(account, self._members, account.settings.members_seconds)
        self._last_members: dict[str, set[str]] = {}
        self._own_ids = {api.app_id}  # the history names a bot by its app
        self._thorough = True  # until the first poll
        self._suspect: TTLCache[str, bool] = TTLCache(MAX_SUSPECT_CHATS, LOOK_AGAIN_SECONDS)

    async def listen(self, feed: Feed) -> None:
        self._feed = feed
        self._own_ids.add(await self._bot_id())
        await follow_as_before(self.account, feed.positions)
        async with connect(self._api, self._settings.silence_seconds) as connection:
            feed.spawn(connection.keep_pinging())
            feed.spawn(self._keep_reading())
            async for push in connection.pushes():
                await self._take(push, connection)

    async def _bot_id(self) -> str:
        """It is kept, so that stops are heard even when the quota is spent."""
        store, note = self.account.store, (self.account.source, f"bot:{self._api.app_id}")
        kept = await store.read(positions.note, *note)
        try:
            bot_id = await self._api.bot_id()
        except QuotaSpent as spent:
            if kept:
                return kept
            raise ChannelUnavailable(str(spent)) from None
        if bot_id != kept:
            await store.write(positions.set_note, *note, bot_id)
        return bot_id

    async def _take(self, push: Push | None, connection: Connection) -> None:
        if push is None:  # it could not be read
            self._suspect_loss(None)
            return
        acknowledge = partial(connection.acknowledge, push)
        match push.event:
            case Item() as item:
                message = self._message(item)
                self._feed.put(Posted(message), acknowledge)
                if self._api.now() - item.at >= REPEATED_AFTER:
                    self._suspect_loss(message.place.top)
                elif message.to_agent or item.direct:
                    self._feed.spawn(self._look_for_edit(item))
            case Recall(chat_id=chat, message_id=message_id):
                direct = self._feed.positions.has_own(Place(chat, direct=True))
                self._feed.put(Deleted(Place(chat, direct=direct), message_id), acknowledge)
            case None:
                await acknowledge()

    def _suspect_loss(self, chat: Place | None) -> None:
        if (name := chat.channel if chat else "") not in self._suspect:
            self._suspect[name] = True
            if chat:
                self._feed.catch_up(chat, POLL)
            else:
                self._feed.spawn(self._feed.catch_up_all(POLL))

    async def _look_for_edit(self, request: Item) -> None:
        """No event tells of one, and a request is mostly corrected at once."""
        await asyncio.sleep(LOOK_AGAIN_SECONDS)
        with suppress(ChannelRefused, ChannelUnavailable):
            for item in (await self._api.message(request.message_id))[:1]:
                words = item.model_dump(include={"content", "updated", "update_time"})
                self._feed.put(
                    Edited(self._message(request.model_copy(update=words | {"mentions": item.mentions})))
                )

    async def _keep_reading(self) -> None:
        via = CATCH_UP
        while True:
            before = self._api.reads
            await self._feed.catch_up_all(via)
            await self._feed.idle()
            await asyncio.sleep(
                self._settings.poll_seconds or (self._api.reads - before) * SECONDS_PER_IDLE_CALL
            )
            via, self._thorough = POLL, False

    async def now(self) -> datetime:
        if not self._api.knows_time:
            await self._bot_id()
        return self._api.now()

    def position_at(self, moment: datetime) -> int:
        return milliseconds(moment)

    async def channels(self) -> Sequence[Place]:
        return [Place(chat["chat_id"]) async for chat in self._api.each(CHATS)]

    async def unread(self, channel: Place, followed: Sequence[Place]) -> Sequence[Place]:
        """A topic that is left out keeps its position, so the next connection reads it."""
        if self._thorough:
            return [channel, *followed]
        at_work = await self.account.store.read(threads.of_open_tickets, self.account.source)
        lately = milliseconds(self._api.now() - LIVE_TOPIC)
        live = {it.place for it in self._feed.positions.followed() if it.home in at_work or it.last >= lately}
        return [channel, *(place for place in followed if place in live)]

    async def messages_after(self, place: Place, position: int) -> AsyncIterator[Message[Item]]:
        kind, container = ("thread", await self._topic_of(place)) if place.thread else ("chat", place.channel)
        items = await self._api.history(kind, container, position) if container else []
        for age, item in reversed(list(enumerate(items))):
            item = item.model_copy(update={"direct": place.direct, "outside_topic": not place.thread})
            if place.thread:
                if item.message_id != place.thread:  # its chat lists the opener too
                    yield replace(self._message(item), place=place, root=None)
            elif item.create_time > position or (self._thorough and age < OLDER_OPENERS):
                yield self._message(item)
            else:
                yield replace(self._message(item), opens=None)

    async def _topic_of(self, place: Place) -> str | None:
        """A request is followed from before its answer opens a topic on it."""
        if "topic" in place.extra or not place.thread:
            return place.extra.get("topic")
        if not (found := await self._api.message(place.thread)):
            raise PlaceGone(place.thread)
        topic, followed = found[0].thread_id, self._feed.positions.following(place)
        if topic and followed:
            self._feed.positions.follow(replace(place, extra={"topic": topic}), followed.home, followed.last)
        return topic

    def _message(self, item: Item) -> Message[Item]:
        content, topic = Content(item, self._own_ids), {"topic": item.thread_id} if item.thread_id else {}
        root = item.root_id if topic and not item.outside_topic else None
        return Message(
            native=item,
            place=Place(item.chat_id, root, item.direct, extra=topic if root else {}),
            id=item.message_id,
            position=item.create_time,
            at=item.at,
            author=self._people.known(item),
            text=content.text,
            own=item.sender in self._own_ids or item.msg_type == "system",
            to_agent=content.mentions_agent,
            to_others=content.mentions_others,
            parent=item.parent_id or None,
            root=None if root else item.root_id or None,
            opens=Place(item.chat_id, item.message_id, item.direct, extra=topic)
            if topic and not root
            else None,
            edited_at=item.changed_at if item.updated else None,
            deleted=item.deleted,
            attachments=tuple(content.attachments),
            fingerprint=item.fingerprint,
        )

    async def located(self, message: Message[Item]) -> Message[Item]:
        """An event with a topic and no root either opens that topic, or came without its root."""
        item = message.native
        if item.root_id or item.outside_topic or message.place.thread or not item.thread_id:
            return message
        known = (it.place for it in self._feed.positions.followed())
        root = next((it.thread for it in known if it.extra.get("topic") == item.thread_id), None)
        with suppress(ChannelRefused):
            if root is None and (opener := await self._api.opener(item.thread_id)):
                root = opener.message_id
        return (
            message
            if root in (None, item.message_id)
            else self._message(item.model_copy(update={"root_id": root}))
        )

    def stream(self, place: Place) -> str:
        return (
            f"topic:{place.thread}"
            if place.thread
            else f"{'direct' if place.direct else 'group'}:{place.channel}"
        )

    def trigger(self, message: Message[Item], via: str, home: ThreadKey | None = None) -> Trigger:
        item, place, trigger = message.native, message.place, super().trigger(message, via, home)
        kind = DIRECT if place.direct else "topic" if place.thread else TOP_LEVEL
        extra = {"place": kind, "root": place.thread or message.root or message.id}
        reply_to = Address(thread=trigger.home, channel=place.channel, message=message.id, extra=extra)
        places = (item.thread_id, place.channel) if item.thread_id else (place.channel,)
        return trigger.model_copy(update={"places": places, "reply_to": reply_to})

    async def actor(self, message: Message[Item], *, urgent: bool) -> Actor:
        item = message.native
        if not item.by_person:
            return message.author
        try:
            roles = await self._groups.roles(item.sender, urgent=urgent)
        except ChannelUnavailable:
            if not (urgent and item.sender in self._settings.allow_from):
                raise
            roles = ()
        sender = self._people.known(item) if urgent else await self._people.sender(item)
        return sender.model_copy(update={"roles": roles})

    async def _members(self, chat: str) -> set[str]:
        try:
            self._last_members[chat] = await self._people.members(chat)
        except QuotaSpent as spent:  # which makes nobody a stranger
            if chat not in self._last_members:
                raise ChannelUnavailable(str(spent), QUOTA_PAUSE_SECONDS) from None
        return self._last_members[chat]

    async def unrecorded_post(self, message: Message[Item], post_id: str) -> posts.OwnPost | None:
        store, at = self.account.store, self.address(message.place, self.thread_key(message.place))
        if await store.read(posts.unconfirmed, at, lambda write: True):
            with suppress(ChannelRefused):
                for post in (await self._api.message(post_id))[:1]:
                    if post.sender in self._own_ids:
                        return await store.read(posts.unconfirmed, at, partial(is_post_of, post))
        return None

    async def with_context(self, trigger: Trigger, message: Message[Item]) -> Trigger:
        """What it replies to, or for a request its topic's opener, and what either forwards."""
        item, chat = message.native, message.place.channel
        quotes, files, elsewhere = [], list(trigger.attachments), trigger.aimed_elsewhere
        forwarded = (await self._api.message(message.id))[1:] if item.msg_type == "merge_forward" else []
        # In a topic, every message has the opener for its parent.
        replies = None if message.place.thread else message.parent
        opener = message.place.thread if trigger.addressed or trigger.text.startswith("/") else None
        if (wanted := replies or opener) and (found := await self._api.message(wanted)):
            parent, forwarded = found[0], forwarded + found[1:]
            content, author = Content(parent), await self._people.sender(parent)
            quotes.append(
                Quote(relation="reply" if replies else "opener", author=author.name, text=content.text)
            )
            files += content.attachments  # a file cannot mention anyone, so people reply to it
            elsewhere |= bool(replies) and not trigger.addressed and parent.sender != item.sender
        for each in forwarded[:MAX_FORWARDED]:
            author = await self._people.sender(each, chat)
            quotes.append(Quote(relation="forward", author=author.name, text=Content(each).text))
        more = {"context": tuple(quotes), "attachments": tuple(files), "aimed_elsewhere": elsewhere}
        return trigger.model_copy(update=more)
