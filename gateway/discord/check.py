"""What Discord says of an account's settings: the token, the intent, and the permissions in each channel."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence

import discord

from gateway.connector import Account
from gateway.discord.errors import PORTAL, has_intent
from gateway.discord.rest import Rest
from schemas.base import headline
from schemas.finding import Finding, failed, ok, warning
from schemas.ports import ChannelRefused
from schemas.settings.discord import DiscordSettings
from schemas.settings.root import Settings

MAX_SERVERS = 10
MAX_NAMED_CHANNELS = 8  # in one finding

# By discord.py's name, with the name in Discord's settings.
PERMISSIONS = {
    "view_channel": "View Channel",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "read_message_history": "Read Message History",
    "add_reactions": "Add Reactions",
    "create_public_threads": "Create Public Threads",
    "manage_webhooks": "Manage Webhooks",
    "manage_threads": "Manage Threads",
    "attach_files": "Attach Files",
    "embed_links": "Embed Links",
}
_ESSENTIAL = {"view_channel", "send_messages", "send_messages_in_threads", "read_message_history"}
_TALKING = (discord.TextChannel, discord.ForumChannel)


def invite_link(application_id: int) -> str:
    bits = discord.Permissions(**dict.fromkeys(PERMISSIONS, True)).value
    return f"https://discord.com/oauth2/authorize?client_id={application_id}&scope=bot&permissions={bits}"


def application_problems(application: discord.AppInfo) -> Iterator[str]:
    page = f"{PORTAL}/{application.id}"
    if not has_intent(application):
        yield f"The Message Content Intent is off, so the bot cannot connect; turn it on at {page}/bot"
    if application.interactions_endpoint_url:
        yield f"Slash commands and buttons go elsewhere; empty Interactions Endpoint URL at {page}/information"


class DiscordCheck:
    def __init__(self, account: Account[DiscordSettings], rest: Rest) -> None:
        self._account, self._rest, self._subject = account, rest, account.source
        self._key, settings = Settings.key_of(account.source), account.deployment.settings
        terms = settings.binding_terms(account.source)
        spawns = terms and terms.enabled and terms.spawn_subagent_sessions
        self._essential = _ESSENTIAL | ({"create_public_threads"} if spawns else set())
        answers = (job.answer_on for job in settings.jobs.values())
        self._named = {route.channel for route in account.settings.routes}
        self._named |= {answer.channel for answer in answers if answer.source_id == account.source}

    async def findings(self) -> AsyncIterator[Finding]:
        subject = self._subject
        async with self._rest.calling("", "") as client:
            bot, application = client.user, client.application
            servers = [server async for server in client.fetch_guilds(limit=MAX_SERVERS + 1)]
        assert bot and application, "a login fetches both"
        yield ok(subject, f"The token is that of the bot {bot.name}.")
        problems = [failed(subject, text) for text in application_problems(application)]
        for finding in problems or [ok(subject, "The Message Content Intent is on.")]:
            yield finding
        for entry in self._account.settings.allow_from:
            if not re.fullmatch(r"(role:)?[0-9]+", entry):
                text = f"{entry!r} in {self._key}.allowFrom matches nobody; use Copy User ID, or role:ID."
                yield failed(subject, text)
        if not servers:
            yield failed(subject, f"The bot is in no server; invite it: {invite_link(application.id)}")
        if len(servers) > MAX_SERVERS:
            yield warning(subject, f"Only {MAX_SERVERS} servers are checked; look at the others in Discord.")
        named = set()
        for given in sorted(self._named):
            try:
                named.add(await self._channel_of(given))
            except ChannelRefused as error:
                yield failed(subject, f"The config names the channel {given}. {error}")
        for server in servers[:MAX_SERVERS]:
            async with self._rest.calling("", "", long=True) as client:
                guild = await client.fetch_guild(server.id, with_counts=False)
                member, channels = await guild.fetch_member(bot.id), await guild.fetch_channels()
            for finding in self._in_server(guild, member, channels, named):
                yield finding

    async def _channel_of(self, given: str) -> int:
        """A thread has the permissions of its channel."""
        if not (given.isascii() and given.isdigit()):
            raise ChannelRefused("That is not an id; use Copy Channel ID.")
        async with self._rest.calling(given, "View Channel") as client:
            found = await client.fetch_channel(int(given))
        return found.parent_id if isinstance(found, discord.Thread) else found.id

    def _in_server(
        self,
        guild: discord.Guild,
        member: discord.Member,
        channels: Sequence[discord.abc.GuildChannel],
        named: set[int],
    ) -> Iterator[Finding]:
        """A channel that the config does not name may be closed to the bot on purpose."""
        groups: dict[tuple[tuple[str, ...], bool], list[str]] = {}
        for channel in channels:
            if isinstance(channel, _TALKING) and (has := channel.permissions_for(member)).view_channel:
                missing = tuple(name for name in PERMISSIONS if not getattr(has, name))
                fails = channel.id in named and not self._essential.isdisjoint(missing)
                groups.setdefault((missing, fails), []).append(f"#{headline(channel.name)}")
        server = headline(guild.name)
        if not any(self._essential.isdisjoint(missing) for missing, _ in groups):
            needs = ", ".join(label for name, label in PERMISSIONS.items() if name in self._essential)
            yield failed(
                self._subject, f"The bot can work in no channel of {server}; give it {needs} in one."
            )
        for (missing, fails), names in groups.items():
            more = f" and {len(names) - MAX_NAMED_CHANNELS} more" if names[MAX_NAMED_CHANNELS:] else ""
            place = f"{', '.join(names[:MAX_NAMED_CHANNELS])}{more} of {server}"
            if missing:
                lacks = ", ".join(PERMISSIONS[name] for name in missing)
                text = f"In {place} the bot lacks {lacks}; allow that under Edit Channel, Permissions."
                yield (failed if fails else warning)(self._subject, text)
            else:
                yield ok(self._subject, f"The bot has every permission that it uses in {place}.")
