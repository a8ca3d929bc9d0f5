"""The part of `init` that sets up a Feishu or Lark app."""

import asyncio
from typing import Annotated

import typer
from pydantic import ValidationError

from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.feishu import FeishuSettings
from threadwork.errors import UserError
from threadwork.setup.draft import UNLISTED_REPLY, Draft, quoted

SECRET = "FEISHU_SECRET"


def add_app(
    draft: Draft,
    feishu: Annotated[
        str | None, typer.Option(metavar="APP_ID", help="Set up a Feishu app. Its secret is $FEISHU_SECRET.")
    ] = None,
    feishu_domain: Annotated[
        str | None, typer.Option(metavar="URL", help="For Lark, https://open.larksuite.com.")
    ] = None,
) -> None:
    if feishu is None:
        if feishu_domain:
            raise UserError("--feishu-domain needs --feishu, with the app's id.")
        return
    if not (secret := draft.variable(SECRET)) and draft.can_ask:
        secret = str(typer.prompt("The Feishu app's secret", hide_input=True)).strip()
    if not secret:
        raise UserError(f"Export {SECRET}, or put it in {draft.env_file}. It is the app's App Secret.")
    keys = {"appId": feishu} | ({"domain": feishu_domain} if feishu_domain else {})
    try:
        asyncio.run(_log_in(FeishuSettings.model_validate(keys | {"appSecret": secret})))
    except ValidationError:
        raise UserError("Give --feishu an id such as cli_a1b2c3, and --feishu-domain a URL.") from None
    except (ChannelRefused, ChannelUnavailable) as error:
        raise UserError(f"{error} Nothing was written.") from None
    draft.add_channel(
        "feishu",
        *(f"{key}: {quoted(value)}" for key, value in keys.items()),
        f"appSecret: {draft.secret(SECRET, secret)}",
        "allowFrom: []  # who may start work: open_ids, or group:oc_...",
        UNLISTED_REPLY,
    )
    draft.steps.append(
        "Give the Feishu app the scopes and events in docs/how-to/feishu.md, and add it to a group."
    )
    draft.steps.append("Fill in channels.feishu.allowFrom. `threadwork doctor` gives the ids.")


async def _log_in(settings: FeishuSettings) -> None:
    from gateway.feishu.api import Api  # httpx is slow to import

    api = Api(settings, "channels.feishu")
    try:
        await api.bot_id()
    finally:
        await api.close()
