"""Slack's read side: envelopes as they come, and the history for whatever they left out."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from cachetools import LRUCache

from gateway.connector import Account
from gateway.kit import posts
from gateway.kit.events import Deleted, Edited, Event, Message, Place, Posted
from gateway.kit.feed import Feed
from gateway.kit.reader import Acknowledge
from gateway.kit.service import ChatService
from gateway.slack import wire
from gateway.slack.api import Api
from gateway.slack.connection import Connection, Envelope
from gateway.slack.directory import Directory
from gateway.slack.presses import Presses
from gateway.slack.wire import POST, Posting, attachment_of, place_of, position_of, ts_of
from schemas.base import utcnow
from schemas.ids import ThreadKey
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.slack import SlackSettings
from schemas.trigger import Quote, Trigger

log = logging.getLogger(__name__)

ALL_KINDS = "public_channel,private_channel,mpim,im"
MAX_OLD_ROOTS = 150  # of a channel, whose threads a catch-up looks into although the bot was never in them
EDITS_WITHIN = 3600 * 10**6  # how far before a position a catch-up looks for edited replies: an hour
MAX_REMEMBERED = 5_000  # of events, and of threads


class SlackService(ChatService[Posting]):
    ids_unique_in = "channel"

    def __init__(self, account: Account[SlackSettings], api: Api, directory: Directory) -> None:
        super().__init__(account)
        self._api, self._directory = api, directory
        self._shared: set[str] = set()  # channels in which other organisations can write
        self._event_ids: LRUCache[str, bool] = LRUCache(MAX_REMEMBERED)
        self._heard: LRUCache[Place, int] = LRUCache(MAX_REMEMBERED)  # each thread's last live reply
        self._listed: dict[Place, list[Posting]] = {}  # by `unread`, for the reading that follows it
        self._connected_at = 0.0

    async def listen(self, feed: Feed) -> None:
        self._feed, self._me = feed, await self._api.identity()
        self._presses = Presses(self, feed, self._api, self._directory)
        while True:
            if not await Connection(self._api, self.account.settings.silence_seconds, self._take).serve():
                feed.disconnected("The connection has closed.")

    def _take(self, connection: Connection, envelope: Envelope) -> None:
        feed, acknowledge = self._feed, partial(connection.acknowledge, envelope)
        kind, payload = envelope.get("type"), envelope.get("payload", {})
        if kind == "hello":
            if envelope.get("num_connections", 1) > 1:
                log.warning("%s may share its app's events with another connection.", self.account.source)
            self._connected_at = utcnow().timestamp()
            feed.fall_behind()
            feed.spawn(feed.catch_up_all())
        elif payload.get("type") == "block_actions" and "message" in payload:
            feed.spawn(self._presses.take(payload, acknowledge))
        elif kind == "events_api" and (event := self._event_in(envelope)):
            feed.put(event, partial(self._taken, event, acknowledge))
        elif "envelope_id" in envelope:
            feed.spawn(acknowledge())

    async def _taken(self, event: Event, acknowledge: Acknowledge) -> None:
        if isinstance(event, Posted) and event.place.thread:
            self._heard[event.place] = max(event.message.position, self._heard.get(event.place, 0))
        await acknowledge()

    def _event_in(self, envelope: Envelope) -> Event | None:
        payload, event = envelope["payload"], envelope["payload"]["event"]
        if event["type"] not in ("message", "app_mention"):
            return None
        channel = event["channel"]
        if payload.get("is_ext_shared_channel"):
            self._shared.add(channel)
        # A retry of what never came is a sign of loss. And Slack offers to invite a bot that was mentioned.
        missed = envelope.get("retry_attempt") and payload["event_id"] not in self._event_ids
        invited = event.get("subtype") == "channel_join" and event.get("user") == self._me.user_id
        if invited or (missed and float(event["event_ts"]) > self._connected_at):
            self._heard.pop(place_of(channel, event.get("thread_ts") or event["ts"]), None)
            self._feed.catch_up(place_of(channel))
        self._event_ids[payload["event_id"]] = True
        return self._happened(channel, event)

    def _happened(self, channel: str, event: dict[str, Any]) -> Event | None:
        if event.get("subtype") == "message_deleted":
            return Deleted(place_of(channel), event["deleted_ts"])
        changed = event.get("subtype") == "message_changed"
        posting = Posting.model_validate(event["message"] if changed else event)
        message = posting.read(channel, self._me)
        if message.deleted:
            return Deleted(message.place, message.id)
        # A link's preview and a new reply are changes too.
        if not posting.is_spoken or posting.text == event.get("previous_message", {}).get("text"):
            return None
        return Edited(message) if changed or posting.edited else Posted(message)

    def position_at(self, moment: datetime) -> int:
        return wire.position_at(moment)

    async def channels(self) -> Sequence[Place]:
        listing = self._api.each(
            "users.conversations", "channels", patient=True, types=ALL_KINDS, exclude_archived=True
        )
        found = [channel async for channel in listing]
        self._shared = {channel["id"] for channel in found if channel.get("is_ext_shared")}
        return [place_of(channel["id"]) for channel in found]

    async def unread(self, channel: Place, followed: Sequence[Place]) -> Sequence[Place]:
        """Slack allows 50 readings a minute, so a thread whose root is listed is read only if that shows news."""
        with suppress(ChannelRefused, ChannelUnavailable):  # the reading meets it again, and reports it
            roots = self._listed[channel] = await self._roots(channel, self._feed.positions.of(channel))
            oldest = position_of(roots[0].ts) if roots else 0
            followed = [it for it in followed if position_of(it.thread or "0") < oldest]
        return [channel, *followed]

    async def _roots(self, channel: Place, position: int) -> list[Posting]:
        roots, old = [], 0
        async for root in self._api.history(channel.channel, None, patient=True):
            roots.append(root)
            if (old := old + (position_of(root.ts) <= position)) >= MAX_OLD_ROOTS:
                break
        return roots[::-1]

    async def messages_after(self, place: Place, position: int) -> AsyncIterator[Message[Posting]]:
        if place.thread:
            oldest = ts_of(position - EDITS_WITHIN)
            replies = self._api.history(place.channel, place.thread, patient=True, oldest=oldest)
            found = [reply async for reply in replies if reply.root]
        else:
            found = self._listed.pop(place) if place in self._listed else await self._roots(place, position)
        for posting in found:
            message, thread = posting.read(place.channel, self._me), place_of(place.channel, posting.ts)
            if position_of(posting.latest_reply) > self._settled_up_to(thread, position):
                message = replace(message, opens=thread)
            if posting.is_spoken or message.deleted:
                yield message

    def _settled_up_to(self, thread: Place, channel_position: int) -> int:
        """A thread with no later reply is not worth a reading."""
        positions = self._feed.positions
        if positions.following(thread):
            return min(positions.of(thread), channel_position - EDITS_WITHIN)
        return max(positions.of(thread), self._heard.get(thread, 0))

    def trigger(self, message: Message[Posting], via: str, home: ThreadKey | None = None) -> Trigger:
        public = message.place.channel in self._shared
        return super().trigger(message, via, home).model_copy(update={"public": public})

    async def actor(self, message: Message[Posting], *, urgent: bool) -> Actor:
        sender = await self._directory.named(message.author, urgent=urgent)
        team = message.native.user_team or message.native.team
        return await self._directory.with_roles(sender, team, urgent=urgent)

    async def with_context(self, trigger: Trigger, message: Message[Posting]) -> Trigger:
        """What it forwards and, for the first request in people's own thread, the opener."""
        place, quotes, files = message.place, message.native.forwards, list(trigger.attachments)
        is_first = trigger.addressed and not self._feed.positions.following(place)
        root = await self._api.message(place.channel, place.thread) if place.thread and is_first else None
        if root and root.is_spoken:
            author = await self._directory.named(root.read(place.channel, self._me).author)
            quotes.insert(0, Quote(relation="opener", author=author.name, text=root.words()))
        for index, file in enumerate(files):
            if file.size is None:
                files[index] = attachment_of(
                    (await self._api.call("files.info", file=file.ref["id"]))["file"]
                )
        return trigger.model_copy(update={"context": tuple(quotes), "attachments": tuple(files)})

    async def unrecorded_post(self, message: Message[Posting], post_id: str) -> posts.OwnPost | None:
        place, store = message.place, self.account.store
        if not message.parent_is_own or self._feed.positions.following(place):
            return None
        with suppress(ChannelRefused):
            if root := await self._api.message(place.channel, post_id):
                at = self.address(place, self.thread_key(place))
                if root.files:  # the ledger knows a file by its own id
                    return await store.read(posts.by_id, at, root.files[0]["id"])
                return await store.read(posts.by_key, at, root.mark(POST, self._me) or "")
        return None
