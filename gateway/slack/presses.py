"""A press of a button becomes a Trigger, whose response only the presser is shown."""

import logging
from functools import partial
from typing import Any

from cachetools import LRUCache

from gateway.kit import buttons, posts
from gateway.kit.buttons import ChoiceButton, Notice, StopButton
from gateway.kit.events import Acted, Place
from gateway.kit.feed import Feed
from gateway.kit.reader import Acknowledge
from gateway.kit.retry import asked_pause, patiently
from gateway.kit.service import ChatService
from gateway.slack import blocks
from gateway.slack.api import Api
from gateway.slack.directory import Directory
from gateway.slack.wire import POST, Posting, place_of
from schemas.base import utcnow
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.trigger import Trigger
from store.db import StoreUnavailable
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

MAX_ANSWERED = 1_000
TRIES = 4


class Presses:
    def __init__(self, service: ChatService[Posting], feed: Feed, api: Api, directory: Directory) -> None:
        self._service, self._account, self._feed = service, service.account, feed
        self._api, self._directory = api, directory
        self._policy = CurrentPolicy(self._account.deployment.settings.current_policy)
        # Slack has no disabled button.
        self._answered: LRUCache[tuple[str, str], bool] = LRUCache(MAX_ANSWERED)

    async def take(self, payload: dict[str, Any], acknowledge: Acknowledge) -> None:
        post = Posting.model_validate(payload["message"])
        place = place_of(payload["channel"]["id"], post.root)
        try:
            press = await patiently(partial(self._trigger, payload, place, post), tries=TRIES)
        except (ChannelUnavailable, StoreUnavailable):
            press = "unavailable"
        if isinstance(press, str):
            await acknowledge()
            return await self._whisper(place, payload["user"]["id"], buttons.worded(press, self._account))

        async def taken() -> None:
            self._feed.spawn(self._respond(place, post, press))
            await acknowledge()

        return self._feed.put(Acted(place, press), taken)

    async def _trigger(self, payload: dict[str, Any], place: Place, post: Posting) -> Trigger | Notice:
        action, user, me = payload["actions"][0], payload["user"], await self._api.identity()
        if (button := buttons.parse_button(action["action_id"])) is None:
            return "unknown"
        as_message = Posting(
            ts=action["action_ts"], user=user["id"], team=user.get("team_id"), thread_ts=post.root
        )
        message = as_message.read(place.channel, me)
        actor = await self._service.actor(message, urgent=isinstance(button, StopButton))
        home = await self._feed.translator.home_of(place, post.ts)
        own = {"actor": actor, "addressed": True, "message_id": None, "link": None}
        own |= {"reply_to": self._service.address(place, home), "held_until": utcnow() + buttons.HOLD}
        press = self._service.trigger(message, "button", home).model_copy(update=own)
        if isinstance(button, StopButton):
            return button.pressed(press)
        return await self._choice(button, press, post.mark(POST, me), post.ts)

    async def _choice(
        self, button: ChoiceButton, press: Trigger, key: str | None, ts: str
    ) -> Trigger | Notice:
        store, at = self._account.store, press.reply_to
        question = await store.read(posts.by_id, at, ts) or await store.read(posts.by_key, at, key or "")
        if not (question and (words := await store.read(button.words, question))):
            return "unknown"
        choice = button.pressed(press, words, question)
        if refusal := await store.read(buttons.refusal_of, choice, self._policy):
            return refusal
        if (at.channel, ts) in self._answered:
            return "unknown"
        self._answered[at.channel, ts] = True
        return choice

    async def _respond(self, place: Place, post: Posting, press: Trigger) -> None:
        if press.only_a_reply:  # everyone sees what was chosen, in place of the buttons
            settled = blocks.answered(post.blocks, press.actor.name, press.text)
            await self._try("chat.update", channel=place.channel, ts=post.ts, text=post.text, blocks=settled)
        seen = 0
        async for replies in buttons.responses(self._account, press):
            for reply in replies[seen:]:
                if reply.held and reply.text and reply.kind != "receipt":
                    await self._whisper(place, press.actor.id, reply.text)
            seen = len(replies)
        if not seen:
            await self._whisper(place, press.actor.id, buttons.worded("queued", self._account))

    async def _whisper(self, place: Place, user: str, text: str) -> None:
        where = {"channel": place.channel, "thread_ts": place.thread, "user": user}
        await self._try("chat.postEphemeral", **where, **blocks.content(text))

    async def _try(self, method: str, **arguments: Any) -> None:
        """The press counts all the same. Only a rate limit shows that the call had no effect, and may be repeated."""
        try:
            call = partial(self._api.call, method, **arguments)
            await patiently(call, passes=lambda error: bool(asked_pause(error)), tries=TRIES)
        except (ChannelRefused, ChannelUnavailable) as error:
            log.warning("%s could not respond to a button. %s", self._account.source, error)
