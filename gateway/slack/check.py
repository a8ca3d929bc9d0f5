"""What Slack says of an account's settings."""

from collections.abc import AsyncIterator, Awaitable

from gateway.connector import Account
from gateway.kit.people import GROUP
from gateway.slack.api import OPEN_SOCKET, Api
from gateway.slack.manifest import NEEDED_SCOPES, USEFUL_SCOPES
from schemas.finding import Finding, failed, ok, warning
from schemas.ports import ChannelRefused
from schemas.settings.slack import SlackSettings


async def findings(account: Account[SlackSettings], api: Api) -> AsyncIterator[Finding]:
    subject, settings = account.source, account.settings

    async def tried(about: str, call: Awaitable[object], success: str) -> Finding:
        try:
            await call
        except ChannelRefused as refusal:
            return failed(subject, f"{about}: {refusal}")
        return ok(subject, f"{about} {success}.")

    # It asks only for the address: a connection would take events from the gateway.
    yield await tried("The app token", api.call(OPEN_SOCKET), "may open a Socket Mode connection")
    yield (bot := await tried("The bot token", api.identity(), "works"))
    if bot.status != "ok":
        return
    me = await api.identity()
    lacking = [
        finding(
            subject, f"The app lacks {scope}, for {use}; add it under OAuth & Permissions, and reinstall."
        )
        for scopes, finding in ((NEEDED_SCOPES, failed), (USEFUL_SCOPES, warning))
        for scope, use in scopes.items()
        if scope not in me.scopes
    ]
    for found in lacking or [ok(subject, f"@{me.user} in {me.team} has every scope.")]:
        yield found
    jobs = (job.answer_on for job in account.deployment.settings.jobs.values())
    named = [it.channel for it in settings.routes] + [it.channel for it in jobs if it.source_id == subject]
    for channel in dict.fromkeys(named):
        yield await tried(f"The channel {channel}", require_member(api, channel), "has the bot in it")
    for entry in (it for it in settings.allow_from if it.startswith(GROUP)):
        listing = api.call("usergroups.users.list", usergroup=entry.removeprefix(GROUP))
        yield await tried(f"The user group {entry}", listing, "can be read")


async def require_member(api: Api, channel: str) -> None:
    found = (await api.call("conversations.info", channel=channel))["channel"]
    if found.get("is_archived"):
        raise ChannelRefused(f"{channel} is archived; unarchive it, or name another channel.")
    if not (found.get("is_member") or found.get("is_im")):
        me = await api.identity()
        raise ChannelRefused(f"The bot is not in #{found.get('name')}; send `/invite @{me.user}` there.")
