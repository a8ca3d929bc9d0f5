"""The long connection: it brings events, and carries their acknowledgements and our pings."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import aiohttp
import httpx

from gateway.feishu.api import TIMEOUT_SECONDS, Api
from gateway.feishu.frames import CONTROL, DATA, MAX_FRAME_BYTES, Frame, Joiner, decode
from gateway.feishu.wire import UNREADABLE, Item, Recall, read_event

log = logging.getLogger(__name__)

DEFAULT_PING_SECONDS = 120
CLOSE_SECONDS = 1


@dataclass(frozen=True)
class Push:
    frame: Frame
    event: Item | Recall | None


class Connection:
    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, service: int, ping: float, silence: float
    ) -> None:
        self._socket, self._service = socket, service
        self._ping_seconds, self._silence_seconds = min(ping, silence / 3), silence

    async def keep_pinging(self) -> None:
        while True:
            await self._socket.send_bytes(Frame(0, 0, self._service, CONTROL, {"type": "ping"}).encode())
            await asyncio.sleep(self._ping_seconds)

    async def pushes(self) -> AsyncIterator[Push | None]:
        """None for one that cannot be read. It ends only with ConnectionError."""
        joiner = Joiner()
        while True:
            data = await self._receive()
            try:
                frame = decode(data)
                is_event = frame.method == DATA and frame.headers.get("type") == "event"
                if not is_event or (payload := joiner.add(frame)) is None:
                    continue
                push: Push | None = Push(frame, read_event(json.loads(payload)))
            except UNREADABLE as error:
                log.warning("feishu.unreadable_frame error=%s", type(error).__name__)
                push = None
            yield push

    async def acknowledge(self, push: Push) -> None:
        headers = push.frame.headers | {"biz_rt": "0"}
        await self._socket.send_bytes(replace(push.frame, headers=headers, payload=b'{"code":200}').encode())

    async def _receive(self) -> bytes:
        try:
            async with asyncio.timeout(self._silence_seconds):
                received = await self._socket.receive()
        except TimeoutError:
            raise ConnectionError(f"Feishu has been silent for {self._silence_seconds:g} s") from None
        if received.type is not aiohttp.WSMsgType.BINARY:
            raise ConnectionError("Feishu's connection has closed")
        return bytes(received.data)


@asynccontextmanager
async def connect(api: Api, silence_seconds: float) -> AsyncIterator[Connection]:
    endpoint = await api.endpoint()
    url, config = endpoint["URL"], endpoint.get("ClientConfig") or {}
    timeout = aiohttp.ClientTimeout(TIMEOUT_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
        try:
            closing = aiohttp.ClientWSTimeout(ws_close=CLOSE_SECONDS)
            socket = await session.ws_connect(url, max_msg_size=MAX_FRAME_BYTES, timeout=closing)
        except (aiohttp.ClientError, TimeoutError) as error:  # its own text would show the ticket
            raise ConnectionError(f"Feishu's connection did not open ({type(error).__name__})") from None
        async with socket:
            service = int(httpx.URL(url).params["service_id"])
            ping_seconds = config.get("PingInterval") or DEFAULT_PING_SECONDS
            yield Connection(socket, service, ping_seconds, silence_seconds)
