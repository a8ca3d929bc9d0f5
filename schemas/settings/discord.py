"""`channels.discord`."""

from typing import ClassVar

from pydantic import SecretStr

from schemas.settings.accounts import AccountSettings


class DiscordSettings(AccountSettings):
    credentials: ClassVar[tuple[str, ...]] = ("token",)
    binds_threads: ClassVar[bool] = True

    token: SecretStr | None = None
    """The bot's token."""
    api_base_url: str = "https://discord.com/api/v10"
    """For proxies and tests. All accounts must share it."""
    gateway_url: str = "wss://gateway.discord.gg"
    """For proxies and tests. All accounts must share it."""
