"""The part of `init` that sets up a Discord bot."""

import asyncio
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.discord import DiscordSettings
from threadwork.cli.output import inert
from threadwork.errors import UserError
from threadwork.setup.draft import UNLISTED_REPLY, Draft, quoted

if TYPE_CHECKING:
    from discord import AppInfo

TOKEN = "DISCORD_TOKEN"

_WHERE = "At https://discord.com/developers/applications choose New Application, then Bot, then Reset Token."
_HOW = "turn on Developer Mode in Discord's advanced settings, right-click a person and choose Copy User ID"


def add_bot(
    draft: Draft,
    discord: Annotated[
        bool | None,
        typer.Option("--discord/--no-discord", help="Set up a bot. By default, if $DISCORD_TOKEN is set."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID", help="A Discord user's id or role:ID; repeatable. By default the bot's owner."
        ),
    ] = None,
    discord_api_url: Annotated[str | None, typer.Option(metavar="URL", help="For proxies and tests.")] = None,
    discord_gateway_url: Annotated[str | None, typer.Option(metavar="URL", help="Likewise.")] = None,
) -> None:
    if discord is False:
        return
    wanted, allow = bool(discord or allow), allow or []
    given_urls = {"apiBaseUrl": discord_api_url, "gatewayUrl": discord_gateway_url}
    token, urls = draft.variable(TOKEN), {key: url for key, url in given_urls.items() if url}
    if problem := _id_problem(allow):
        raise UserError(problem)
    if not token and not draft.can_ask:
        if wanted:
            raise UserError(f"Export {TOKEN}, or put it in {draft.env_file}. {_WHERE}")
        return
    if not (token or wanted or typer.confirm("Set up a Discord bot?", True)):
        return
    token, application = _log_in(token, urls)
    print(inert(f"The token is that of the bot {application.name}."))
    allow = allow or _people(draft, application)
    _advise(draft, application)
    draft.add_channel(
        "discord",
        f"token: {draft.secret(TOKEN, token)}",
        f"allowFrom: {quoted(allow)}  # who may start work: users' ids, or role:ID",
        UNLISTED_REPLY,
        "threadBindings: {spawnSubagentSessions: true}  # each request gets a thread of its own",
        *(f"{key}: {quoted(url)}" for key, url in urls.items()),
    )


def _log_in(token: str | None, urls: Mapping[str, str]) -> tuple[str, "AppInfo"]:
    if not token:
        print(_WHERE)
    while True:
        tried = token or str(typer.prompt("The bot's token", hide_input=True)).strip()
        try:
            return tried, asyncio.run(_application(DiscordSettings.model_validate({"token": tried, **urls})))
        except ChannelUnavailable as error:
            raise UserError(f"{error} Nothing was written; check the network, and try again.") from None
        except ChannelRefused:
            if token:
                raise UserError(f"Discord rejects {TOKEN}, so nothing was written. {_WHERE}") from None
            print("Discord rejects that token. It is not the client secret or the public key.")


async def _application(settings: DiscordSettings) -> "AppInfo":
    from gateway.discord.rest import Rest  # discord.py is slow to import

    assert settings.token
    if not re.fullmatch(r"[!-~]+", settings.token.get_secret_value()):
        raise ChannelRefused("A header cannot hold it.")
    rest = Rest(settings, "channels.discord")
    try:
        async with rest.calling("", "") as client:
            assert client.application, "a login fetches it"
            return client.application
    finally:
        await rest.close()


def _people(draft: Draft, application: "AppInfo") -> list[str]:
    team = application.team
    owner = (team.owner if team else None) or application.owner
    print(inert(f"Its owner is {owner.name}, whose id is {owner.id}. For others' ids, {_HOW}."))
    if not draft.can_ask:
        return [str(owner.id)]
    while True:
        allow: list[str] = typer.prompt("Who may start work (ids)", str(owner.id)).replace(",", " ").split()
        if not (problem := _id_problem(allow or [""])):
            return allow
        print(problem)


def _id_problem(entries: list[str]) -> str | None:
    bad = [entry for entry in entries if not re.fullmatch(r"(role:)?[0-9]+", entry)]
    return f"{bad[0]!r} is not a user's id or role:ID; {_HOW}." if bad else None


def _advise(draft: Draft, application: "AppInfo") -> None:
    from gateway.discord.check import application_problems, invite_link

    draft.steps += application_problems(application)
    draft.steps.append(f"Invite the bot to your server: {invite_link(application.id)}")
