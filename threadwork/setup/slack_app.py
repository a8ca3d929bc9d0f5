"""The part of `init` that sets up a Slack app."""

import asyncio
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import ValidationError

from gateway.slack.manifest import CREATE_APP
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.slack import WHERE_TOKENS_ARE, SlackSettings
from threadwork.cli.output import inert
from threadwork.errors import UserError
from threadwork.setup.draft import UNLISTED_REPLY, Draft, quoted

if TYPE_CHECKING:
    from gateway.slack.wire import Identity

VARIABLES = {"botToken": "SLACK_BOT_TOKEN", "appToken": "SLACK_APP_TOKEN"}


def add_app(
    draft: Draft,
    slack: Annotated[
        bool, typer.Option("--slack", help="Set up a Slack app, with $SLACK_BOT_TOKEN and $SLACK_APP_TOKEN.")
    ] = False,
    slack_allow: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A Slack member's id or group:ID; repeatable.")
    ] = None,
    slack_api_url: Annotated[str | None, typer.Option(metavar="URL", help="For GovSlack and tests.")] = None,
) -> None:
    if not (slack or slack_allow or slack_api_url):
        return
    url = {"apiBaseUrl": slack_api_url} if slack_api_url else {}
    _checked(allowFrom=slack_allow or [], **url)
    tokens = {key: draft.variable(variable) or "" for key, variable in VARIABLES.items()}
    if not all(tokens.values()):
        print(f"Create the app with this link, and install it in your workspace:\n{CREATE_APP}")
    tokens = {key: token or _ask_for(draft, key) for key, token in tokens.items()}
    try:
        me = asyncio.run(_log_in(_checked(**tokens, **url)))
    except (ChannelRefused, ChannelUnavailable) as error:
        raise UserError(f"{error} Nothing was written.") from None
    print(inert(f"The tokens are those of @{me.user} in {me.team}."))
    allow = slack_allow or (_people() if draft.can_ask else [])
    draft.add_channel(
        "slack",
        f"botToken: {draft.secret(VARIABLES['botToken'], tokens['botToken'])}",
        f"appToken: {draft.secret(VARIABLES['appToken'], tokens['appToken'])}",
        f"allowFrom: {quoted(allow)}  # who may start work: members' ids, or group:ID",
        UNLISTED_REPLY,
        *(f"{key}: {quoted(value)}" for key, value in url.items()),
    )
    if not allow:
        draft.steps.append("Fill in channels.slack.allowFrom: in a person's profile, choose Copy member ID.")
    draft.steps.append(f"In Slack, send `/invite @{me.user}` in each channel where it is to work.")


def _checked(**keys: object) -> SlackSettings:
    try:
        return SlackSettings.model_validate(keys)
    except ValidationError as error:  # not its own text, which shows the input
        problem = error.errors()[0]
        name, why = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
        raise UserError(f"{VARIABLES.get(name, f'channels.slack.{name}')}: {why}.") from None


def _ask_for(draft: Draft, key: str) -> str:
    if not draft.can_ask:
        wanted = " ".join(f"{VARIABLES[it]} is {where}." for it, (_, where) in WHERE_TOKENS_ARE.items())
        raise UserError(
            f"Export {VARIABLES[key]}, or put it in {draft.env_file}, and run this again. {wanted}"
        )
    while True:
        token = str(typer.prompt(f"Paste {WHERE_TOKENS_ARE[key][1]}", hide_input=True)).strip()
        if _is_valid(**{key: token}):
            return token


def _people() -> list[str]:
    while True:
        ids = str(typer.prompt("Who may start work (Copy member ID, in a profile)")).replace(",", " ").split()
        if _is_valid(allowFrom=ids):
            return ids


def _is_valid(**keys: object) -> bool:
    try:
        _checked(**keys)
    except UserError as error:
        print(inert(str(error)))
        return False
    return True


async def _log_in(settings: SlackSettings) -> "Identity":
    from gateway.slack.api import OPEN_SOCKET, Api  # slack_sdk is slow to import

    api = Api(settings, "channels.slack")
    try:
        await api.call(OPEN_SOCKET)
        return await api.identity()
    finally:
        await api.close()
