"""`channels.discord`."""

from typing import ClassVar

from pydantic import SecretStr

from schemas.settings.accounts import AccountSettings
from schemas.settings.base import Seconds


class DiscordSettings(AccountSettings):
    credentials: ClassVar[tuple[str, ...]] = ("token",)
    sender_ids: ClassVar[str] = r"(role:)?[0-9]+"
    binds_threads: ClassVar[bool] = True
    has_buttons: ClassVar[bool] = True

    token: SecretStr | None = None
    """The bot's token."""
    silence_seconds: Seconds = 60
    """A connection that carries nothing for this long is made again. Discord's heartbeat takes about 41."""
    api_base_url: str = "https://discord.com/api/v10"
    """For proxies and tests. All accounts must share it."""
    gateway_url: str = "wss://gateway.discord.gg"
    """For proxies and tests. All accounts must share it."""
