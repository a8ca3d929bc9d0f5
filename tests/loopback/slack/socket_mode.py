"""Socket Mode: connections, and the envelopes that go down them until one is acknowledged."""

import asyncio
import json
from dataclasses import dataclass, field
from uuid import uuid4

from aiohttp import WSMsgType, web

from tests.loopback.slack.model import APP

MAX_CONNECTIONS = 10


@dataclass(eq=False)
class Push:
    type: str  # "events_api", which is retried, or "interactive", which is not
    payload: dict
    attempts: int = 0
    envelope_ids: list = field(default_factory=list)
    acknowledged: bool = False
    timer: asyncio.TimerHandle | None = field(default=None, repr=False)

    def envelope(self):
        self.envelope_ids.append(str(uuid4()))
        own = {"envelope_id": self.envelope_ids[-1], "type": self.type, "accepts_response_payload": False}
        if self.type == "events_api":
            own |= {"retry_attempt": self.attempts, "retry_reason": "timeout" if self.attempts else ""}
        return own | {"payload": self.payload}


class Connection:
    def __init__(self, world):
        self.world, self.silent = world, False
        self.leaving = False  # it was told to disconnect, and gets no more envelopes
        self._outgoing, self._sent = asyncio.Queue(), {}

    def send(self, data):
        """None closes the connection."""
        if not self.silent:
            self._outgoing.put_nowait(data)

    def push(self, push):
        envelope = push.envelope()
        self._sent[envelope["envelope_id"]] = push
        self.send(envelope)

    async def _write(self, socket):
        while (data := await self._outgoing.get()) is not None:
            await socket.send_json(data)
        await socket.close()

    async def serve(self, request):
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        connections = self.world.connections
        connections.append(self)
        self.send({"type": "hello", "num_connections": len(connections), "connection_info": {"app_id": APP}})
        if len(connections) > MAX_CONNECTIONS:
            self.send({"type": "disconnect", "reason": "too_many_websockets"})
            self.send(None)
        writer = asyncio.create_task(self._write(socket))
        try:
            async for message in socket:
                if self.silent:
                    continue
                if message.type is WSMsgType.PING:
                    await socket.pong(message.data)
                elif message.type is WSMsgType.TEXT and (
                    push := self._sent.pop(json.loads(message.data)["envelope_id"], None)
                ):
                    push.acknowledged = True
        finally:
            connections.remove(self)
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)
        return socket
