"""A strict stand-in for Feishu on a loopback socket."""

import math
from email.utils import formatdate
from functools import partial

from aiohttp import web

from tests.loopback.discord.calls import Call, Fault
from tests.loopback.feishu.connection import SERVICE, Connection
from tests.loopback.feishu.model import ApiError, new_id
from tests.loopback.feishu.people import People
from tests.loopback.feishu.rest import HOUR, ROUTES, require

API = "/open-apis"
TOKEN_PATH = "/auth/v3/tenant_access_token/internal"
BUCKETS = {1: 50, 60: 1_000}  # the calls to each endpoint in so many seconds
MONTHLY_QUOTA = 10_000  # the smallest plan's


class LoopbackFeishu(People):
    """One app with a `bot`, the people `alice` and `bob`, and the group `general`.

        async with LoopbackFeishu() as feishu:
            config = {"channels": {"feishu": feishu.config(allowFrom=[feishu.alice.id])}}
            ...                                   # start the product with it
            await feishu.connected()
            request = feishu.mention(feishu.alice, feishu.general, "echo hello")
            await feishu.until(lambda: request.reactions)
            answer = await feishu.wait_for_post(feishu.general, "hello")
            assert answer.topic == request.topic and not answer.pings

    It serves from the test's own event loop, so never block that. The objects (model.py) are live.

    Set-up:      add_user, add_bot, add_group, `missing_scopes`, `page_size`, `part_bytes`, `chat.muted`, `quota`
    People:      post, mention, dm, attach, forward, edit, recall, send
    Looking:     posts, calls, `pushes`, `tokens`, `message.reactions`, `.pings`;
                 await until, wait_for_post, connected, polled
    REST faults: fail, rate_limit, drop, hold, heal. Paths are like "/im/v1/messages/*/reply"
    Connection:  reconnect, go_silent, `losing_events`, emit_message (an event again),
                 redeliver (what was not acknowledged)
    Time:        advance, expire_tokens
    """

    secret = "loopback-app-secret"

    def __init__(self):
        super().__init__()
        self.page_size, self.part_bytes, self.pings = 100, 500_000, 0
        self.posts_per_second = 5  # in one chat
        self.quota, self.spent = MONTHLY_QUOTA, 0  # `spent` leaves out tokens and connections
        self.requests, self.tokens, self.tickets, self.uuids, self.uploads = [], {}, [], {}, {}
        self._faults, self._used = [], {}

    async def __aenter__(self):
        app = web.Application(client_max_size=31 * 10**6)
        app.router.add_get("/ws", self._connect)
        app.router.add_post("/callback/ws/endpoint", partial(self._serve, self._endpoint))
        app.router.add_post(API + TOKEN_PATH, partial(self._serve, self._token))
        app.router.add_get(API + "/bot/v3/info", partial(self._serve, self._info))
        for method, path, *rest in ROUTES:
            app.router.add_route(method, API + path, partial(self._serve, partial(self._data, *rest)))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        self.heal()
        await self._runner.cleanup()

    def config(self, **keys):
        """The `channels.feishu` section, with any further keys."""
        return {"appId": self.bot.app_id, "appSecret": self.secret, "domain": self.url} | keys

    async def _serve(self, handler, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        who = self.bot if self.tokens.get(token, 0) > self.now() else None
        call = Call(request.method, request.path.removeprefix(API), dict(request.query), who)
        if request.content_type == "multipart/form-data":
            async for part in await request.multipart():
                call.body[part.name] = bytes(await part.read()) if part.name == "file" else await part.text()
        elif request.can_read_body:
            call.body = await request.json()
        call.token, call.limits = token, {}
        self.requests.append(call)
        handle = partial(self._answer, handler, call, request.match_info)
        fault = next((fault for fault in self._faults if fault.applies(call)), None)
        response = await fault.strike(self, request, handle) if fault else handle()
        if response is None:
            return web.Response()
        if fault and fault.status == 429:
            response.headers["x-ogw-ratelimit-reset"] = str(fault.body["retry_after"])
        response.headers.extend(call.limits if response.status != 429 else {})
        call.status, response.headers["Date"] = response.status, formatdate(self.now(), usegmt=True)
        return response

    def _answer(self, handler, call, parameters):
        try:
            answer = handler(call, **parameters)
        except ApiError as error:
            body = {"code": error.code, "msg": error.message}
            return web.json_response(body, status=error.status, headers=error.headers)
        if isinstance(answer, bytes):
            return web.Response(body=answer)
        return web.json_response({"code": 0, "msg": "success"} | answer)

    def _admit(self, endpoint, call):
        require(call.token, 99991661, "Missing access token for authorization.")
        require(not call.token.startswith("u-"), 99991668, "user access token not support")
        require(call.bot, 99991663, "Invalid access token for authorization.")
        for seconds, limit in BUCKETS.items():
            window = (endpoint, seconds, self.now() // seconds)
            self._used[window] = self._used.get(window, 0) + 1
            reset = math.ceil(seconds - self.now() % seconds)
            call.limits = {"x-ogw-ratelimit-limit": str(limit), "x-ogw-ratelimit-reset": str(reset)}
            if self._used[window] > limit:
                raise ApiError(99991400, "request trigger frequency limit", 429, call.limits)
        if self.spent >= self.quota:
            raise ApiError(99991403, "This month's API call quota has been exceeded", 429)
        self.spent += 1

    def _data(self, scope, query, handler, call, **parameters):
        self._admit(handler, call)
        require(scope not in self.missing_scopes, 99991672, f"Access denied. Required scope: [{scope}]")
        require(set(call.query) <= query, 99992402, "field validation failed")
        data = handler(self, call, **parameters)
        return data if isinstance(data, bytes) else {"data": data}

    def _info(self, call):
        self._admit("info", call)
        return {"bot": {"open_id": self.bot.id, "app_name": self.bot.name}}

    def _token(self, call):
        if call.body != {"app_id": self.bot.app_id, "app_secret": self.secret}:
            raise ApiError(10014, "app secret invalid", 200)
        token = new_id("t-loopback")
        self.tokens[token] = self.now() + 2 * HOUR
        return {"tenant_access_token": token, "expire": 2 * HOUR}

    def _endpoint(self, call):
        if (call.body["AppID"], call.body["AppSecret"]) != (self.bot.app_id, self.secret):
            raise ApiError(514, "auth failed", 200)
        self.tickets.append(new_id("ticket"))
        url = f"ws{self.url[4:]}/ws?device_id=1&service_id={SERVICE}&ticket={self.tickets[-1]}"
        config = {"PingInterval": 120, "ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}
        return {"data": {"URL": url, "ClientConfig": config}}

    async def _connect(self, request):
        if request.query.get("ticket") not in self.tickets:
            return web.Response(status=403)
        return await Connection(self).serve(request)

    def calls(self, method="*", path="**"):
        return [call for call in self.requests if call.matches(method, path)]

    def posts(self, chat=None, containing=""):
        """What the bot has said, oldest first."""
        ours = (it for it in self.messages.values() if it.author is self.bot)
        return [it for it in ours if chat in (None, it.chat) and containing in it.text]

    async def wait_for_post(self, chat=None, containing="", timeout=60):
        try:
            return (await self.until(lambda: self.posts(chat, containing), timeout))[0]
        except AssertionError:
            said = [it.text for it in self.posts()]
            raise AssertionError(f"No post with {containing!r}; the posts are {said}") from None

    async def connected(self):
        """The bot has a connection. It may not have caught up yet."""
        await self.until(lambda: any(not connection.silent for connection in self.connections))

    async def polled(self):
        """A whole poll has begun and ended since now."""

        def begun():
            return sum("page_token" not in call.query for call in self.calls("GET", "/im/v1/chats"))

        before = begun()
        await self.until(lambda: begun() >= before + 2)

    def _add(self, method, path, times, action, status=0, accept=False, **body):
        self._faults.append(Fault(method, path, times, accept, action, status, body))
        return self._faults[-1]

    def fail(self, method, path, status, *, code=2200, times=1, accept=False):
        """Answer with this status, after taking effect if `accept`. `times=None` lasts until healed."""
        return self._add(method, path, times, "fail", status, accept, code=code, msg="Injected fault")

    def rate_limit(self, method, path, retry_after, *, times=1):
        body = {"code": 99991400, "retry_after": retry_after, "global": False}
        return self._add(method, path, times, "fail", 429, **body)

    def drop(self, method, path, *, times=1, accept=True):
        """Close the connection with no answer, by default after the request took effect."""
        return self._add(method, path, times, "drop", accept=accept)

    def hold(self, method, path, *, times=1, accept=False):
        """Answer only after the fault's `release()`. Its `hits` says that a request has arrived."""
        return self._add(method, path, times, "hold", accept=accept)

    def heal(self):
        for fault in self._faults:
            fault.release()

    def expire_tokens(self):
        self.tokens = dict.fromkeys(self.tokens, 0)

    def reconnect(self):
        """Close the connection. What happens until the next one is pushed to nobody."""
        for connection in self.connections:
            connection.send(None)
        self.go_silent()

    def redeliver(self):
        """As Feishu does after 15 s, 5 min, 1 h and 6 h."""
        for push in self.pushes:
            if not push.acknowledged:
                self.connections[-1].push(push)

    def go_silent(self):
        """The open connection stays open, but carries no more events or answers to pings."""
        for connection in self.connections:
            connection.silent = True
