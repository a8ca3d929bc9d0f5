"""A REST request as handlers and tests see it, and the faults that can befall one."""

import asyncio
import json
import re
from dataclasses import dataclass, field

from aiohttp import web

from tests.loopback.discord.model import ApiError, Bot

API = "/api/v10"
ROUTES = []


def route(method, path, *, authorized=True):
    """Register `handler(world, call, **path_parameters)`. It returns the JSON, or None for a 204."""

    def register(handler):
        ROUTES.append((method, path, authorized, handler))
        return handler

    return register


@dataclass
class Call:
    method: str
    path: str  # without the API's prefix
    query: dict
    bot: Bot | None = field(repr=False)
    body: dict | list = field(default_factory=dict)
    files: list = field(default_factory=list, repr=False)
    status: int | None = None  # None until it is answered, and for ever if it was dropped

    def matches(self, method, path):
        """In `path`, `*` stands for one segment and `**` for any number. `method` may be `*`."""
        pattern = re.escape(path).replace(r"\*\*", ".*").replace(r"\*", "[^/]+")
        return method in ("*", self.method) and re.fullmatch(pattern, self.path) is not None

    def flag(self, name):
        return self.query.get(name, "").lower() in ("1", "true")


async def read_call(world, request):
    token = request.headers.get("Authorization")
    bot = next((bot for bot in world.bots if token == f"Bot {bot.token}"), None)
    call = Call(request.method, request.path.removeprefix(API), dict(request.query), bot)
    if request.content_type == "multipart/form-data":
        async for part in await request.multipart():
            data = bytes(await part.read())
            if part.name == "payload_json":
                call.body = json.loads(data)
            else:
                call.files.append((part.filename, data))
    elif request.content_type == "application/json" and request.can_read_body:
        call.body = await request.json()
    return call


def respond(data, status=200, headers=None):
    if data is None:
        return web.Response(status=204)
    # discord.py parses the body only if the type has no charset, and trusts a 429 only with Via.
    headers = {"Content-Type": "application/json", "Via": "1.1 google"} | (headers or {})
    return web.Response(status=status, body=json.dumps(data).encode(), headers=headers)


def too_many(retry_after, *, is_global=False):
    headers = {"Retry-After": str(int(retry_after) + 1), "X-RateLimit-Scope": "user"}
    if is_global:
        headers |= {"X-RateLimit-Global": "true", "X-RateLimit-Scope": "global"}
    body = {"message": "You are being rate limited.", "retry_after": retry_after, "global": is_global}
    return respond(body, 429, headers)


def answer(world, call, handler, authorized, parameters):
    try:
        if authorized and call.bot is None:
            raise ApiError(401, 0, "401: Unauthorized")
        return respond(handler(world, call, **parameters))
    except ApiError as error:
        return respond(error.body, error.status)


@dataclass(eq=False)
class Fault:
    method: str
    path: str
    times: int | None  # None: until released
    accept: bool  # the request takes effect first
    action: str  # "fail", "limit", "drop" or "hold"
    status: int = 0
    body: dict = field(default_factory=dict)
    hits: int = 0
    released: asyncio.Event = field(default_factory=asyncio.Event)

    def release(self):
        """End the fault. Requests that it holds go on."""
        self.released.set()

    def applies(self, call):
        spent = self.released.is_set() or (self.times is not None and self.hits >= self.times)
        return not spent and call.matches(self.method, self.path)

    async def strike(self, world, request, handle):
        """The response, or None once the connection is dropped."""
        self.hits += 1
        response = handle() if self.accept else None
        world.changed()
        if self.action == "hold":
            await self.released.wait()
            return response if self.accept else handle()
        if self.action == "drop":
            if request.transport:
                request.transport.close()
            return None
        if self.action == "limit":
            return too_many(**self.body)
        return respond(self.body, self.status)
