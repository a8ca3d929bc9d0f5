"""`channels.slack`."""

import re
from typing import ClassVar

from pydantic import HttpUrl, SecretStr, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel

from schemas.settings.accounts import AccountSettings, RouteSettings
from schemas.settings.base import Seconds

CHANNEL_PATTERN = r"[CDG][A-Z0-9]{2,}"
WHERE_CHANNEL_IDS_ARE = "it is at the foot of the channel's details, and looks like C024BE91L"
WHERE_TOKENS_ARE = {
    "botToken": ("xoxb-", "the Bot User OAuth Token, under the app's OAuth & Permissions"),
    "appToken": ("xapp-", "an App-Level Token with connections:write, under the app's Basic Information"),
}


class SlackSettings(AccountSettings):
    credentials: ClassVar[tuple[str, ...]] = ("bot_token", "app_token")
    sender_ids: ClassVar[str] = r"[UW](?=.*\d)[A-Z0-9]+|[UW][A-Z0-9]{8,}|group:\S+"
    binds_threads: ClassVar[bool] = True
    has_buttons: ClassVar[bool] = True
    keeps_leading_slash: ClassVar[bool] = True

    bot_token: SecretStr | None = None
    """The Bot User OAuth Token, which starts with `xoxb-`."""
    app_token: SecretStr | None = None
    """An App-Level Token with `connections:write`, which starts with `xapp-`."""
    silence_seconds: Seconds = 30
    """A connection that answers no ping for this long is made again."""
    members_seconds: Seconds = 60
    """How long the members of a `group:` in an allow-list are remembered."""
    api_base_url: str = "https://slack.com/api"
    """For tests. For GovSlack, `https://slack-gov.com/api`."""

    @field_validator("bot_token", "app_token")
    @classmethod
    def _of_its_kind(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        start, where = WHERE_TOKENS_ARE[to_camel(info.field_name or "")]
        if token and not re.fullmatch(rf"{start}[!-~]+", token.get_secret_value().strip()):
            raise ValueError(f"it must be one word that starts with {start}; copy {where}")
        return token and SecretStr(token.get_secret_value().strip())

    @field_validator("allow_from")
    @classmethod
    def _known_forms(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not re.fullmatch(r"(?:[UW]|group:S)[A-Z0-9]{2,}", entry):
                raise ValueError(
                    f"{entry!r} would match nobody; write a member id such as U024BE7LH "
                    "(Copy member ID, in their profile), or a user group's as group:S0614TZR7"
                )
        return entries

    @field_validator("routes")
    @classmethod
    def _by_id(cls, routes: tuple[RouteSettings, ...]) -> tuple[RouteSettings, ...]:
        for route in routes:
            if not re.fullmatch(CHANNEL_PATTERN, route.channel):
                raise ValueError(f"{route.channel!r} is not a channel's id; {WHERE_CHANNEL_IDS_ARE}")
        return routes

    @field_validator("api_base_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        return str(HttpUrl(url)).rstrip("/")
