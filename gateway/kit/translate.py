"""Turns messages, edits and deletions into Triggers: whether each is heard, and in which Thread.

A direct chat is one Thread, and so is a thread. At a channel's top level each message starts its own, which
the replies to it and the thread on it join.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from cachetools import LRUCache

from gateway.kit import posts
from gateway.kit.errors import CredentialsRefused
from gateway.kit.events import LIVE, Message, Place
from gateway.kit.positions import Positions
from gateway.kit.posts import OwnPost
from gateway.kit.retry import patiently
from gateway.kit.service import ChatService
from schemas.base import utcnow
from schemas.ids import ThreadKey
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.trigger import Quote, Trigger
from store import threads, triggers
from store.db import StoreUnavailable
from workflows.rules.commands import is_typed_command, is_urgent, with_command

MAX_RECENT = 2_000
CONTEXT_TRIES = 4
LOOK_BACK = 20  # of a Thread's Triggers, for one that came before a message


class Translator:
    """Each method gives None for an event that is outside the listening scope, or is in already."""

    def __init__(self, service: ChatService[Any], positions: Positions) -> None:
        self._service, self._positions, self._store = service, positions, service.account.store
        self._wide = {route.channel for route in service.account.settings.routes if route.listen == "all"}
        # What each message last became. The store has a Trigger only once a worker has taken it.
        self._recent: LRUCache[str, Trigger] = LRUCache(MAX_RECENT)
        self._first_ids: LRUCache[tuple[str, str], str] = LRUCache(MAX_RECENT)  # by channel and fingerprint

    async def message(self, message: Message[Any], via: str, *, heard: bool) -> Trigger | None:
        """`heard`: its thread has just had a Trigger."""
        if self._is_repeat(message) or self._service.key(message.place, message.id) in self._recent:
            return None
        if message.own:
            await self._follow_own(message)
            return None
        message = await self._service.located(message)
        if trigger := await self._read(message, via, heard=heard):
            self._recent[trigger.id] = trigger
            self._follow(message, trigger)
        return trigger

    async def listed(self, message: Message[Any], via: str, position: int, *, heard: bool) -> Trigger | None:
        """A message of the history after `position`, which live events may have brought before."""
        place, key = message.place, self._service.key(message.place, message.id)
        if message.deleted:
            return await self._unless_taken(await self.deletion(place, message.id, via))
        is_new = message.position > position and key not in self._recent
        if is_new and (self._service.gapless or not await self._store.read(triggers.is_claimed, key)):
            return await self.message(message, via, heard=heard)
        if self._is_repeat(message):
            return None
        if is_new and (before := await self.trigger_of(place, message.id)):
            self._follow(message, before)  # a crash may have come before that was saved
        if message.edited_at and self._service.position_at(message.edited_at) > position:
            return await self._unless_taken(await self.edit(message, via))
        return None

    async def _unless_taken(self, change: Trigger | None) -> Trigger | None:
        """The history shows an edit or a deletion again after each restart. In doubt it is sent again."""
        with suppress(StoreUnavailable):
            if change:
                taken = await self._store.read(triggers.is_claimed, change.id)
                return None if taken else change
        return change

    async def edit(self, message: Message[Any], via: str = LIVE) -> Trigger | None:
        if (edited_at := message.edited_at) is None or message.own:
            return None
        before = await self.trigger_of(message.place, message.id)
        if before and before.kind == "deletion":
            return None
        message = await self._service.located(message)
        if (edited := await self._read(message, via, heard=before is not None)) is None:
            return None
        if (
            (edited.text, edited.addressed) == (before.text, before.addressed)
            if before
            else not edited.addressed
        ):
            return None
        change: dict[str, object] = {
            "id": f"{edited.id}:{self._service.edit_mark}{round(edited_at.timestamp() * 1000)}",
            "kind": "edit",
            "refers_to": edited.id,
            "at": max(edited_at, edited.at),
        }
        if before:
            change |= {"threads": before.threads, "reply_to": before.reply_to}
        trigger = self._recent[edited.id] = edited.model_copy(update=change)
        if before is None:
            self._follow(replace(message, position=self._service.position_at(trigger.at)), trigger)
        return trigger

    async def deletion(self, place: Place, message_id: str, via: str = LIVE) -> Trigger | None:
        if (before := await self.trigger_of(place, message_id)) is None or before.kind == "deletion":
            return None
        deletion = self._recent[before.original_id] = Trigger(
            id=f"{before.original_id}:deleted",
            kind="deletion",
            refers_to=before.original_id,
            threads=before.threads,
            places=before.places,
            actor=before.actor,
            at=max(utcnow(), before.at),  # no service gives the time, and our clock may lag
            via=via,
            reply_to=before.reply_to,
            message_id=before.message_id,
            direct=before.direct,
        )
        return deletion

    def may_go_ahead(self, message: Message[Any]) -> bool:
        """Whether it is a stop whose meaning does not depend on the messages before it."""
        if message.own or message.author.kind != "person":
            return False
        typed = with_command(self._service.trigger(message, LIVE))
        placed = not message.place.is_top_level or message.root or (typed.command and typed.command.target)
        return is_urgent(typed) and bool(placed)

    async def preview(self, stop: Message[Any]) -> Trigger | None:
        """What a stop is to become. It is not remembered, so it is translated again in its turn."""
        return await self._read(stop, LIVE, heard=False, urgent=True)

    async def trigger_of(self, place: Place, message_id: str) -> Trigger | None:
        """What a message last became."""
        key = self._service.key(place, message_id)
        return self._recent.get(key) or await self._store.read(triggers.latest_form, key)

    async def home_of(self, place: Place, root: str | None = None) -> ThreadKey:
        """Of a direct chat or a thread, or of the conversation that began with `root`."""
        service, root = self._service, place.thread or root
        if place.direct or root is None or (place.thread and service.threads_are_channels):
            return service.thread_key(place)
        if followed := self._positions.following(Place(place.channel, root)):
            return followed.home
        known = await self.trigger_of(place.top, root)
        if known is None and (post := await self._recorded_post(place, root)):
            return post.thread
        return known.home if known else service.key(place, root)

    def _is_repeat(self, message: Message[Any]) -> bool:
        if message.fingerprint is None:
            return False
        return (
            self._first_ids.setdefault((message.place.channel, message.fingerprint), message.id) != message.id
        )

    async def _read(
        self, message: Message[Any], via: str, *, heard: bool, urgent: bool = False
    ) -> Trigger | None:
        service, place = self._service, message.place
        in_known_thread = bool(place.thread and self._positions.following(place))
        post = None if urgent and in_known_thread else await self._post_answered(message)
        if post:
            message = replace(message, parent_is_own=True)
        commands = message.author.kind == "person" and is_typed_command(message.text)
        addressed = place.direct or message.to_agent or message.parent_is_own
        if not (addressed or commands or heard or await self._hears_all(message)):
            return None
        trigger = service.trigger(message, via, await self._home(message, post))
        actor = await service.actor(message, urgent=urgent)
        answered = {"replies_to_ticket": post.ticket_id, "replies_to_write": post.write_id} if post else {}
        trigger = trigger.model_copy(update={"actor": actor, **answered})
        command = with_command(trigger).command
        # A mention alone asks for help only if it refers to nothing.
        complete = command and command.name != "spawn" and trigger.text.strip()
        return trigger if complete else await self._with_context(trigger, message)

    async def _post_answered(self, message: Message[Any]) -> OwnPost | None:
        place, parent = message.place, message.parent
        if not parent or message.parent_is_own is False or self._service.key(place, parent) in self._recent:
            return None
        post = await self._recorded_post(place, parent) or await self._service.unrecorded_post(
            message, parent
        )
        return post or await self._recorded_post(place, parent)  # its id may have come between the two looks

    async def _recorded_post(self, place: Place, message_id: str) -> OwnPost | None:
        at = self._service.address(place, self._service.thread_key(place))
        return await self._store.read(posts.by_id, at, message_id)

    async def _home(self, message: Message[Any], post: OwnPost | None) -> ThreadKey:
        place, root = message.place, message.place.thread or message.root
        if place.direct or (place.thread and self._service.threads_are_channels):
            return self._service.thread_key(place)
        if post and root in (None, message.parent):
            return post.thread
        if answered := self._recent.get(self._service.key(place, message.parent or "")):
            return answered.home
        if root:
            return await self.home_of(place, root)
        earlier = await self.trigger_of(place, message.parent) if message.parent else None
        return earlier.home if earlier else self._service.key(place, message.id)

    async def _hears_all(self, message: Message[Any]) -> bool:
        """Whether it is read although it does not address the agent."""
        place, root = message.place, message.place.thread or message.root
        if message.in_own_thread or self._wide.intersection(self._service.places(place)):
            return True
        if root is None:
            return False
        thread = Place(place.channel, root)
        if followed := self._positions.following(thread):
            return followed.since < message.position
        if self._positions.has_own(thread) or await self.trigger_of(place.top, root):
            return True
        home = await self.home_of(place, root)
        if await self._store.read(threads.binding_of, home):
            return True
        if self._service.gapless:  # there a thread keeps its position for good
            return False
        return any(it.at <= message.at for it in await self._store.read(triggers.latest_in, home, LOOK_BACK))

    async def _with_context(self, trigger: Trigger, message: Message[Any]) -> Trigger:
        """A request is worth more than what it refers to, so it does not wait long for that."""
        try:
            return await patiently(lambda: self._service.with_context(trigger, message), tries=CONTEXT_TRIES)
        except CredentialsRefused:
            raise
        except (ChannelRefused, ChannelUnavailable) as error:
            lack = Quote(
                relation="detail", author="Threadwork", text=f"What this refers to is missing. {error}"
            )
            return trigger.model_copy(update={"context": (lack,)})

    def _follow(self, message: Message[Any], trigger: Trigger) -> None:
        if self._service.gapless:
            return
        place = message.place
        if place.direct:
            self._positions.follow(place.top, trigger.home, message.position)
        if place.thread:
            self._positions.follow(place, trigger.home, message.position)
        elif not place.direct and (trigger.addressed or message.root or is_typed_command(message.text)):
            thread = message.opens or Place(place.channel, message.id)  # where it will be answered
            self._positions.follow(thread, trigger.home, message.position)

    async def _follow_own(self, message: Message[Any]) -> None:
        """A post that nobody asked for, such as a scheduled job's, may get a thread too."""
        place, thread = message.place, message.opens or Place(message.place.channel, message.id)
        if (
            self._service.gapless
            or not place.is_top_level
            or message.root
            or self._positions.following(thread)
        ):
            return
        if post := await self._recorded_post(place, message.id):
            self._positions.follow(thread, post.thread, message.position)
