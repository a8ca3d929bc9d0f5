"""The gateway websocket: identify, heartbeats, dispatch and resume."""

import asyncio
import json

from aiohttp import WSMsgType, web

from tests.loopback.discord import model, payloads

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, RECONNECT, INVALID_SESSION, HELLO, ACK = 0, 1, 2, 6, 7, 9, 10, 11
MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8


class Session:
    """It outlives its connection, and keeps every event for a resume."""

    def __init__(self, session_id, bot, intents):
        self.id, self.bot, self.intents = session_id, bot, intents
        self.events = []
        self.connection = None

    def dispatch(self, event, data):
        self.events.append(json.dumps({"op": DISPATCH, "t": event, "s": len(self.events) + 1, "d": data}))
        if self.connection:
            self.connection.outbox.put_nowait(self.events[-1])


class Connection:
    def __init__(self, world, socket):
        self.world, self.socket = world, socket
        self.outbox = asyncio.Queue()
        self.session = None
        self.silent = False

    def send(self, op, data=None):
        self.outbox.put_nowait(json.dumps({"op": op, "d": data, "s": None, "t": None}))

    def detach(self):
        if self.session and self.session.connection is self:
            self.session.connection = None
        self.world.changed()

    async def serve(self):
        writer = asyncio.create_task(self._write())
        self.send(HELLO, {"heartbeat_interval": self.world.heartbeat_seconds * 1000})
        try:
            while (frame := await self.socket.receive()).type == WSMsgType.TEXT:
                if not self.silent and (code := self._handle(json.loads(frame.data))):
                    await self.socket.close(code=code)
            if frame.type == WSMsgType.CLOSE and frame.data in (1000, 1001) and self.session:
                self.world.sessions.pop(self.session.id, None)
        finally:
            self.detach()
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)

    async def _write(self):
        while True:
            await self.socket.send_str(await self.outbox.get())

    def _handle(self, frame):
        """Returns a close code, if the frame earns one."""
        op, data = frame["op"], frame.get("d")
        if op == HEARTBEAT:
            return self.send(ACK)
        if op not in (IDENTIFY, RESUME):
            return None if self.session else 4003
        bot = next((bot for bot in self.world.bots if bot.token == data["token"]), None)
        if bot is None:
            return 4004
        code = self._identify(bot, data["intents"]) if op == IDENTIFY else self._resume(bot, data)
        self.world.changed()
        return code

    def _identify(self, bot, intents):
        world = self.world
        bot.identifies += 1
        if intents & MEMBERS_AND_PRESENCES or (intents & model.MESSAGE_CONTENT and not bot.message_content):
            return 4014
        session = self.session = Session(world.new_id(), bot, intents)
        world.sessions[session.id] = session
        session.connection = self
        ready = {
            "v": 10,
            "user": payloads.user(bot),
            "guilds": [{"id": world.guild_id, "unavailable": True}],
            "session_id": session.id,
            "resume_gateway_url": world.gateway_url,
            "application": {"id": bot.application_id, "flags": 0},
        }
        session.dispatch("READY", ready)
        if intents & model.GUILDS:
            session.dispatch("GUILD_CREATE", payloads.guild(world, bot))
        return None

    def _resume(self, bot, data):
        session = self.world.sessions.get(data["session_id"])
        if session is None or session.bot is not bot:
            return self.send(INVALID_SESSION, False)
        bot.resumes += 1
        self.session, session.connection = session, self
        for event in session.events[data["seq"] or 0 :]:
            self.outbox.put_nowait(event)
        return session.dispatch("RESUMED", {})


async def connect(world, request):
    socket = web.WebSocketResponse(timeout=1)
    await socket.prepare(request)
    await Connection(world, socket).serve()
    return socket
