"""What Feishu says of an account's settings. Scopes are tried, so only those that read can be checked."""

from collections.abc import AsyncIterator
from contextlib import suppress

from gateway.connector import Account
from gateway.feishu.api import CHATS, MESSAGES, Api, under
from gateway.feishu.errors import QuotaSpent
from schemas.base import headline
from schemas.finding import Finding, failed, ok, warning
from schemas.ports import ChannelRefused
from schemas.settings.feishu import FeishuSettings

MAX_SHOWN = 20
MONTH_SECONDS = 30 * 86_400
SMALLEST_QUOTA = 10_000


async def findings(account: Account[FeishuSettings], api: Api) -> AsyncIterator[Finding]:
    subject, settings = account.source, account.settings
    yield ok(subject, f"The credentials are those of the bot {await api.bot_id()}.")
    try:
        await api.endpoint()  # only its address: a connection would take events from the gateway
        yield ok(subject, "It may open the long connection.")
    except ChannelRefused as error:
        yield failed(subject, f"Asking for the long connection, which only a custom app has: {error}")
    try:
        names = {chat["chat_id"]: chat.get("name") or "" async for chat in api.each(CHATS)}
    except QuotaSpent:
        raise
    except ChannelRefused as error:
        yield failed(subject, f"Listing its groups, with im:chat:read: {error}")
        return
    if groups := list(names):
        yield ok(subject, f"The bot is in {len(groups)} group(s): {_shown(names)}.")
    else:
        yield warning(subject, "The bot is in no group, so it hears only direct messages; add it to one.")
    if (
        settings.poll_seconds
        and (calls := (len(groups) + 1) * MONTH_SECONDS / settings.poll_seconds) > SMALLEST_QUOTA
    ):
        cost = f"pollSeconds costs at least {calls:,.0f} calls a month, of a quota that may be {SMALLEST_QUOTA:,}"
        yield warning(subject, f"{cost} for all of the tenant's apps; remove it unless the plan has room.")
    if settings.allow_bots and not settings.poll_seconds:
        yield warning(
            subject, "No event tells of a bot's message, so it may wait for hours; set pollSeconds."
        )
    listed = [entry.removeprefix("group:") for entry in settings.allow_from if entry.startswith("group:")]
    jobs = (job.answer_on for job in account.deployment.settings.jobs.values())
    named = [it.channel for it in settings.routes] + [it.channel for it in jobs if it.source_id == subject]
    for chat in dict.fromkeys([*groups[:1], *named]):
        doing = f"Reading {chat}, with im:message:readonly and im:message.group_msg"
        yield await _tried(subject, doing, api, MESSAGES, container_id_type="chat", container_id=chat)
    for chat in dict.fromkeys([*groups[:1], *listed]):
        doing = f"Listing the members of {chat}, with im:chat.members:read"
        yield await _tried(subject, doing, api, under(CHATS, chat, "members"), member_id_type="open_id")
    if groups and not settings.allow_from:  # Feishu's own app shows nobody their open_id
        with suppress(ChannelRefused):
            people = await api.members(groups[0])
            yield ok(subject, f"For allowFrom, group:{groups[0]} has {_shown(people)}.")


def _shown(names: dict[str, str]) -> str:
    return ", ".join(f"{headline(name, 40)} ({id})" for id, name in list(names.items())[:MAX_SHOWN])


async def _tried(subject: str, doing: str, api: Api, path: str, **query: str) -> Finding:
    try:
        await api.get(path, page_size=1, **query)
    except ChannelRefused as error:
        return failed(subject, f"{doing}: {error}")
    return ok(subject, f"{doing}, works.")
