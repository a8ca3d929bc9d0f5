"""Makes a Discord thread ready to be bound. Doing it again, after any failure, gives the same thread."""

import logging
from contextlib import suppress
from typing import Final

import discord

from gateway.connector import Account
from gateway.discord import errors, markup, thread_claims
from gateway.discord.names import Names
from gateway.discord.pacing import BucketEmpty
from gateway.discord.readback import CLOCK_SLACK
from gateway.discord.rest import Rest
from gateway.discord.webhooks import Webhooks
from gateway.kit.bindings import BindingHooks, NoThreadsForNow, NoThreadsHere
from schemas.address import Address
from schemas.base import headline, utcnow
from schemas.binding import BindingPlace
from schemas.hooks import Subagent
from schemas.ids import scoped
from schemas.ports import ChannelRefused
from schemas.settings.discord import DiscordSettings

log = logging.getLogger(__name__)

MAX_LABEL_CHARS = 100
UNTITLED = "💬"  # in any language
# Discord's longest idle time, whatever the TTL is now: `/session ttl` may lengthen it.
ARCHIVE_MINUTES: Final = 10080
Parent = discord.TextChannel | discord.ForumChannel


class DiscordThreads(BindingHooks):
    def __init__(
        self, account: Account[DiscordSettings], rest: Rest, webhooks: Webhooks, names: Names
    ) -> None:
        super().__init__(account)
        self._rest, self._webhooks, self._names, self._store = rest, webhooks, names, account.store

    async def new_thread(self, subagent: Subagent, message: str | None) -> BindingPlace:
        return await self.create(subagent, subagent.requester, message)

    async def adopt(self, at: Address) -> BindingPlace:
        """The Discord thread that `at` is in."""
        async with self._rest.calling(at.channel, "View Channel") as client:
            return await self._place(client, at, await _existing(client, int(at.channel)))

    async def create(self, subagent: Subagent, at: Address, message: str | None) -> BindingPlace:
        """A Discord thread in the channel of `at`: the one on `message`, if there is one to hang it from."""
        if at.extra.get("place") == "dm":
            raise ChannelRefused("A direct message cannot have threads; ask in a server's channel instead.")
        async with self._rest.calling(at.channel, "View Channel") as client:
            parent = await client.fetch_channel(int(at.channel))
            if isinstance(parent, discord.Thread):
                if parent.is_private():
                    raise ChannelRefused(
                        "A new thread would show this private thread's work to the whole channel; "
                        "ask without a thread, or in the channel."
                    )
                parent, message = await client.fetch_channel(parent.parent_id), None
        if not isinstance(parent, Parent):
            raise NoThreadsHere("This kind of channel cannot have threads; ask in a text channel or a forum.")
        label = await self._names.written_out(subagent.label, parent.guild.id)
        subagent = subagent.model_copy(update={"label": label})
        needs = "Create Public Threads" if isinstance(parent, discord.TextChannel) else "Create Posts"
        async with self._rest.calling(str(parent.id), needs) as client:
            made = None
            try:
                if message and isinstance(parent, discord.TextChannel):
                    made = await _on_message(client, parent, int(message), subagent)
                made = made or await self._standalone(client, parent, subagent)
            except BucketEmpty as empty:
                raise NoThreadsForNow(empty.seconds) from None
            return await self._place(client, at, made)

    async def _standalone(self, client: discord.Client, parent: Parent, subagent: Subagent) -> discord.Thread:
        """This route has no idempotency key. So a later attempt looks for a thread of that name that nobody has."""
        ticket_id, now = subagent.ticket_id, utcnow()
        if earlier := await self._store.write(thread_claims.begin, self._source, ticket_id, now):
            since = discord.utils.time_snowflake(self._rest.on_discord_clock(earlier.at) - CLOCK_SLACK)
            for active in await parent.guild.active_threads():
                ours = client.user is not None and active.owner_id == client.user.id
                alike = (
                    ours
                    and active.id >= since
                    and (active.parent_id, active.name) == (parent.id, _title(subagent))
                )
                if str(active.id) == earlier.thread and active.parent_id == parent.id:
                    return active
                if alike and earlier.thread is None and await self._claim(ticket_id, active):
                    return active
        while not await self._claim(ticket_id, made := await _create_standalone(parent, subagent)):
            log.info("A Ticket of the same name took the thread %s for its own.", made.id)
        return made

    async def _claim(self, ticket_id: str, discord_thread: discord.Thread) -> bool:
        return await self._store.write(thread_claims.claim, self._source, ticket_id, str(discord_thread.id))

    async def _place(
        self, client: discord.Client, at: Address, discord_thread: discord.Thread
    ) -> BindingPlace:
        thread_id, parent_id = str(discord_thread.id), str(discord_thread.parent_id)
        webhook = await self._webhooks.of(client, parent_id)
        address = Address(
            thread=scoped(at.source, thread_id),
            channel=thread_id,
            persona=True,
            extra={"place": "thread", "guild": str(discord_thread.guild.id), "parent": parent_id},
        )
        webhook_id = str(webhook.id) if webhook else None
        return BindingPlace(address=address, channel_id=parent_id, thread_id=thread_id, webhook_id=webhook_id)


def _title(subagent: Subagent) -> str:
    """A request with no words has its Ticket's id for a label, which tells people nothing."""
    label = "" if subagent.label == subagent.ticket_id else subagent.label
    return headline(markup.as_name(label), MAX_LABEL_CHARS) or UNTITLED


async def _existing(client: discord.Client, thread_id: int) -> discord.Thread:
    found = await client.fetch_channel(thread_id)
    assert isinstance(found, discord.Thread)
    if found.auto_archive_duration < ARCHIVE_MINUTES:
        try:
            await found.edit(archived=False, auto_archive_duration=ARCHIVE_MINUTES)
        except BucketEmpty:
            log.warning("Discord may archive the thread %s early: it allows no change to it now.", thread_id)
        except discord.Forbidden:
            log.warning("Discord may archive the thread %s early; give the bot Manage Threads.", thread_id)
    return found


async def _on_message(
    client: discord.Client, parent: discord.TextChannel, message_id: int, subagent: Subagent
) -> discord.Thread | None:
    """None if the message is gone."""
    try:
        return await parent.create_thread(
            name=_title(subagent),
            message=discord.Object(message_id),
            auto_archive_duration=ARCHIVE_MINUTES,
        )
    except BucketEmpty:
        with suppress(discord.NotFound):  # an earlier attempt may have made it
            return await _existing(client, message_id)
        raise
    except discord.HTTPException as error:
        if error.code == errors.THREAD_EXISTS:  # it has the message's id
            return await _existing(client, message_id)
        if error.code == errors.UNKNOWN_MESSAGE:
            return None
        raise


async def _create_standalone(parent: Parent, subagent: Subagent) -> discord.Thread:
    name = _title(subagent)
    if isinstance(parent, discord.TextChannel):
        public = discord.ChannelType.public_thread
        return await parent.create_thread(name=name, type=public, auto_archive_duration=ARCHIVE_MINUTES)
    tags = (
        sorted(parent.available_tags, key=lambda tag: tag.moderated)[:1] if parent.flags.require_tag else []
    )
    post = await parent.create_thread(
        name=name,
        content=markup.literal(_title(subagent)),
        applied_tags=tags,
        auto_archive_duration=ARCHIVE_MINUTES,
    )
    return post.thread
