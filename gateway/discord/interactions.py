"""Slash commands and buttons. Each becomes a Trigger, whose response only its sender is shown."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

import aiohttp
import discord
from sqlmodel import Session

from gateway.connector import Account
from gateway.discord.channel_reader import Engaged, Event
from gateway.discord.components import ChoiceButton, StopButton, answered_view, parse_button
from gateway.discord.location import Location
from gateway.discord.posts import own_post
from gateway.discord.response import Notice, Response
from gateway.discord.senders import Senders
from gateway.discord.slash import command_of, read_call
from gateway.stops import send_ahead
from schemas.base import headline, utcnow
from schemas.ids import ThreadKey, scoped
from schemas.ports import Inbox, InboxUnavailable
from schemas.settings.discord import DiscordSettings
from schemas.ticket import DEAD_PHASES
from schemas.trigger import Command, Trigger
from store import ledger, sight, tickets
from store.db import StoreUnavailable
from store.policies import CurrentPolicy
from workflows.rules.commands import is_urgent, with_command
from workflows.rules.gate import is_listed, standing_of
from workflows.rules.sight import Viewpoint

log = logging.getLogger(__name__)

HOLD = timedelta(seconds=10)
MAX_SUGGESTIONS = 25
MAX_SUGGESTION_CHARS = 100
UNREACHABLE = (discord.HTTPException, aiohttp.ClientError, OSError)


class Interactions:
    def __init__(
        self,
        account: Account[DiscordSettings],
        client: discord.Client,
        inbox: Inbox,
        put: Callable[[Event], None],
    ) -> None:
        self._account = account
        self._inbox = inbox
        self._put = put
        self._senders = Senders(account, client)
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)

    async def handle(self, interaction: discord.Interaction) -> None:
        if interaction.channel is None:
            return
        at = Location.of(self._account.source, interaction.channel, interaction.guild_id)
        try:
            if interaction.type is discord.InteractionType.autocomplete:
                await self._suggest(interaction, at)
            else:
                await self._carry_out(interaction, at)
        except (*UNREACHABLE, StoreUnavailable) as error:
            # Only its kind: the text of a network error can hold the address, and so the interaction's token.
            log.warning("%s could not answer %s: %s", at.source, interaction.id, type(error).__name__)

    async def _carry_out(self, interaction: discord.Interaction, at: Location) -> None:
        data: Any = interaction.data
        response, pressed = Response(interaction, self._account), data.get("custom_id", "")
        question = interaction.message if isinstance(parse_button(pressed), ChoiceButton) else None
        # While Discord answers 5xx, discord.py tries an acknowledgement again for half a minute.
        ahead = asyncio.create_task(send_ahead(lambda: self._held(interaction, at), self._inbox, UNREACHABLE))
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
            trigger = await self._translate(interaction, at)
            refusal = await self._refusal(trigger) if trigger and question else None
        except (*UNREACHABLE, StoreUnavailable):
            return await response.say("unavailable")
        if trigger is None or refusal:
            return await response.say(refusal or "unknown")
        held_until = utcnow() + HOLD
        if not await self._submit(trigger.model_copy(update={"held_until": held_until}), at):
            return await response.say("unavailable")
        if question:
            with suppress(*UNREACHABLE):  # the answer is on its way all the same
                await interaction.edit_original_response(view=answered_view(question, pressed))
        return await response.collect(trigger.id, held_until)

    async def _held(self, interaction: discord.Interaction, at: Location) -> Trigger | None:
        trigger = await self._translate(interaction, at)
        return trigger and trigger.model_copy(update={"held_until": utcnow() + HOLD})

    async def _refusal(self, choice: Trigger) -> Notice | None:
        """A guest's words reach an agent as context, but a choice settles its question for everyone."""
        store = self._account.store
        ticket = await store.read(tickets.get, choice.replies_to_ticket or "")
        if ticket is None or ticket.phase in DEAD_PHASES:
            return "unknown"
        standing = standing_of(choice, await store.read(self._policy.read))
        listed = standing.listed and ticket.agent.id in standing.agents
        return None if listed or choice.sender == ticket.mandate.sender_key else "not_yours"

    async def _submit(self, trigger: Trigger, at: Location) -> bool:
        try:
            await self._inbox.submit([trigger])
        except InboxUnavailable as error:
            log.warning("%s could not pass on %s. %s", at.source, trigger.id, error)
            return False
        if at.is_thread:
            self._put(Engaged(at))
        return True

    async def _translate(self, interaction: discord.Interaction, at: Location) -> Trigger | None:
        """None for a command or a button that this release does not have."""
        data: Any = interaction.data
        home = at.home(interaction.id)
        if interaction.type is discord.InteractionType.application_command:
            try:
                command, text = command_of(data)
            except ValueError:
                return None
            return await self._trigger(interaction, at, home, via="slash command", command=command, text=text)
        match parse_button(data.get("custom_id", "")):
            case StopButton(ticket_id):
                command = Command(name="stop", target=ticket_id)
                return await self._trigger(
                    interaction, at, home, via="button", command=command, text=f"/stop {ticket_id}"
                )
            case ChoiceButton() as button if interaction.message:
                if found := await self._account.store.read(_choice, at, button, interaction.message):
                    thread, text = found
                    aim = {"replies_to_ticket": button.ticket_id, "only_a_reply": True}
                    home = home if at.is_thread else thread
                    choice = await self._trigger(interaction, at, home, via="button", text=text, **aim)
                    # An agent wrote these words, so "Stop" or "/spawn ..." must not pass for a command.
                    is_command = with_command(choice).command is not None
                    return choice.model_copy(update={"text": f'"{text}"'}) if is_command else choice
        return None

    async def _suggest(self, interaction: discord.Interaction, at: Location) -> None:
        data: Any = interaction.data
        focused = next(option for option in read_call(data)[1] if option.get("focused"))
        policy = await self._account.store.read(self._policy.read)
        own = policy.sources.get(at.source)
        offers: dict[str, str] = {}
        # Labels say what people have asked for, which is not for everyone who can type a slash.
        if own and is_listed(await self._senders.actor(interaction.user, at.guild_id), own.allow_from):
            if focused["name"] == "agent":
                offers = {agent.id: agent.id for agent in policy.agents}
            else:
                view = Viewpoint(scoped(at.source, interaction.user.id), at.key, at.places)
                cards = await self._account.store.read(sight.suggestions, view)
                offers = {card.id: f"{card.number}. {card.label} ({card.phase})" for card in cards}
        typed = str(focused["value"]).lower()
        choices = [
            discord.app_commands.Choice(name=headline(name, MAX_SUGGESTION_CHARS), value=value)
            for value, name in offers.items()
            if typed in name.lower() or value.startswith(typed)
        ]
        await interaction.response.autocomplete(choices[:MAX_SUGGESTIONS])

    async def _trigger(
        self, interaction: discord.Interaction, at: Location, home: ThreadKey, **fields: Any
    ) -> Trigger:
        return Trigger(
            id=scoped(at.source, interaction.id),
            threads=at.threads(home),
            places=at.places,
            actor=await self._senders.actor(interaction.user, at.guild_id),
            at=interaction.created_at,
            reply_to=at.address(home),
            addressed=True,
            direct=at.kind == "dm",
            **fields,
        )


def _choice(
    session: Session, at: Location, button: ChoiceButton, question: discord.Message
) -> tuple[ThreadKey, str] | None:
    """The Thread that was asked, and the whole of the choice: a label holds only its start."""
    post = own_post(session, at, question.id, question)
    if not (post and post.write_id and (write := ledger.get(session, post.write_id))):
        return None
    choices = ledger.reply_of(write).choices
    return (post.thread, choices[button.index]) if button.index < len(choices) else None
