"""Where discord.py connects."""

import yarl
from discord import VoiceClient
from discord.gateway import DiscordWebSocket
from discord.http import Route

from schemas.settings.discord import DiscordSettings


def point_at(settings: DiscordSettings) -> None:
    """Call before a client starts. discord.py keeps both for the whole process, so accounts share them."""
    Route.BASE = settings.api_base_url.rstrip("/")
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.gateway_url)
    VoiceClient.warn_nacl = VoiceClient.warn_dave = False  # or every start warns that voice is missing
