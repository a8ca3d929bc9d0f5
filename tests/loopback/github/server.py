"""A strict stand-in for GitHub on a loopback socket, laid out as an Enterprise Server is."""

import hashlib
import json
import re
import secrets
from email.utils import formatdate
from functools import cache, partial

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from markdown_it import MarkdownIt

from tests.loopback.discord.calls import Call, Fault
from tests.loopback.github import git
from tests.loopback.github.grants import Grants
from tests.loopback.github.limits import HOUR, Limits
from tests.loopback.github.model import ApiError, Comment
from tests.loopback.github.people import People
from tests.loopback.github.rest import ROUTES, Page, found

API = "/api/v3"


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class LoopbackGitHub(Grants, People):
    """The private repository `repo` (acme/web), a `bot`, `alice` who may write to it, and `bob` who may not.

        async with LoopbackGitHub() as github:
            config = {"channels": {"github": github.config(allowFrom=[github.alice.id])}}
            ...                                   # start the product with it
            await github.connected()
            issue = github.open_issue(github.alice)
            request = github.mention(github.alice, issue, "echo hello")
            await github.until(lambda: request.reactions)
            answer = await github.wait_for_post(issue, "hello")
            assert not pings(answer.body)

    GitHub's rate limits are always on (limits.py).
    It serves from the test's own event loop, so never block that. The objects (model.py) are live.

    Set-up:   add_user, add_bot, add_repo, `repo.permissions`, `threads_per_page`; `app_config` for a GitHub App;
              `config(token=github.fine_grained_token)`, and what each kind of token may do (grants.py);
              git.create(repo, directory) for a real repository at `git_url(repo)`; git.commit, git.fork
    People:   open_issue, open_pull, post, mention, edit, delete, transfer, review, submit, reply, assign,
              request_review, label, unlabel, upload, move_head, close, merge; CI: check, start_run, status
    Looking:  posts, calls, `used` of the hourly `quota`, `limits.refusals`, `text.reactions`, `inline.resolved`;
              await until, wait_for_post, connected, polled
    Faults:   fail, rate_limit, spend_quota, drop, hold, heal.
              Paths are like "/repos/*/*/issues/*/comments" or "/repos/**"
    Time:     advance, expire_tokens
    """

    app_id, installation_id = "4242", "77"

    def __init__(self):
        super().__init__()
        self.threads_per_page, self.limits = 100, Limits(self.now)
        self.requests, self.installation_tokens, self._faults = [], {}, []

    @property
    def quota(self):
        return self.limits.quota

    @property
    def used(self):
        return self.limits.used

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 2**20)
        for route in ROUTES:
            prefix = "/api" if route.path == "/graphql" else API
            app.router.add_route(route.method, prefix + route.path, partial(self._serve, prefix, route))
        app.router.add_route("*", "/{owner}/{name}.git/{rest:.+}", partial(git.serve, self))
        app.router.add_route("*", "/{owner}/{name}/{rest:info/refs|git-\\w+-pack}", partial(git.serve, self))
        app.router.add_get("/logs/{job}", self._log)
        app.router.add_get("/images/1-{name}.png", self._image)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        for _ in range(2):
            await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url, self.storage_url = (f"http://127.0.0.1:{port}" for _, port in self._runner.addresses)
        self.api = self.url + API
        for repo in self.repos.values():
            repo.site = self.url
        return self

    async def __aexit__(self, *_):
        self.heal()
        await self._runner.cleanup()

    def config(self, **keys):
        """The `channels.github` section, with any further keys."""
        quick = {"pollSeconds": 0.1, "writeGapSeconds": 0}
        return {"token": self.token, "apiBaseUrl": self.api, "repos": [self.repo.name]} | quick | keys

    def app_config(self, **keys):
        form = serialization.PrivateFormat.TraditionalOpenSSL
        key = app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
        app = {"appId": self.app_id, "installationId": self.installation_id, "privateKey": key.decode()}
        return self.config(token=None, **app | keys)

    def git_url(self, repo):
        return f"{self.url}/{repo.name}.git"

    def issue_token(self):
        token = "ghs_" + secrets.token_hex(18)
        self.installation_tokens[token] = self.now() + HOUR
        return token, self.installation_tokens[token]

    def expire_tokens(self):
        self.installation_tokens = dict.fromkeys(self.installation_tokens, 0)

    def holder_of(self, token):
        if token in (self.token, self.fine_grained_token):
            return self.bot
        return self.app if self.installation_tokens.get(token, 0) > self.now() else None

    def _signer_of(self, token):
        try:
            claims = jwt.decode(token, app_key().public_key(), ["RS256"], issuer=self.app_id)
        except jwt.InvalidTokenError:
            return None
        return self.app if claims["exp"] - claims["iat"] <= 660 else None

    async def _serve(self, prefix, route, request):
        path = request.path.removeprefix(prefix)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        who = self._signer_of(token) if path.startswith("/app") else self.holder_of(token)
        call = Call(request.method, path, dict(request.query), who)
        call.body = await request.json() if request.can_read_body else {}
        self.requests.append(call)
        handle = partial(self._answer, call, route, token, request)
        fault = next((fault for fault in self._faults if fault.applies(call)), None)
        with self.limits.in_flight():
            response = await fault.strike(self, request, handle) if fault else handle()
        if response is None:
            return web.Response()
        if fault and "retry_after" in fault.body:
            response.headers["Retry-After"] = str(fault.body["retry_after"])
        call.status = response.status
        response.headers.update(self.limits.headers(call) if who and not path.startswith("/app") else {})
        response.headers["Date"] = formatdate(self.now(), usegmt=True)
        if token == self.token:
            response.headers["X-OAuth-Scopes"] = ", ".join(self.scopes)
        return response

    def _answer(self, call, route, token, request):
        try:
            if call.bot is None:
                raise ApiError(401, "Bad credentials")
            self.limits.admit(call, route)
        except ApiError as error:
            return error.response()
        try:
            if "User-Agent" not in request.headers or set(call.query) - route.query:
                raise ApiError(400, f"Not a request that GitHub documents: {call}")
            parameters = self._parameters(request)
            self.authorize(token, route, parameters)
            response = self._respond(call, request, route.handler(self, call, **parameters))
        except ApiError as error:
            response = error.response()
        if response.status != 304:
            self.limits.charge(call)
        return response

    def _parameters(self, request):
        given = dict(request.match_info)
        if "owner" in given:
            given["repo"] = found(self.repos.get(f"{given.pop('owner')}/{given.pop('name')}".lower()))
        return given

    def _respond(self, call, request, answer):
        status, data = answer if isinstance(answer, tuple) else (200, answer)
        headers = {}
        if isinstance(data, Page):
            size, page = min(int(call.query.get("per_page", 30)), 100), int(call.query.get("page", 1))
            if page * size < len(data.items):
                headers["Link"] = f'<{request.url.update_query(page=page + 1)}>; rel="next"'
            items = data.items[(page - 1) * size : page * size]
            data = {data.under: items, "total_count": len(data.items)} if data.under else items
        if request.headers.get("Accept") == "application/vnd.github.full+json":
            data = data | {"body_html": self._rendered(data["body"] or "")}
        if call.method == "GET":
            # An ETag is of one page, and is worth nothing under another token.
            content = json.dumps([data, request.headers["Authorization"]]).encode()
            headers["ETag"] = f'W/"{hashlib.sha256(content).hexdigest()}"'
            if request.headers.get("If-None-Match") == headers["ETag"]:
                return web.Response(status=304, headers={"ETag": headers["ETag"]})
        return web.json_response(data, status=status, headers=headers)

    def _rendered(self, body):
        """An upload's own address needs a browser's session, so it becomes a signed one that lasts five minutes."""
        signed = rf"{self.storage_url}/images/1-\1.png?size=full&amp;jwt={self.now() + 300}"
        return re.sub(
            rf"{re.escape(self.url)}/user-attachments/assets/([\w-]+)", signed, MarkdownIt().render(body)
        )

    async def _image(self, request):
        valid = int(request.query.get("jwt", 0)) > self.now() and "Authorization" not in request.headers
        content = self.images.get(request.match_info["name"])
        return web.Response(body=content) if valid and content else web.Response(status=404)

    async def _log(self, request):
        if "Authorization" in request.headers:
            return web.Response(status=400, text="The storage host must never get the token.")
        checks = (check for repo in self.repos.values() for check in repo.checks)
        return web.Response(text=next(it.log for it in checks if it.id == int(request.match_info["job"])))

    def calls(self, method="*", path="**"):
        return [call for call in self.requests if call.matches(method, path)]

    def posts(self, issue=None, containing=""):
        """Threadwork's comments of every kind, oldest first."""
        ours = (it for it in self.texts.values() if it.author in (self.bot, self.app))
        return [
            it
            for it in ours
            if isinstance(it, Comment) and issue in (None, it.issue) and containing in it.body
        ]

    async def wait_for_post(self, issue=None, containing="", timeout=60):
        try:
            return (await self.until(lambda: self.posts(issue, containing), timeout))[0]
        except AssertionError:
            said = [it.body for it in self.posts()]
            raise AssertionError(f"No post with {containing!r}; the posts are {said}") from None

    async def polled(self, path=None):
        """A whole poll has begun and ended since now."""
        path = path or f"/repos/{self.repo.name}/issues"

        def begun():
            return sum("page" not in call.query for call in self.calls("GET", path))

        before = begun()
        await self.until(lambda: begun() >= before + 2)

    connected = polled

    def _add(self, *arguments):
        self._faults.append(Fault(*arguments))
        return self._faults[-1]

    def fail(self, method, path, status, *, times=1, accept=False):
        """Answer with this status, after taking effect if `accept`. `times=None` lasts until healed."""
        return self._add(method, path, times, accept, "fail", status, {"message": "Injected fault"})

    def rate_limit(self, method, path, retry_after, *, times=1):
        body = {"message": "You have exceeded a secondary rate limit.", "retry_after": retry_after}
        return self._add(method, path, times, False, "fail", 403, body)

    def spend_quota(self, for_seconds):
        """From the next request on."""
        self.limits.spent_for = for_seconds

    def drop(self, method, path, *, times=1, accept=True):
        """Close the connection with no answer, by default after the request took effect."""
        return self._add(method, path, times, accept, "drop")

    def hold(self, method, path, *, times=1, accept=False):
        """Answer only after the fault's `release()`. Its `hits` says that a request has arrived."""
        return self._add(method, path, times, accept, "hold")

    def heal(self):
        for fault in self._faults:
            fault.release()
