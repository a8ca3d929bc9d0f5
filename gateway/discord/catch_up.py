"""Where to look for what happened while no connection was open. Discord replays nothing after a fresh login."""

import logging
from collections.abc import AsyncIterator
from contextlib import suppress

import discord

from schemas.ids import SourceId

log = logging.getLogger(__name__)

Talking = discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread


async def recent_channels(source: SourceId, channel: discord.abc.GuildChannel, since: int) -> list[Talking]:
    """The channel, and those of its threads that were open at some time after the position `since`.

    The channel comes first, because a request there brings the thread made from it into scope.
    """
    permissions = channel.permissions_for(channel.guild.me)
    if not permissions.view_channel:
        return []
    if not permissions.read_message_history:
        log.warning(
            "%s cannot catch up on #%s: give the bot the Read Message History permission there.",
            source,
            channel.name,
        )
        return []
    threads = {active.id: active for active in channel.guild.threads if active.parent_id == channel.id}
    async for archived in _archived_since(channel, since):
        threads.setdefault(archived.id, archived)
    return [each for each in (channel, *threads.values()) if isinstance(each, Talking)]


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
