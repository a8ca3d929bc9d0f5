"""The command line's side of the HTTP API. It imports neither the store nor Temporal, so it starts fast."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any
from urllib.parse import quote

import httpx

from gateway.http.token import find_token, token_path
from gateway.http.wire import API_PREFIX, base_url
from schemas.deployment import Deployment
from schemas.progress import Progress, Stage
from schemas.transcript import Entry, Position, Step
from schemas.write import Reply
from threadwork.errors import UserError
from threadwork.inert import inert
from threadwork.remote import Remote

POLL_SECONDS = 25
TIMEOUT = httpx.Timeout(POLL_SECONDS + 15, connect=5)
RETRY_SECONDS = 0.5
MAX_OUTAGE_SECONDS = 300
AWAY = (502, 503, 504)  # a proxy says the first and the last while the gateway restarts

_STAGES: dict[Stage, str] = {
    "unseen": "Waiting for a worker",
    "deciding": "Deciding what to do",
    "queued": "Ticket {} is waiting for its turn",
    "working": "Ticket {} is working",
    "answered": "Fetching the reply",
}


class _Unavailable(UserError):
    """The gateway, or something behind it, is away."""


class _Unconfirmed(_Unavailable):
    """The connection broke, so the request may have arrived."""


def segment(name: str) -> str:
    # A bare dot or two would be read as a step in the path.
    return quote(name, safe="").replace(".", "%2E")


def _token_of(server: Deployment | Remote) -> str | None:
    if isinstance(server, Remote):
        return server.token
    try:
        return find_token(server)
    except OSError as error:
        raise UserError(
            f"Cannot read {token_path(server)} ({error.strerror}); run this as the gateway's user."
        ) from None


class ApiClient:
    def __init__(
        self,
        deployment: Deployment | Remote,
        progress: Callable[[str], None] | None = None,
        steps: Callable[[Step], None] | None = None,
    ) -> None:
        """With no `progress`, nobody is watching, and waiting takes fewer requests."""
        self._progress, self._steps, token = progress, steps, _token_of(deployment)
        self._shown = Position()  # a stream that is opened again begins with the first step
        if isinstance(deployment, Remote):
            self._url, self._setting, self._start = deployment.url, "the URL", "check that the server runs"
        else:
            self._url = base_url(deployment.settings.http)
            self._setting, self._start = "http.port", "run `threadwork dev` or `threadwork serve`"
        # With no token it still asks: only the answer tells a missing gateway from another state directory.
        self._headers = {b"Authorization": f"Bearer {token}".encode()} if token else {}

    def get(self, path: str, **params: Any) -> Any:
        """A route's JSON. Parameters that are None are left out."""
        with self._connect(TIMEOUT) as http:
            return self._call(http, "GET", path, params=_given(params))

    def download(self, path: str, file: IO[bytes], **params: Any) -> None:
        with self._connect(TIMEOUT) as http, self._answer(http, "GET", path, params=_given(params)) as answer:
            file.writelines(answer.iter_bytes())

    def exchange(self, path: str, body: dict[str, Any]) -> Reply:
        """Post a body that has an id, and wait for its reply, through restarts of the gateway."""
        with self._connect(TIMEOUT) as http:
            sent, give_up = False, None
            while True:
                try:
                    self._call(http, "POST", path, json=body)
                    sent, give_up = True, None
                    return self._reply(http, body["id"])
                except _Unavailable as error:
                    sent = sent or isinstance(error, _Unconfirmed)
                    give_up = give_up or time.monotonic() + MAX_OUTAGE_SECONDS
                    if not sent:
                        raise
                    if time.monotonic() > give_up:
                        raise UserError(f"{error} Then `threadwork why {body['id']}` has the rest.") from None
                if self._progress:
                    self._progress("Waiting for the gateway to come back")
                time.sleep(RETRY_SECONDS)

    def try_exchange(self, path: str, body: dict[str, Any], seconds: float) -> Reply | None:
        """None if the gateway is away, or takes longer than this to accept the body or to reply."""
        with self._connect(httpx.Timeout(seconds)) as http, suppress(_Unavailable):
            self._call(http, "POST", path, json=body)
            replies = f"/messages/{segment(body['id'])}/replies"
            if found := self._call(http, "GET", replies, params={"wait": seconds}, timeout=seconds + 1):
                return Reply.model_validate(found[0])
        return None

    def _connect(self, timeout: httpx.Timeout) -> httpx.Client:
        # Without TLS no proxy is to see the token, and loading the authorities would only cost time.
        tls = self._url.lower().startswith("https")
        return httpx.Client(headers=self._headers, timeout=timeout, trust_env=tls, verify=tls)

    def _reply(self, http: httpx.Client, own_id: str) -> Reply:
        path = f"/messages/{segment(own_id)}"
        if self._progress and (reply := self._watch(http, path, self._progress)):
            return reply
        while not (replies := self._call(http, "GET", f"{path}/replies", params={"wait": POLL_SECONDS})):
            pass
        return Reply.model_validate(replies[0])

    def _watch(self, http: httpx.Client, path: str, show: Callable[[str], None]) -> Reply | None:
        """None if the stream ends first."""
        with self._answer(http, "GET", f"{path}/events", params={"steps": bool(self._steps)}) as stream:
            for name, data in _events(stream.iter_bytes()):
                if name == "reply":
                    return Reply.model_validate_json(data)
                if name == "progress":
                    progress = Progress.model_validate_json(data)
                    show(progress.notice or _STAGES[progress.stage].format(progress.ticket_id))
                elif name == "step" and self._steps:
                    entry = Entry.model_validate_json(data)
                    if entry.position > self._shown:
                        self._shown = entry.position
                        self._steps(entry.step)
        return None

    def _call(self, http: httpx.Client, method: str, path: str, **options: Any) -> Any:
        with self._answer(http, method, path, **options) as response:
            try:
                return json.loads(response.read())
            except ValueError:
                raise UserError(self._stranger(response)) from None

    @contextmanager
    def _answer(self, http: httpx.Client, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        missing = f"No gateway answers at {self._url}; {self._start}, or correct {self._setting}."
        try:
            with http.stream(method, self._url + API_PREFIX + path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise UserError(
                    f"The certificate of {self._url} is not trusted ({error}); "
                    "if your own authority signed it, name that in SSL_CERT_FILE."
                ) from None
            raise _Unavailable(missing) from None
        except httpx.TransportError:
            raise _Unconfirmed(missing) from None

    def _refusal(self, response: httpx.Response) -> UserError:
        try:
            detail = inert(json.loads(response.read())["detail"])
        except (ValueError, LookupError, TypeError, AttributeError):
            detail = self._stranger(response)
        return _Unavailable(detail) if response.status_code in AWAY else UserError(detail)

    def _stranger(self, response: httpx.Response) -> str:
        return f"{self._url} answered {response.status_code}, not as a gateway does; check {self._setting}."


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


def _events(chunks: Iterator[bytes]) -> Iterator[tuple[str, bytes]]:
    """The gateway's own, each of which has one line of data. `iter_lines` would also split at U+2028."""
    rest = b""
    for chunk in chunks:
        *events, rest = (rest + chunk).split(b"\n\n")
        for event in events:
            fields = dict(line.partition(b": ")[::2] for line in event.split(b"\n"))
            yield fields.get(b"event", b"").decode(), fields.get(b"data", b"")
