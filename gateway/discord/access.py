"""Who may read a place. The bot usually sees more than the person for whom an agent works."""

import discord

from gateway.discord.rest import Rest


async def may_read(rest: Rest, channel_id: str, user_id: str | None) -> bool:
    """With no `user_id`, whether everyone in its server may. A DM is open to nobody."""
    if not (channel_id.isascii() and channel_id.isdigit()):
        return False
    async with rest.calling(channel_id, "View Channel") as client:
        try:
            return await _may_read(client, int(channel_id), int(user_id) if user_id else None)
        except (discord.NotFound, discord.Forbidden):  # the place, or their membership of it
            return False


async def _may_read(client: discord.Client, channel_id: int, user_id: int | None) -> bool:
    place = await client.fetch_channel(channel_id)
    if not isinstance(place, discord.abc.GuildChannel | discord.Thread):
        return False
    # Only a channel that is fetched through its server knows that server's roles.
    guild = await client.fetch_guild(place.guild.id, with_counts=False)
    channel = await guild.fetch_channel(place.parent_id if isinstance(place, discord.Thread) else place.id)
    has = channel.permissions_for(await guild.fetch_member(user_id) if user_id else guild.default_role)
    if not (has.view_channel and has.read_message_history):
        return False
    if isinstance(place, discord.Thread) and place.is_private() and not has.manage_threads:
        return user_id is not None and bool(await place.fetch_member(user_id))
    return True
