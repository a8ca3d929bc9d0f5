"""`channels.feishu`, which is also Lark's."""

import re
from typing import ClassVar

from pydantic import HttpUrl, SecretStr, field_validator

from schemas.settings.accounts import AccountSettings
from schemas.settings.base import Id, Seconds

CHAT_PATTERN = r"oc_\w+"


class FeishuSettings(AccountSettings):
    credentials: ClassVar[tuple[str, ...]] = ("app_id", "app_secret")
    sender_ids: ClassVar[str] = r"ou_\w+|group:oc_\w+"

    app_id: Id | None = None
    """The App ID of a custom app that has the bot feature."""
    app_secret: SecretStr | None = None
    """Its App Secret."""
    domain: str = "https://open.feishu.cn"
    """For Lark, `https://open.larksuite.com`."""
    poll_seconds: Seconds | None = None
    """How often chats and topics are read for what no event brings. Each reading costs calls of the monthly
    quota, so by default they are spaced to cost under 3,000 a month."""
    silence_seconds: Seconds = 90
    """A connection that answers no ping for this long is made again."""
    members_seconds: Seconds = 30
    """How long the members of a `group:` in an allow-list are remembered."""

    @field_validator("allow_from")
    @classmethod
    def _known_forms(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not re.fullmatch(rf"ou_\w+|group:{CHAT_PATTERN}", entry):
                raise ValueError(f"{entry!r} would match nobody; write an open_id (ou_...) or group:oc_...")
        return entries

    @field_validator("domain")
    @classmethod
    def _web_address(cls, url: str) -> str:
        return str(HttpUrl(url)).rstrip("/")
