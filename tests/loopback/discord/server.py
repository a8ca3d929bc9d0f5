"""A strict stand-in for Discord on a loopback socket, for unmodified discord.py in any process."""

from email.utils import format_datetime
from functools import partial

from aiohttp import web

from tests.loopback.discord import gateway, model, rest_guild, rest_webhooks  # noqa: F401 (they add routes)
from tests.loopback.discord.calls import API, ROUTES, Fault, answer, read_call
from tests.loopback.discord.limits import QUICK, Limits
from tests.loopback.discord.people import People


class LoopbackDiscord(People):
    """One guild with a `bot`, the people `alice` and `bob`, and the text channel `general`.

        async with LoopbackDiscord() as discord:
            config = {"channels": {"discord": discord.config(allowFrom=[discord.alice.id])}}
            ...                                   # start the product with it
            await discord.connected()
            request = discord.mention(discord.alice, discord.general, "echo hello")
            await discord.until(lambda: request.reactions)
            thread = await discord.thread_of(request)
            answer = await discord.wait_for_post(thread, "hello")
            assert answer.webhook_id and not answer.pings
            asked = await discord.slash(discord.alice, thread, "session ttl", duration="2h")
            await discord.until(lambda: asked.answers)

    It serves from the test's own event loop, so never block that. The objects (model.py) are live, and
    their ids are strings. Only waits and interactions are awaited.

    Set-up:      add_user, add_bot, add_role, add_channel, add_webhook, deny; `bot.message_content`
    People:      post, mention, dm, reply, forward, sticker, alert, edit, delete, start_thread, start_post,
                 archive, update_thread, delete_thread, delete_webhooks; await slash, autocomplete, press
    Looking:     posts, threads, calls, `webhooks`, `channel.messages`, `message.reactions`, `.pings`,
                 `.buttons`, `bot.identifies`, `bot.resumes`; await until, wait_for_post, thread_of, connected
    REST faults: fail, rate_limit, drop, hold, heal. Paths are like "/channels/*/messages" or "/webhooks/**"
    Rate limits: always enforced (limits.py); `limits.set` changes one, and `speedup=1` gives real time
    Gateway:     reconnect, go_silent, emit_message (an event again)
    Time:        expire_links, forget_nonces, set_clock
    """

    def __init__(self, *, heartbeat_seconds=41.25, acknowledge_seconds=3, speedup=QUICK):
        super().__init__()
        self.limits = Limits(speedup)
        self.heartbeat_seconds = heartbeat_seconds
        self.acknowledge_seconds = acknowledge_seconds
        self.requests = []
        self._faults = []

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 2**20)
        app.router.add_get("/gateway{slash:/?}", partial(gateway.connect, self))
        app.router.add_get("/attachments/{id}/{name}", self._attachment)
        for method, path, authorized, handler in ROUTES:
            app.router.add_route(method, API + path, partial(self._serve, path, handler, authorized))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        port = self._runner.addresses[0][1]
        self.url, self.gateway_url = f"http://127.0.0.1:{port}", f"ws://127.0.0.1:{port}/gateway"
        return self

    async def __aexit__(self, *_):
        self.heal()
        await self._runner.cleanup()

    def config(self, bot=None, **keys):
        """The `channels.discord` section, with any further keys."""
        token = (bot or self.bot).token
        return {"token": token, "apiBaseUrl": self.url + API, "gatewayUrl": self.gateway_url} | keys

    async def _serve(self, route, handler, authorized, request):
        call = await read_call(self, request)
        self.requests.append(call)
        unlimited = partial(answer, self, call, handler, authorized, request.match_info)
        handle = partial(self.limits.enforce, call, route, unlimited)
        fault = next((fault for fault in self._faults if fault.applies(call)), None)
        response = await fault.strike(self, request, handle) if fault else handle()
        if response is not None:
            call.status = response.status
            response.headers["Date"] = format_datetime(model.now() + self.clock_offset, usegmt=True)
        self.changed()
        return web.Response() if response is None else response

    async def _attachment(self, request):
        file = self.attachments.get(request.match_info["id"])
        if file is None or request.query.get("ex") != f"{self.link_generation:x}":
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=file.content)

    def calls(self, method="*", path="**"):
        return [call for call in self.requests if call.matches(method, path)]

    def posts(self, channel=None, containing=""):
        """What bots and their webhooks have said, oldest first, without system messages."""
        channels = [channel] if channel else self.channels.values()
        said = (it for each in channels for it in each.messages if it.author in self.bots or it.webhook_id)
        kinds = (model.DEFAULT, model.REPLY, model.COMMAND_RESPONSE)
        found = [it for it in said if it.type in kinds and containing in it.content]
        return sorted(found, key=lambda message: int(message.id))

    async def wait_for_post(self, channel=None, containing="", timeout=60):
        try:
            return (await self.until(lambda: self.posts(channel, containing), timeout))[0]
        except TimeoutError:
            said = [(it.channel.name, it.content) for it in self.posts()]
            raise AssertionError(f"No post with {containing!r} in {channel}; the posts are {said}") from None

    async def thread_of(self, message):
        return await self.until(lambda: self.channels.get(message.id))

    async def connected(self, bot=None):
        """The bot has a gateway session. It may not have handled its first events yet."""
        await self.until(lambda: self.live_sessions(bot))

    def _add(self, *arguments):
        self._faults.append(Fault(*arguments))
        return self._faults[-1]

    def fail(self, method, path, status, *, code=0, times=1, accept=False):
        """Answer with this status, after taking effect if `accept`. `times=None` lasts until healed."""
        return self._add(
            method, path, times, accept, "fail", status, {"code": code, "message": "Injected fault"}
        )

    def rate_limit(self, method, path, retry_after, *, is_global=False, times=1):
        """A 429 that no header foretold, as from a limit that is shared with others."""
        body = {"retry_after": retry_after, "is_global": is_global}
        return self._add(method, path, times, False, "limit", 429, body)

    def drop(self, method, path, *, times=1, accept=True):
        """Close the connection with no answer, by default after the request took effect."""
        return self._add(method, path, times, accept, "drop")

    def hold(self, method, path, *, times=1, accept=False):
        """Answer only after the fault's `release()`. Its `hits` says that a request has arrived."""
        return self._add(method, path, times, accept, "hold")

    def heal(self):
        for fault in self._faults:
            fault.release()

    def reconnect(self, bot=None, *, resume=True):
        """Make the bot connect again. What happens meanwhile is replayed with `resume`, and lost without."""
        for session in self.live_sessions(bot):
            connection = session.connection
            connection.detach()
            if resume:
                connection.send(gateway.RECONNECT)
            else:
                del self.sessions[session.id]
                connection.send(gateway.INVALID_SESSION, False)

    def go_silent(self, bot=None):
        """The open connection stays open, but carries no more events or heartbeat answers."""
        for session in self.live_sessions(bot):
            session.connection.silent = True
            session.connection.detach()
