"""Discord's errors, as the Channel port's."""

import discord

from schemas.base import headline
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
_TOO_LARGE = "The file is over Discord's upload limit for {place}; send a smaller one."
_AUTOMOD = "The server's AutoMod blocked the post in {place}; exempt the bot's role from that rule."
_SENTENCES = {
    UNKNOWN_CHANNEL: "The Discord channel {place} no longer exists; ask again somewhere else.",
    MISSING_ACCESS: "The bot cannot see {place}; give it the View Channel permission there.",
    MISSING_PERMISSIONS: "The bot lacks a permission in {place}; give it {needs} there.",
    40005: _TOO_LARGE,
    50045: _TOO_LARGE,
    40058: "{place} is a forum, which takes no messages; ask in one of its posts.",
    CANNOT_DM: "This person does not accept direct messages from the bot; they can allow them for the server.",
    160005: "The thread {place} is locked; unlock it, or give the bot Manage Threads.",
    160006: "The server has too many active threads for another in {place}; archive some.",
    200000: _AUTOMOD,
    200001: _AUTOMOD,
}


def bad_token(key: str) -> ChannelRefused:
    return ChannelRefused(
        f"Discord rejected the bot's token: use Reset Token under Bot at {PORTAL}, "
        f"and put the new one in {key}.token."
    )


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
        return ChannelUnavailable(f"Discord is limiting writes (code {error.code}).")
    if error.status == 401:
        return bad_token(key)
    place = f"<#{channel_id}>"
    sentence = _SENTENCES.get(error.code) or {403: _SENTENCES[MISSING_PERMISSIONS], 413: _TOO_LARGE}.get(
        error.status
    )
    if sentence:
        return ChannelRefused(sentence.format(place=place, needs=needs))
    return ChannelRefused(
        f"Discord refused a request in {place}: {headline(error.text, 200)} (code {error.code})."
    )
