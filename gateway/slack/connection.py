"""One Socket Mode connection. slack_sdk would connect again by itself, for ever and without telling anyone."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import WSMessage
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from gateway.proxies import proxy_for
from gateway.slack.api import CALL_SECONDS, OPEN_SOCKET, Api
from schemas.ports import ChannelRefused, ChannelUnavailable

LOOK_EVERY_SECONDS = 0.5
CLOSE_SECONDS = 1

Envelope = dict[str, Any]


class Connection(SocketModeClient):
    def __init__(
        self, api: Api, silence_seconds: float, take: Callable[["Connection", Envelope], None]
    ) -> None:
        # Message listeners each get a task of their own. These are called in order.
        options: dict[str, Any] = {"ping_interval": silence_seconds / 2, "on_message_listeners": [self._hear]}
        super().__init__("", web_client=api.web, **options)
        self._api, self._take = api, take
        self._greeted, self._over, self._reason = False, asyncio.Event(), ""

    async def serve(self) -> bool:
        """Until it ends. True if Slack asked for that, as it does every few hours."""
        try:
            self.wss_uri = (await self._api.call(OPEN_SOCKET))["url"]
            self.proxy = proxy_for(self.wss_uri or "")
            with suppress(TimeoutError):
                await asyncio.wait_for(self.connect(), CALL_SECONDS)  # type: ignore[no-untyped-call]
            while not self._over.is_set() and await self.is_connected():  # no listener hears of a broken one
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._over.wait(), LOOK_EVERY_SECONDS)
        finally:
            with suppress(TimeoutError):  # a silent one never answers
                await asyncio.wait_for(self.disconnect(), CLOSE_SECONDS)  # type: ignore[no-untyped-call]
            await self.close()  # type: ignore[no-untyped-call]
        if self._reason == "link_disabled":
            raise ChannelRefused("Socket Mode is off; turn it on in the Slack app's settings.")
        if not self._greeted or self._reason == "too_many_websockets":
            raise ChannelUnavailable(
                f"Slack did not accept the connection ({self._reason or 'no greeting'})."
            )
        return bool(self._reason)

    async def acknowledge(self, envelope: Envelope) -> None:
        if not self.closed:  # else Slack sends it again
            await self.send_socket_mode_response({"envelope_id": envelope["envelope_id"]})

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self._over.set()

    async def _hear(self, message: WSMessage) -> None:
        envelope = json.loads(message.data)
        self._greeted |= envelope.get("type") == "hello"
        if envelope.get("type") == "disconnect":
            self._reason = envelope.get("reason", "warning")
        else:
            self._take(self, envelope)
