"""Discord's errors, as the Channel port's."""

import discord

from schemas.base import headline
from schemas.phrases.render import worded
from schemas.ports import ChannelRefused, ChannelUnavailable

UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
UNKNOWN_USER = 10013
UNKNOWN_WEBHOOK = 10015
MISSING_ACCESS = 50001
CANNOT_DM = 50007
MISSING_PERMISSIONS = 50013
BAD_WEBHOOK_TOKEN = 50027
INVALID_RECIPIENT = 50033
INVALID_FORM = 50035
THREAD_ARCHIVED = 50083
REACTION_BLOCKED = 90001
REPLY_NEEDS_HISTORY = 160002
THREAD_EXISTS = 160004

CLOSED_FOR_BAD_TOKEN = 4004
CLOSED_FOR_SHARDING = 4011

PORTAL = "https://discord.com/developers/applications"
NO_INTENT = f"The bot lacks an intent that it needs: turn on Message Content Intent under Bot at {PORTAL}."

# Slow mode and write limits. They pass by themselves, whichever status they come with.
_PASSING = {20016, 20028, 20029, 30046, 130000}
_CAUSES = {
    UNKNOWN_CHANNEL: "discord_channel_gone",
    MISSING_ACCESS: "discord_cannot_see",
    MISSING_PERMISSIONS: "discord_lacks_permission",
    40005: "discord_too_large",
    50045: "discord_too_large",
    40058: "discord_forum",
    CANNOT_DM: "discord_cannot_dm",
    160005: "discord_locked",
    160006: "discord_too_many_threads",
    200000: "discord_automod",
    200001: "discord_automod",
}
_BY_STATUS = {403: "discord_lacks_permission", 413: "discord_too_large"}


def bad_token(key: str) -> ChannelRefused:
    return ChannelRefused(worded("discord_bad_token", portal=PORTAL, key=key))


def has_intent(application: discord.AppInfo) -> bool:
    return application.flags.gateway_message_content or application.flags.gateway_message_content_limited


def fix_for_connecting(error: discord.DiscordException, key: str) -> str | None:
    """None if trying again may help."""
    closed_for = error.code if isinstance(error, discord.ConnectionClosed) else None
    unauthorized = isinstance(error, discord.HTTPException) and error.status == 401
    if isinstance(error, discord.PrivilegedIntentsRequired):
        return NO_INTENT
    if isinstance(error, discord.LoginFailure) or unauthorized or closed_for == CLOSED_FOR_BAD_TOKEN:
        return str(bad_token(key))
    if closed_for == CLOSED_FOR_SHARDING:
        return "The bot is in too many servers for one connection: divide them among several accounts."
    return None


def will_pass(error: discord.HTTPException) -> bool:
    return error.status == 429 or error.code in _PASSING


def classify(
    error: discord.HTTPException, *, key: str, channel_id: str, needs: str
) -> ChannelRefused | ChannelUnavailable:
    """`needs` names the permissions of the call, since Discord does not say which one is missing."""
    if will_pass(error):
        return ChannelUnavailable(worded("discord_limiting", code=error.code))
    if error.status == 401:
        return bad_token(key)
    place = f"<#{channel_id}>"
    if cause := _CAUSES.get(error.code) or _BY_STATUS.get(error.status):
        return ChannelRefused(worded(cause, place=place, needs=needs))
    return ChannelRefused(
        worded("discord_refused", place=place, said=headline(error.text, 200), code=error.code)
    )
