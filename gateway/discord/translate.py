"""Turns Discord's messages, edits and deletions into Triggers."""

from contextlib import suppress

import discord

from gateway.connector import Account
from gateway.discord.content import attachments_of, enclosures, quote, stickers_of
from gateway.discord.location import Location
from gateway.discord.mentions import Mentions, read_mentions
from gateway.discord.posts import own_post
from gateway.discord.scope import Scope
from gateway.discord.senders import Senders, roleless
from schemas.base import utcnow
from schemas.ids import scoped
from schemas.settings.discord import DiscordSettings
from schemas.trigger import Quote, Trigger
from workflows.rules.commands import is_typed_command, is_urgent, with_command

LIVE = "live event"
CATCH_UP = "catch-up"
SPOKEN_TYPES = (discord.MessageType.default, discord.MessageType.reply)


class Translator:
    """Each method gives None for an event that is outside the listening scope, or was seen a moment ago."""

    def __init__(self, account: Account[DiscordSettings], client: discord.Client, scope: Scope) -> None:
        self._source = account.source
        self._store = account.store
        self._client = client
        self._scope = scope
        self._senders = Senders(account, client)

    async def message(
        self, at: Location, message: discord.Message, via: str, *, heard: bool
    ) -> Trigger | None:
        """`heard`: the place has just had a Trigger."""
        if self._scope.recent(message.id):
            return None
        trigger = await self._read(at, message, via, heard and at.is_thread)
        return trigger and self._remember(message.id, trigger)

    def reads_as_stop(self, at: Location, message: discord.Message) -> bool:
        """By its words alone."""
        return is_urgent(with_command(_plain(at, message, self._mentions(message).text, LIVE)))

    async def preview(self, at: Location, message: discord.Message) -> Trigger | None:
        """What a live message is to become. It is not remembered, so it will be translated again."""
        return await self._read(at, message, LIVE, False)

    async def edit(self, at: Location, message: discord.Message) -> Trigger | None:
        # Discord also sends an update for a pin or a link's preview, and those set no time of edit.
        if message.edited_at is None or (edited := await self._read(at, message, LIVE, False)) is None:
            return None
        before = await self._scope.trigger_of(message.id)
        if before is None and not edited.addressed:
            return None
        if before and (edited.text, edited.addressed) == (before.text, before.addressed):
            return None
        change = {
            "id": f"{edited.id}:edit:{round(message.edited_at.timestamp() * 1000)}",
            "kind": "edit",
            "refers_to": edited.id,
            "at": max(message.edited_at, edited.at),
        }
        if before:
            change |= {"threads": before.threads, "reply_to": before.reply_to}
        return self._remember(message.id, edited.model_copy(update=change))

    async def deletion(self, message_id: int) -> Trigger | None:
        if (before := await self._scope.trigger_of(message_id)) is None or before.kind == "deletion":
            return None
        deletion = Trigger(
            id=f"{before.original_id}:deleted",
            kind="deletion",
            refers_to=before.original_id,
            threads=before.threads,
            places=before.places,
            actor=before.actor,
            at=max(utcnow(), before.at),  # Discord gives no time, and our clock may lag
            via=LIVE,
            reply_to=before.reply_to,
            message_id=before.message_id,
            direct=before.direct,
        )
        return self._remember(message_id, deletion)

    def _remember(self, message_id: int, trigger: Trigger) -> Trigger:
        self._scope.remember(message_id, trigger)
        return trigger

    async def _read(self, at: Location, message: discord.Message, via: str, heard: bool) -> Trigger | None:
        if message.type not in SPOKEN_TYPES or self._scope.is_own(message):
            return None
        mentions = self._mentions(message)
        parent_id, parent = _replied_to(message)
        post = None
        if parent_id and (parent is None or self._scope.is_own(parent)):
            post = await self._store.read(own_post, at, parent_id, parent)
        to_agent = post is not None or (parent is not None and self._scope.is_own(parent))
        addressed = at.kind == "dm" or mentions.agent or to_agent
        commands = not message.author.bot and is_typed_command(mentions.text)
        if not (addressed or commands or heard or await self._scope.hears_all(at)):
            return None

        home = at.home(message.id)
        if parent_id and not at.is_thread:
            if post:
                home = post.thread
            elif earlier := await self._scope.trigger_of(parent_id):
                home = earlier.home
        to_another = mentions.others or (parent is not None and parent.author.id != message.author.id)
        trigger = _plain(at, message, mentions.text or stickers_of(message), via)
        rest = {
            "threads": at.threads(home),
            "reply_to": at.address(home, message.id),
            "addressed": addressed,
            "aimed_elsewhere": to_another and not addressed,
            "replies_to_ticket": post.ticket_id if post else None,
            "actor": await self._senders.actor(message.author, at.guild_id, webhook=bool(message.webhook_id)),
        }
        trigger = trigger.model_copy(update=rest)
        context = (*await self._background(at, trigger, message, parent), *enclosures(message))
        files = trigger.attachments
        if parent and addressed and not to_agent:  # "what is this?", to a screenshot
            files += attachments_of(parent)
        return trigger.model_copy(update={"context": context, "attachments": files})

    def _mentions(self, message: discord.Message) -> Mentions:
        # Discord's picker often offers the bot's managed role in place of the bot.
        agents = self._client.user, message.guild and message.guild.self_role
        return read_mentions(message.content, {agent.id for agent in agents if agent})

    async def _background(
        self, at: Location, trigger: Trigger, message: discord.Message, parent: discord.Message | None
    ) -> list[Quote]:
        """The message that it replies to or else, for a request, its discord thread's opener."""
        command = with_command(trigger).command
        if command and command.name != "spawn":
            return []
        if parent:
            return [quote("reply", parent)]
        if not (trigger.addressed or command) or at.parent_id is None or message.id == at.id:
            return []
        # An opener has its thread's id. A forum keeps it inside the thread, a channel outside.
        inside = isinstance(self._client.get_channel(at.parent_id), discord.ForumChannel)
        opener = discord.utils.get(self._client.cached_messages, id=at.id)
        if opener is None:
            with suppress(discord.NotFound, discord.Forbidden):
                holder = self._client.get_partial_messageable(at.id if inside else at.parent_id)
                opener = await holder.fetch_message(at.id)
        return [quote("opener", opener)] if opener and opener.type in SPOKEN_TYPES else []


def _plain(at: Location, message: discord.Message, text: str, via: str) -> Trigger:
    """What takes no look-up."""
    home = at.home(message.id)
    return Trigger(
        id=scoped(at.source, message.id),
        threads=at.threads(home),
        places=at.places,
        actor=roleless(message.author, webhook=bool(message.webhook_id)),
        text=text,
        at=message.created_at,
        via=via,
        reply_to=at.address(home, message.id),
        message_id=str(message.id),
        link=at.link(message.id),
        direct=at.kind == "dm",
        attachments=attachments_of(message),
    )


def _replied_to(message: discord.Message) -> tuple[int | None, discord.Message | None]:
    """The id of the message that this one replies to, and that message unless it is gone."""
    if message.type is not discord.MessageType.reply or message.reference is None:
        return None, None
    resolved = message.reference.resolved
    return message.reference.message_id, resolved if isinstance(resolved, discord.Message) else None
