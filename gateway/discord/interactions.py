"""Slash commands and buttons. Each becomes a Trigger, whose response only its sender is shown."""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import aiohttp
import discord
from sqlmodel import Session

from gateway.discord.components import answered_view
from gateway.discord.members import Senders
from gateway.discord.messages import place_of
from gateway.discord.readback import unrecorded_post
from gateway.discord.response import Response
from gateway.discord.slash import command_of, read_call
from gateway.kit import posts
from gateway.kit.buttons import HOLD, ChoiceButton, Chosen, StopButton, parse_button, refusal_of
from gateway.kit.events import Acted, Message, Place
from gateway.kit.service import ChatService
from gateway.kit.stops import send_ahead
from schemas.address import Address
from schemas.base import headline, utcnow
from schemas.ids import ThreadKey
from schemas.ports import InboxUnavailable
from schemas.trigger import Trigger
from store import sight
from store.db import StoreUnavailable
from store.policies import CurrentPolicy
from workflows.rules.commands import is_urgent
from workflows.rules.gate import is_listed
from workflows.rules.sight import Viewpoint

if TYPE_CHECKING:
    from gateway.kit.feed import Feed

log = logging.getLogger(__name__)

MAX_SUGGESTIONS = 25
MAX_SUGGESTION_CHARS = 100
UNREACHABLE = (discord.HTTPException, aiohttp.ClientError, OSError)


class Interactions:
    def __init__(self, service: ChatService[Any], feed: "Feed", senders: Senders) -> None:
        self._service, self._feed, self._senders = service, feed, senders
        self._source, self._store = service.account.source, service.account.store
        self._policy = CurrentPolicy(service.account.deployment.settings.current_policy)

    async def handle(self, interaction: discord.Interaction) -> None:
        if interaction.channel is None:
            return
        at = place_of(interaction.channel, interaction.guild_id)
        try:
            if interaction.type is discord.InteractionType.autocomplete:
                await self._suggest(interaction, at)
            else:
                await self._carry_out(interaction, at)
        except (*UNREACHABLE, StoreUnavailable) as error:
            # Only its kind: the text of a network error can hold the address, and so the interaction's token.
            log.warning("%s could not answer %s: %s", self._source, interaction.id, type(error).__name__)

    async def _carry_out(self, interaction: discord.Interaction, at: Place) -> None:
        data: Any = interaction.data
        response, pressed = Response(interaction, self._service.account), data.get("custom_id", "")
        question = interaction.message if isinstance(parse_button(pressed), ChoiceButton) else None
        # While Discord answers 5xx, discord.py tries an acknowledgement again for half a minute.
        ahead = asyncio.create_task(
            send_ahead(lambda: self._held(interaction, at), self._feed.inbox, self._service.is_outage)
        )
        try:
            await response.acknowledge(thinking=question is None)
        except UNREACHABLE:
            # The sender is told that it failed, and will try again. A stop must not wait for that.
            if (stop := await self._translate(interaction, at)) and is_urgent(stop):
                await self._submit(stop, at)
            raise
        finally:
            ahead.cancel()
        try:
            trigger = await self._held(interaction, at)
            refusal = (
                await self._store.read(refusal_of, trigger, self._policy) if trigger and question else None
            )
        except (*UNREACHABLE, StoreUnavailable):
            return await response.say("unavailable")
        if trigger is None or refusal:
            return await response.say(refusal or "unknown")
        if not await self._submit(trigger, at):
            return await response.say("unavailable")
        if question:
            with suppress(*UNREACHABLE):  # the answer is on its way all the same
                await interaction.edit_original_response(view=answered_view(question, pressed))
        return await response.collect(trigger)

    async def _held(self, interaction: discord.Interaction, at: Place) -> Trigger | None:
        trigger = await self._translate(interaction, at)
        return trigger and trigger.model_copy(update={"held_until": utcnow() + HOLD})

    async def _submit(self, trigger: Trigger, at: Place) -> bool:
        try:
            await self._feed.inbox.submit([trigger])
        except InboxUnavailable as error:
            log.warning("%s could not pass on %s. %s", self._source, trigger.id, error)
            return False
        if not at.is_top_level:
            self._feed.put(Acted(at))
        return True

    async def _translate(self, interaction: discord.Interaction, at: Place) -> Trigger | None:
        """None for a command or a button that this release does not have."""
        data: Any = interaction.data
        if interaction.type is discord.InteractionType.application_command:
            try:
                command, text = command_of(data)
            except ValueError:
                return None
            trigger = await self._trigger(interaction, at, "slash command")
            return trigger.model_copy(update={"command": command, "text": text})
        match parse_button(data.get("custom_id", "")):
            case StopButton() as button:
                return button.pressed(await self._trigger(interaction, at, "button"))
            case ChoiceButton() as button if interaction.message:
                here = self._service.address(at, self._service.thread_key(at))
                if found := await self._store.read(_choice, here, button, interaction.message):
                    question, words = found
                    home = question.thread if at.is_top_level else None
                    return button.pressed(
                        await self._trigger(interaction, at, "button", home), words, question
                    )
        return None

    async def _suggest(self, interaction: discord.Interaction, at: Place) -> None:
        data: Any = interaction.data
        focused = next(option for option in read_call(data)[1] if option.get("focused"))
        policy = await self._store.read(self._policy.read)
        own = policy.sources.get(self._source)
        offers: dict[str, str] = {}
        # Labels say what people have asked for, which is not for everyone who can type a slash.
        typing = await self._trigger(interaction, at, "slash command")
        if own and is_listed(typing.actor, own.allow_from):
            if focused["name"] == "agent":
                offers = {agent.id: agent.id for agent in policy.agents}
            else:
                view = Viewpoint(typing.sender, self._service.thread_key(at), typing.places)
                cards = await self._store.read(sight.suggestions, view)
                offers = {card.id: f"{card.number}. {card.label} ({card.phase})" for card in cards}
        typed = str(focused["value"]).lower()
        choices = [
            discord.app_commands.Choice(name=headline(name, MAX_SUGGESTION_CHARS), value=value)
            for value, name in offers.items()
            if typed in name.lower() or value.startswith(typed)
        ]
        await interaction.response.autocomplete(choices[:MAX_SUGGESTIONS])

    async def _trigger(
        self, interaction: discord.Interaction, at: Place, via: str, home: ThreadKey | None = None
    ) -> Trigger:
        """As for a message with no words, to which nothing can be a reply."""
        act = Message(
            native=interaction,
            place=at,
            id=str(interaction.id),
            position=interaction.id,
            at=interaction.created_at,
            author=await self._senders.actor(interaction.user, interaction.guild_id),
            text="",
            to_agent=True,
        )
        trigger = self._service.trigger(act, via, home)
        reply_to = self._service.address(at, trigger.home)
        return trigger.model_copy(update={"message_id": None, "reply_to": reply_to})


def _choice(
    session: Session, at: Address, button: ChoiceButton, question: discord.Message
) -> tuple[posts.OwnPost, Chosen] | None:
    """The post that asked, and the whole of the choice."""
    post = posts.by_id(session, at, str(question.id)) or unrecorded_post(session, at, question)
    words = button.words(session, post) if post else None
    return (post, words) if post and words is not None else None
