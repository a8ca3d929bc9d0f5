"""Finds what happened while no connection was open. Discord replays nothing after a fresh login."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Literal

import discord

from gateway.discord.location import Location
from schemas.ids import SourceId

log = logging.getLogger(__name__)


async def unread_places(
    source: SourceId, channel: discord.abc.GuildChannel, position: Callable[[Location], int], since: int
) -> list[tuple[Location, discord.abc.Messageable]]:
    """The channel and its discord threads, where something is new. Nothing before `since` is.

    The channel comes first, because a request there brings the thread made from it into scope.
    """
    guild = channel.guild
    permissions = channel.permissions_for(guild.me)
    if not permissions.view_channel:
        return []
    if not permissions.read_message_history:
        log.warning(
            "%s cannot catch up on #%s: give the bot the Read Message History permission there.",
            source,
            channel.name,
        )
        return []
    candidates: dict[int, discord.abc.Snowflake] = {channel.id: channel}
    candidates |= {active.id: active for active in guild.threads if active.parent_id == channel.id}
    async for archived in _archived_since(channel, since):
        candidates.setdefault(archived.id, archived)
    unread: list[tuple[Location, discord.abc.Messageable]] = []
    for candidate in candidates.values():
        at = Location.of(source, candidate, guild.id)
        last = getattr(candidate, "last_message_id", None) or 0
        if isinstance(candidate, discord.abc.Messageable) and last > position(at):
            unread.append((at, candidate))
    return unread


async def _archived_since(channel: discord.abc.GuildChannel, position: int) -> AsyncIterator[discord.Thread]:
    if not isinstance(channel, discord.TextChannel | discord.ForumChannel):
        return
    since = discord.utils.snowflake_time(position)
    with suppress(discord.Forbidden, discord.NotFound):
        async for discord_thread in channel.archived_threads(limit=None):  # the latest first
            if discord_thread.archive_timestamp < since:
                break
            yield discord_thread
        if isinstance(channel, discord.TextChannel) and not channel.is_news():
            # These come by id, so an old one may have been archived last.
            async for discord_thread in channel.archived_threads(private=True, joined=True, limit=None):
                yield discord_thread


async def messages_after(
    at: Location, place: discord.abc.Messageable, position: int
) -> AsyncIterator[discord.Message]:
    """Oldest first."""
    try:
        async for message in place.history(after=discord.Object(position), limit=None):
            yield message
    except (discord.Forbidden, discord.NotFound) as error:
        log.warning("%s cannot catch up on channel %s: %s", at.source, at.id, error.text)


async def fate_of(client: discord.Client, thread_id: int) -> Literal["archived", "deleted"] | None:
    """What has become of a discord thread. None: it is open, or hidden from the bot."""
    try:
        found = client.get_channel(thread_id) or await client.fetch_channel(thread_id)
    except discord.NotFound:
        return "deleted"
    except discord.Forbidden:
        return None
    return "archived" if isinstance(found, discord.Thread) and found.archived else None
