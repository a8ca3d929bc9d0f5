"""A strict stand-in for Slack on a loopback socket, for unmodified slack_sdk in any process."""

import math
from email.utils import formatdate
from functools import partial

from aiohttp import web

from tests.loopback.discord.calls import Call, Fault
from tests.loopback.slack.methods import CALLS_PER_MINUTE, METHODS, SCOPES, require, require_scope
from tests.loopback.slack.model import ApiError
from tests.loopback.slack.people import People
from tests.loopback.slack.socket_mode import Connection

API = "/api"


class LoopbackSlack(People):
    """One workspace with a `bot`, the people `alice` and `bob`, and the channel `general`.

        async with LoopbackSlack() as slack:
            config = {"channels": {"slack": slack.config(allowFrom=[slack.alice.id])}}
            ...                                   # start the product with it
            await slack.connected()
            request = slack.mention(slack.alice, slack.general, "echo hello")
            await slack.until(lambda: request.reactions)
            answer = await slack.wait_for_post(request, "hello")
            assert answer.root is request and not answer.pings
            slack.post(slack.alice, request, "and again")      # in its thread

    It serves from the test's own event loop, so never block that. The objects (model.py) are live. Wherever
    a place is asked for, a channel means its top level and a message means its thread.

    Set-up:      add_user, add_bot, add_group, add_channel, invite, `missing_scopes`, `page_size`,
                 `channel.archived`, `.read_only`
    People:      post, mention, dm, alert, edit, unfurl, delete, press, send
    Looking:     posts, calls, `pushes`, `message.reactions`, `.pings`, `.buttons`, `.link`;
                 await until, wait_for_post, connected, acknowledged
    API faults:  fail, rate_limit, drop, hold, heal. Paths are like "/chat.postMessage" or "/chat.*"
    Limits:      each method's tier, and a post a second in each channel after `post_burst`
    Connection:  refresh, reconnect, go_silent, `losing_events`, emit_message (its events again), redeliver
    Time:        advance, which also refills the limits; `acknowledge_seconds`, `retry_seconds`
    """

    bot_token, app_token = "xoxb-loopback-bot-token", "xapp-1-loopback-app-token"

    def __init__(self):
        super().__init__()
        self.page_size, self.post_burst, self.sharing_seconds = 200, 10, 0.05
        self.requests, self.tickets = [], []
        self._faults, self._buckets = [], {}

    async def __aenter__(self):
        app = web.Application(client_max_size=100 * 2**20)
        app.router.add_get("/link/", self._connect)
        app.router.add_get("/files-pri/{team}-{id}/{name}", partial(self._serve, self._download))
        app.router.add_post("/upload/v1/{id}", partial(self._serve, self._upload))
        app.router.add_route("*", API + "/{name}", partial(self._serve, self._call))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        self.heal()
        for push in self.pushes:
            if push.timer:
                push.timer.cancel()
        await self._runner.cleanup()

    def config(self, **keys):
        """The `channels.slack` section, with any further keys."""
        return {"botToken": self.bot_token, "appToken": self.app_token, "apiBaseUrl": self.url + API} | keys

    @property
    def scopes(self):
        return ",".join(sorted(SCOPES - self.missing_scopes))

    async def _serve(self, handler, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        who = self.bot if token == self.bot_token else None
        call = Call(request.method, request.path.removeprefix(API), dict(request.query), who)
        if handler == self._upload:
            call.files.append(await request.read())
        elif request.content_type == "application/json" and request.can_read_body:
            call.body = await request.json()
        else:
            call.body = dict(await request.post())
        self.requests.append(call)
        handle = partial(handler, call, token, **request.match_info)
        fault = next((fault for fault in self._faults if fault.applies(call)), None)
        response = await fault.strike(self, request, handle) if fault else handle()
        if response is None:
            return web.Response()
        if fault and fault.status == 429:
            response = _refusal(_limited(fault.body["retry_after"]))
        call.status, response.headers["Date"] = response.status, formatdate(self.now(), usegmt=True)
        return response

    def _call(self, call, token, name):
        arguments = call.query | call.body
        token = arguments.pop("token", token)
        try:
            require(name in METHODS, "unknown_method")
            tier, scope, signature, handler = METHODS[name]
            require(token, "not_authed")
            require(token in (self.bot_token, self.app_token), "invalid_auth")
            require((token == self.app_token) == (name == "apps.connections.open"), "not_allowed_token_type")
            require_scope(self, scope)
            self.spend(name, per_minute=CALLS_PER_MINUTE[tier], burst=CALLS_PER_MINUTE[tier])
            try:
                signature.bind(self, **arguments)
            except TypeError as error:
                raise ApiError("invalid_arguments", response_metadata={"messages": [str(error)]}) from None
            answer = handler(self, **arguments)
        except ApiError as error:
            return _refusal(error)
        return web.json_response({"ok": True} | answer, headers={"x-oauth-scopes": self.scopes})

    def spend(self, bucket, *, per_minute, burst):
        """Slack sends no header about what is left, only the 429."""
        now, rate = self.now(), per_minute / 60
        left, then = self._buckets.get(bucket, (burst, now))
        left = min(burst, left + (now - then) * rate)
        if left < 1:
            raise _limited((1 - left) / rate)
        self._buckets[bucket] = (left - 1, now)

    def _download(self, call, token, team, id, name):
        if call.bot is None or "files:read" in self.missing_scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        file = self.files.get(id)
        if file is None or (file.message and file.message.deleted):
            return web.Response(status=404)
        return web.Response(body=file.content, headers={"Content-Disposition": "attachment"})

    def _upload(self, call, token, id):
        [self.files[id].content] = call.files
        return web.Response(text=f"OK - {len(call.files[0])}")

    async def _connect(self, request):
        """A ticket works once."""
        if request.query.get("ticket") not in self.tickets:
            return web.Response(status=401)
        self.tickets.remove(request.query["ticket"])
        return await Connection(self).serve(request)

    def calls(self, method="*", path="**"):
        return [call for call in self.requests if call.matches(method, path)]

    def posts(self, where=None, containing=""):
        """What the bot has said and not deleted, oldest first. A channel here includes its threads."""
        ours = (it for it in self.messages if it.author is self.bot and not it.deleted)
        return [
            it for it in ours if where in (None, it.channel, it.root or it.channel) and containing in it.text
        ]

    async def wait_for_post(self, where=None, containing="", timeout=60):
        try:
            return (await self.until(lambda: self.posts(where, containing), timeout))[0]
        except AssertionError:
            said = [it.text for it in self.posts()]
            raise AssertionError(f"No post with {containing!r}; the posts are {said}") from None

    @property
    def is_connected(self):
        return any(not (it.silent or it.leaving) for it in self.connections)

    async def connected(self):
        """The bot has a connection. It may not have caught up yet."""
        await self.until(lambda: self.is_connected)

    async def acknowledged(self):
        """Every envelope that a connection was sent is acknowledged."""
        await self.until(lambda: all(it.acknowledged for it in self.pushes if it.envelope_ids))

    def _add(self, method, path, times, action, status=0, accept=False, **body):
        self._faults.append(Fault(method, path, times, accept, action, status, body))
        return self._faults[-1]

    def fail(self, method, path, status=200, *, error="internal_error", times=1, accept=False):
        """Answer with this error, after taking effect if `accept`. `times=None` lasts until healed."""
        return self._add(method, path, times, "fail", status, accept, ok=False, error=error)

    def rate_limit(self, method, path, retry_after, *, times=1):
        return self._add(method, path, times, "fail", 429, **{"retry_after": retry_after, "global": False})

    def drop(self, method, path, *, times=1, accept=True):
        """Close the connection with no answer, by default after the request took effect."""
        return self._add(method, path, times, "drop", accept=accept)

    def hold(self, method, path, *, times=1, accept=False):
        """Answer only after the fault's `release()`. Its `hits` says that a request has arrived."""
        return self._add(method, path, times, "hold", accept=accept)

    def heal(self):
        for fault in self._faults:
            fault.release()

    def refresh(self, reason="refresh_requested"):
        """Ask the bot to connect again, as Slack does every few hours."""
        for connection in self.connections:
            connection.send({"type": "disconnect", "reason": reason})
            connection.leaving = True

    def reconnect(self):
        """Close the connection with no warning."""
        for connection in self.connections:
            connection.send(None)
            connection.leaving = True

    def go_silent(self):
        """The open connection stays open and is still given envelopes, but carries nothing either way."""
        for connection in self.connections:
            connection.silent = True

    def redeliver(self):
        """Retry at once the events that are not acknowledged."""
        for push in self.pushes:
            if push.type == "events_api":
                self.attempt(push)


def _limited(seconds):
    return ApiError("ratelimited", 429, {"Retry-After": str(math.ceil(seconds))})


def _refusal(error):
    return web.json_response(error.body, status=error.status, headers=error.headers)
