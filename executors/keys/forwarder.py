"""The loopback server that passes an agent's requests on, with the real key. It is slow to import."""

import asyncio
import contextvars
import hashlib
import logging
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import aclosing, contextmanager
from http import HTTPStatus
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Self
from urllib.parse import unquote, urlsplit

import httpx
from aiohttp import web

from executors.errors import TurnFailed
from executors.keys.loans import PLACEHOLDER, Destination, Loan
from executors.keys.scrubbing import Scrubber

log = logging.getLogger(__name__)

MAX_REQUESTS_AT_ONCE = 64  # of one agent process
CONNECT_SECONDS = 30
KEEP_ALIVE_SECONDS = 3600  # the agent is to close first, or its next request may cross our closing
SHUTDOWN_SECONDS = 1

Headers = list[tuple[str, str]]

_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
    | {"proxy-authenticate", "proxy-authorization", "proxy-connection"}
)
_NOT_SENT = _HOP_BY_HOP | {"host", "expect", "accept-encoding"}
_NOT_RETURNED = _HOP_BY_HOP | {"content-length", "content-encoding", "set-cookie"}  # a cookie is a login too
_CLIMBING = re.compile(r"(^|[/\\])\.\.([/\\;]|$)")


class _Refusal(Exception):
    """Takes an HTTPStatus and a sentence."""


class Forwarder:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client
        self._loans: dict[bytes, Loan] = {}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        server = web.Server(
            self._handle,
            handler_cancellation=True,  # an agent that hangs up spends no more
            auto_decompress=False,
            keepalive_timeout=KEEP_ALIVE_SECONDS,
            access_log=None,
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=SHUTDOWN_SECONDS)

    @classmethod
    async def start(cls) -> Self:
        forwarder = cls(await asyncio.to_thread(_client))
        # It outlives the Assignment that happens to start it, so it takes nothing of that one's context.
        await asyncio.create_task(forwarder._listen(), context=contextvars.Context())
        return forwarder

    @contextmanager
    def honouring(self, loan: Loan) -> Iterator[None]:
        self._loans |= dict.fromkeys(map(_hashed, loan.destinations), loan)
        try:
            yield
        finally:
            for placeholder in loan.destinations:
                del self._loans[_hashed(placeholder)]

    async def close(self) -> None:
        await self._runner.cleanup()
        await self._client.aclose()

    async def _listen(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener).start()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = [(name, value) for name, value in request.headers.items() if name.lower() not in _NOT_SENT]
        try:
            loan, placeholder = self._loan_in(headers)
            destination = loan.destinations[placeholder]
            outgoing = httpx.Request(
                request.method,
                _url_for(request, destination),
                headers=_encoded(_with_secrets(headers, loan, placeholder)),
                content=request.content.iter_any() if request.body_exists else None,
                extensions={"timeout": self._client.timeout.as_dict()},
            )
            task = asyncio.current_task()
            assert task is not None
            loan.requests.add(task)
            try:
                return await self._forward(request, outgoing, loan, destination)
            finally:
                loan.requests.discard(task)
        except _Refusal as refusal:
            status, text = refusal.args
            # The shape in which every model's provider gives an error, so that agents show its words.
            return web.json_response({"error": {"type": "threadwork", "message": text}}, status=status)

    def _loan_in(self, headers: Headers) -> tuple[Loan, str]:
        found = (placeholder for _, value in headers for placeholder in PLACEHOLDER.findall(value))
        placeholder = next((it for it in found if _hashed(it) in self._loans), None)
        if placeholder is None:
            raise _Refusal(
                HTTPStatus.UNAUTHORIZED, "No header has the placeholder of a running agent process."
            )
        loan = self._loans[_hashed(placeholder)]
        if not loan.in_turn():
            raise _Refusal(HTTPStatus.FORBIDDEN, "The turn is over, and keys work only during one.")
        if len(loan.requests) >= MAX_REQUESTS_AT_ONCE:
            raise _Refusal(
                HTTPStatus.TOO_MANY_REQUESTS, f"At most {MAX_REQUESTS_AT_ONCE} requests run at once."
            )
        return loan, placeholder

    async def _forward(
        self, request: web.BaseRequest, outgoing: httpx.Request, loan: Loan, destination: Destination
    ) -> web.StreamResponse:
        scrubber = Scrubber(secret for each in loan.destinations.values() for secret in each.secrets)
        try:
            answer = await self._client.send(outgoing, stream=True)
        except httpx.HTTPError as error:
            cause = scrubber.whole(f"{type(error).__name__}: {error}".encode()).decode()
            log.warning("keys.unreachable setting=%s cause=%s", destination.setting, cause)
            text = f"Threadwork could not reach {destination.setting}.url ({cause})."
            raise _Refusal(HTTPStatus.BAD_GATEWAY, text) from None
        async with aclosing(answer):
            returned = [
                (name.decode("latin-1"), scrubber.whole(value).decode(errors="replace"))
                for name, value in answer.headers.raw
                if name.decode("latin-1").lower() not in _NOT_RETURNED
            ]
            response = web.StreamResponse(status=answer.status_code, headers=returned)
            try:
                await response.prepare(request)
                async for chunk in answer.aiter_bytes():
                    await response.write(scrubber.feed(chunk))
                await response.write_eof(scrubber.held)
            except (httpx.HTTPError, ConnectionError):
                if request.transport:
                    request.transport.close()  # with no last chunk, so half an answer does not pass for whole
            return response


def _client() -> httpx.AsyncClient:
    """It reads the system's certificates, which is slow."""
    try:
        return httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),  # the turn's own limits bound the rest
            limits=httpx.Limits(max_connections=None),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        )
    except (ImportError, ValueError, httpx.InvalidURL):  # its words would hold the proxy's address
        raise TurnFailed(
            "The worker's proxy variables cannot be used. Give each an http:// address."
        ) from None


def _url_for(request: web.BaseRequest, destination: Destination) -> httpx.URL:
    """Only the path and the query are the agent's to choose, and only below a key's `url`."""
    if "upgrade" in request.headers.get("connection", "").lower() and "sec-websocket-key" in request.headers:
        raise _Refusal(HTTPStatus.UPGRADE_REQUIRED, "Threadwork forwards no WebSocket; use HTTP.")
    if destination.key is None:
        # The protocol's way to say that there is no standing stream, which each turn's end would cut.
        resumes = request.method == "GET" and "last-event-id" in request.headers
        if not (resumes or request.method in ("POST", "DELETE")):
            raise _Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "There is no standing stream.")
        return httpx.URL(destination.url)
    target, base = request.raw_path, urlsplit(destination.url).path
    path = target.partition("?")[0]
    below = f"{path}/".startswith(f"{base}/") and not _CLIMBING.search(unquote(unquote(path)))
    if not (
        below and target.startswith("/") and target.isascii() and target.isprintable() and "#" not in target
    ):
        raise _Refusal(HTTPStatus.FORBIDDEN, f"This path is not below {destination.setting}.url.")
    return httpx.URL(destination.url).copy_with(raw_path=target.encode())


def _with_secrets(headers: Headers, loan: Loan, placeholder: str) -> Headers:
    destination = loan.destinations[placeholder]
    if destination.key is None:
        ours = {name.lower() for name in destination.headers}
        kept = [
            (name, value) for name, value in headers if placeholder not in value and name.lower() not in ours
        ]
        return [*kept, *destination.headers.items()]
    # Each key goes in once. A second copy could be aimed at a header that the server repeats in part.
    keys = {word: it.key for word, it in loan.destinations.items() if it.key and it.url == destination.url}
    return [(name, PLACEHOLDER.sub(lambda it: keys.pop(it[0], it[0]), value)) for name, value in headers]


def _encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    """Uncompressed answers are asked for, since they are searched for the key."""
    asked = (*headers, ("Accept-Encoding", "identity"))
    return [(name.encode(), value.encode(errors="surrogateescape")) for name, value in asked]


def _hashed(placeholder: str) -> bytes:
    """So that the time a look-up takes says nothing of any placeholder."""
    return hashlib.sha256(placeholder.encode()).digest()
