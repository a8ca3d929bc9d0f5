"""Whom one of OpenClaw's Discord accounts admits. Where in doubt, a person is left out."""

import re
from collections.abc import Iterator

from threadwork.openclaw.reading import NAME, Node

_USER = re.compile(rf"(?:discord:|user:)?([0-9]+|\$\{{{NAME}\}})|<@!?([0-9]+)>")
_ROLE = re.compile(r"(?:role:)?([0-9]+)|<@&([0-9]+)>")


def allow_from(root: Node, top: Node, own: Node) -> list[str]:
    """An account's key replaces the whole of the same key above it."""
    found = list(dict.fromkeys([*_in_dms(top, own), *_in_guilds(root, top, own)]))
    if found:
        root.advise(
            "allowFrom holds in DMs and in every channel that the bot can see; limit those in Discord."
        )
    else:
        root.advise(f"{own.key} admits nobody; add user ids or role:ID to its allowFrom.")
    return found


def _in_dms(top: Node, own: Node) -> Iterator[str]:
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
    yield from _ids(listed, _USER, "")


def _in_guilds(root: Node, top: Node, own: Node) -> Iterator[str]:
    policy = own["groupPolicy"] or top["groupPolicy"] or root["channels"]["defaults"]["groupPolicy"]
    guilds = own["guilds"] or top["guilds"]
    policy.leave("The bot hears listed people in every channel that it can see, and nobody else.")
    if policy.text() not in ("", "allowlist", "open"):
        guilds.leave("groupPolicy turns servers off, so these admit nobody.")
        return
    for guild in guilds.entries().values():
        channels = guild["channels"].entries().values()
        guild["channels"].leave(
            "allowFrom cannot differ by channel, so people listed only here are left out."
        )
        if channels and not any(map(_admits_as_its_guild, channels)):
            guild.leave(
                "Each of its channels is off or has its own list, and allowFrom cannot differ by channel."
            )
        elif not guild["users"].items() and not guild["roles"].items():
            guild.leave("It admits a whole server; list the people or roles in allowFrom.")
        else:
            yield from _ids(guild["users"], _USER, "")
            yield from _ids(guild["roles"], _ROLE, "role:")


def _admits_as_its_guild(channel: Node) -> bool:
    return not (
        channel["allow"].is_off() or channel["enabled"].is_off() or channel["users"] or channel["roles"]
    )


def _ids(listed: Node, form: re.Pattern[str], prefix: str) -> Iterator[str]:
    for entry in listed.items():
        if match := form.fullmatch(entry.text().strip()):
            entry.take()
            yield prefix + (match[1] or match[2])
        else:
            entry.leave("Only ids are admitted, never names or `*`.")
