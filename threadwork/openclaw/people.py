"""Whom one of OpenClaw's accounts admits. Where in doubt, a person is left out."""

import re
from collections.abc import Callable, Iterator

from threadwork.openclaw.reading import Node

# From the form of a user's id, the list of groups, the top level and the account.
InGroups = Callable[[re.Pattern[str], Node, Node, Node], Iterator[str]]

_BY_CHANNEL = "allowFrom cannot differ by channel, so people listed only here are left out."
_ROLE = re.compile(r"(?:role:)?([0-9]+)|<@&([0-9]+)>")


def in_dms(user: re.Pattern[str], top: Node, own: Node) -> Iterator[str]:
    policy = own["dmPolicy"] or own["dm"]["policy"] or top["dmPolicy"] or top["dm"]["policy"]
    listed = own["allowFrom"] or own["dm"]["allowFrom"] or top["allowFrom"] or top["dm"]["allowFrom"]
    mode = policy.text() or "pairing"
    if (
        mode not in ("pairing", "allowlist", "open")
        or (own["dm"]["enabled"] or top["dm"]["enabled"]).is_off()
    ):
        listed.leave("DMs are off, so this list lets nobody write to the bot directly.")
        return
    if mode == "allowlist":
        policy.take()
    else:
        policy.leave("Only people on allowFrom are admitted; add those whom you had paired.")
    yield from _ids(listed, user, "")


def has_groups(root: Node, top: Node, own: Node, groups: Node) -> bool:
    policy = own["groupPolicy"] or top["groupPolicy"] or root["channels"]["defaults"]["groupPolicy"]
    policy.leave("The bot hears listed people in every channel that it can see, and nobody else.")
    if policy.text() not in ("", "allowlist", "open"):
        groups.leave("groupPolicy turns these off, so they admit nobody.")
        return False
    return True


def in_slack_channels(user: re.Pattern[str], channels: Node, top: Node, own: Node) -> Iterator[str]:
    return _in_every_channel(user, channels, "users")


def in_feishu_groups(user: re.Pattern[str], groups: Node, top: Node, own: Node) -> Iterator[str]:
    (own["groupAllowFrom"] or top["groupAllowFrom"]).leave(
        "It admits whole groups; to admit a group's members everywhere, add group:oc_... to allowFrom."
    )
    yield from _ids(own["groupSenderAllowFrom"] or top["groupSenderAllowFrom"], user, "")
    yield from _in_every_channel(user, groups, "allowFrom")


def _in_every_channel(user: re.Pattern[str], channels: Node, key: str) -> Iterator[str]:
    """Only the entry `*` holds for all of them."""
    for name, channel in channels.entries().items():
        if name == "*" and not _is_off(channel):
            yield from _ids(channel[key], user, "")
        elif channel[key]:
            channel[key].leave(_BY_CHANNEL)
        else:
            channel.leave("It is about a whole channel; list the people in allowFrom.")


def in_guilds(user: re.Pattern[str], guilds: Node, top: Node, own: Node) -> Iterator[str]:
    for guild in guilds.entries().values():
        channels = guild["channels"].entries().values()
        guild["channels"].leave(_BY_CHANNEL)
        if channels and not any(map(_admits_as_its_guild, channels)):
            guild.leave(
                "Each of its channels is off or has its own list, and allowFrom cannot differ by channel."
            )
        elif not guild["users"].items() and not guild["roles"].items():
            guild.leave("It admits a whole server; list the people or roles in allowFrom.")
        else:
            yield from _ids(guild["users"], user, "")
            yield from _ids(guild["roles"], _ROLE, "role:")


def _admits_as_its_guild(channel: Node) -> bool:
    return not (_is_off(channel) or channel["users"] or channel["roles"])


def _is_off(channel: Node) -> bool:
    return channel["allow"].is_off() or channel["enabled"].is_off()


def _ids(listed: Node, form: re.Pattern[str], prefix: str) -> Iterator[str]:
    for entry in listed.items():
        if match := form.fullmatch(entry.text().strip()):
            entry.take()
            yield prefix + (match[1] or match[2])
        else:
            entry.leave("Only ids are admitted, never names or `*`.")
