"""Where discord.py connects, and through which proxy."""

from copy import copy
from typing import Any

import aiohttp
import discord
import yarl
from discord import VoiceClient
from discord.gateway import DiscordWebSocket
from discord.http import HTTPClient, Route

from gateway.proxies import proxy_for
from schemas.settings.discord import DiscordSettings


def point_at(settings: DiscordSettings) -> None:
    """Call before a client starts. discord.py keeps both for the whole process, so accounts share them."""
    Route.BASE = settings.api_base_url.rstrip("/")
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.gateway_url)
    VoiceClient.warn_nacl = VoiceClient.warn_dave = False  # or every start warns that voice is missing


class Client(discord.Client):
    """One that pings nobody."""

    def __init__(self, settings: DiscordSettings, **options: Any) -> None:
        point_at(settings)
        nobody = discord.AllowedMentions.none()
        super().__init__(allowed_mentions=nobody, proxy=proxy_for(settings.api_base_url), **options)
        self.http.ws_connect = self._open_socket  # type: ignore[method-assign]

    async def _open_socket(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        """discord.py has one proxy for everything, but the socket is on another host than the API."""
        http = copy(self.http)
        http.proxy = proxy_for(url)
        return await HTTPClient.ws_connect(http, url, compress=compress)
