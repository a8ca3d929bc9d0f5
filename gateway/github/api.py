"""GitHub's API: conditional reads, paging and rate limits. It repeats no request that may have taken effect."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import httpx
from cachetools import LRUCache
from pydantic import BaseModel

from gateway.github.auth import Tokens
from gateway.github.wire import App, InstallationToken, User
from schemas.base import headline, utcnow
from schemas.masking import Masker
from schemas.phrases.render import worded
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.github import GitHubSettings

M = TypeVar("M", bound=BaseModel)

TIMEOUT_SECONDS = 20
PAGE_SIZE = 100
MAX_PAGES = 100
MAX_CACHED_PAGES = 3_000
MAX_LOG_SECONDS = 30
MAX_DOWNLOAD_SECONDS = 120
LIMITED_SECONDS = 60  # where GitHub does not say how long

_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "threadwork",
    "X-GitHub-Api-Version": "2022-11-28",
}
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Missing(ChannelRefused):
    """It does not exist, or these credentials may not know that it does."""


class Forbidden(ChannelRefused):
    """The credentials lack a permission."""


@dataclass(frozen=True)
class _Page:
    items: list[Any]
    next: str | None
    conditions: dict[str, str]


class Api:
    """Its errors are the Channel port's, on the read side too."""

    def __init__(self, settings: GitHubSettings, key: str, mask: Masker) -> None:
        self._settings, self._key, self.mask = settings, key, mask
        self._base = settings.api_base_url
        self._graphql = self._base.removesuffix("/v3") + "/graphql"
        self._search = f"{self._base}/search/"
        self.site = settings.site
        self._tokens = Tokens(settings, key, mask)
        self._pages: LRUCache[str, _Page] = LRUCache(MAX_CACHED_PAGES)
        self._writing = asyncio.Lock()
        self._next_write = 0.0
        self._limited_until: dict[str, float] = {}  # by quota; a secondary limit holds up both
        self._login: str | None = None
        self.now: datetime = utcnow()  # by GitHub's clock, at its last answer
        self.notification_seconds = 0.0  # how seldom GitHub wants notifications polled

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        # httpx takes the token off a redirect to another host.
        return httpx.AsyncClient(headers=_HEADERS, timeout=TIMEOUT_SECONDS, follow_redirects=True)

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    async def token(self) -> str:
        return await self._tokens.get(self._installation_token)

    async def login(self) -> str:
        """Whose comments are Threadwork's own."""
        if self._login is None and self._settings.app_id:
            self._login = App.model_validate(await self._as_app("GET", "/app")).slug + "[bot]"
        self._login = self._login or (await self.get(User, "/user")).login
        return self._login

    async def scopes(self) -> set[str] | None:
        """A classic token's. None: it is of another kind."""
        listed = (await self._request("GET", self._base + "/user")).headers.get("X-OAuth-Scopes")
        return None if listed is None else set(listed.replace(",", " ").split())

    async def permissions(self) -> dict[str, str]:
        """An App's, in its installation."""
        return (await self._installation_token()).permissions

    async def try_reading(self, path: str) -> None:
        await self._request("GET", f"{self._base}{path}?per_page=1")

    async def get(self, model: type[M], path: str) -> M:
        found: M = (await self._page(model, self._base + path, None)).items[0]
        return found

    async def each(
        self, model: type[M], path: str, under: str | None = None, **query: str
    ) -> AsyncIterator[M]:
        """A list's items, a page at a time. `under` is its key, where the answer is an object."""
        url = str(httpx.URL(self._base + path, params=query | {"per_page": PAGE_SIZE}))
        for _ in range(MAX_PAGES):
            page = await self._page(model, url, under)
            for item in page.items:
                yield item
            if page.next is None:
                return
            if not page.next.startswith(f"{self._base}/"):
                raise ChannelRefused(
                    f"GitHub's pages lead away from {self._key}.apiBaseUrl; correct that key."
                )
            url = page.next

    async def all(self, model: type[M], path: str, under: str | None = None, **query: str) -> list[M]:
        return [item async for item in self.each(model, path, under, **query)]

    async def page(self, model: type[M], path: str, under: str | None, **query: str) -> tuple[list[M], bool]:
        """The one page that `query` names, and whether there is another."""
        page = await self._page(model, str(httpx.URL(self._base + path, params=query)), under)
        return page.items, page.next is not None

    async def rendered(self, path: str) -> str:
        """A text as HTML, in which its images have links that need no token."""
        response = await self._request(
            "GET", self._base + path, {"Accept": "application/vnd.github.full+json"}
        )
        return str(response.json().get("body_html") or "")

    async def save(self, url: str, to: Path, most_bytes: int) -> None:
        """With no token."""
        try:
            async with asyncio.timeout(MAX_DOWNLOAD_SECONDS), self._client.stream("GET", url) as response:
                if not response.is_success:
                    raise ChannelRefused(f"GitHub answered {response.status_code} for the file.")
                with to.open("wb") as file:
                    async for chunk in response.aiter_bytes():
                        file.write(chunk)
                        if file.tell() > most_bytes:
                            raise ChannelRefused(f"The file is larger than {most_bytes >> 20} MiB.")
        except (httpx.HTTPError, TimeoutError) as error:
            raise ChannelUnavailable(f"The download failed with {type(error).__name__}.") from None

    async def post(self, path: str, **body: object) -> Any:
        return await self._write(self._base + path, body)

    async def graphql(self, query: str, **variables: object) -> Any:
        url, body = self._graphql, {"query": query, "variables": variables}
        if query.startswith("mutation"):
            answer = await self._write(url, body)
        else:
            answer = (await self._request("POST", url, json=body)).json()
        for error in answer.get("errors") or ():
            words = f"GitHub refused a GraphQL request ({headline(error.get('message', ''), 200)})"
            if error.get("type") in (None, "RATE_LIMITED", "SERVICE_UNAVAILABLE", "INTERNAL"):
                raise ChannelUnavailable(f"{words}.", LIMITED_SECONDS)
            raise ChannelRefused(f"{words}; check the permissions in docs/how-to/github.md.")
        return answer["data"]

    async def tail(self, path: str, size: int) -> str:
        """The last bytes of a download, which may be very long. It is masked, and so may be cut again."""
        headers, kept = {"Authorization": f"Bearer {await self.token()}"}, b""
        try:
            async with (
                asyncio.timeout(MAX_LOG_SECONDS),
                self._client.stream("GET", self._base + path, headers=headers) as response,
            ):
                if not response.is_success:
                    raise ChannelRefused(f"GitHub answered {response.status_code}.")
                async for chunk in response.aiter_bytes():
                    kept = (kept + chunk)[-size:]
        except (httpx.HTTPError, TimeoutError) as error:
            raise ChannelRefused(f"The download failed with {type(error).__name__}.") from None
        text = kept.decode(errors="replace")
        return self.mask(self.mask.after_cut(text) if len(kept) == size else text)

    async def _page(self, model: type[BaseModel], url: str, under: str | None) -> _Page:
        page = self._pages.get(url)
        response = await self._request("GET", url, headers=page.conditions if page else {})
        if page is None or response.status_code != httpx.codes.NOT_MODIFIED:
            data = response.json()[under] if under else response.json()
            items = [model.model_validate(item) for item in (data if isinstance(data, list) else [data])]
            following = response.links.get("next", {}).get("url")
            # A full last page stays as it is when one more item starts a new page.
            names = {} if len(items) == PAGE_SIZE and not following else _CONDITIONS
            conditions = {names[name]: response.headers[name] for name in names if name in response.headers}
            page = _Page(items, following, conditions)
        self._pages[url] = page
        return page

    async def _write(self, url: str, body: object) -> Any:
        async with self._writing:
            await asyncio.sleep(self._next_write - time.monotonic())
            try:
                return (await self._request("POST", url, json=body)).json()
            finally:
                self._next_write = time.monotonic() + self._settings.write_gap_seconds

    async def _installation_token(self) -> InstallationToken:
        path = f"/app/installations/{self._settings.installation_id}/access_tokens"
        return InstallationToken.model_validate(await self._as_app("POST", path))

    async def _as_app(self, method: str, path: str) -> Any:
        response = await self._send(method, self._base + path, self._tokens.app_jwt(), {}, None)
        try:
            return self._checked(response).json()
        except Missing:
            raise self._tokens.refusal() from None

    async def _request(
        self, method: str, url: str, headers: dict[str, str] | None = None, json: object = None
    ) -> httpx.Response:
        response = await self._send(method, url, await self.token(), headers or {}, json)
        if response.status_code == httpx.codes.UNAUTHORIZED and self._tokens.discard():
            response = await self._send(method, url, await self.token(), headers or {}, json)
            if response.status_code == httpx.codes.UNAUTHORIZED:  # a token takes seconds to reach all servers
                raise ChannelUnavailable("GitHub does not know the token that it has just issued.")
        return self._checked(response)

    async def _send(
        self, method: str, url: str, token: str, headers: dict[str, str], json: object
    ) -> httpx.Response:
        quota = "graphql" if url == self._graphql else "search" if url.startswith(self._search) else "core"
        self._refuse_if_limited(quota)
        try:
            response = await self._client.request(
                method, url, headers=headers | {"Authorization": f"Bearer {token}"}, json=json
            )
        except httpx.HTTPError as error:
            raise ChannelUnavailable(worded("github_silent", said=type(error).__name__)) from None
        if date := response.headers.get("Date"):
            self.now = parsedate_to_datetime(date).astimezone(UTC)
        self.notification_seconds = float(response.headers.get("X-Poll-Interval", self.notification_seconds))
        self._note_limits(quota, response)
        return response

    def _checked(self, response: httpx.Response) -> httpx.Response:
        status = response.status_code
        if status < 400:
            return response
        if status == 401:
            raise self._tokens.refusal()
        if status >= 500 or status == 408:
            raise ChannelUnavailable(worded("github_failing", status=status))
        what = f"{response.request.method} {response.request.url.path}"
        if status in (404, 410):
            raise Missing(worded("github_missing", what=what, key=self._key))
        facts = {"what": what, "status": status, "said": headline(response.text, 300)}
        if status != 403:
            raise ChannelRefused(worded("github_refused", **facts))
        if accepted := response.headers.get("X-Accepted-GitHub-Permissions"):
            raise Forbidden(worded("github_lacks_permission", needs=accepted.replace(";", " or"), **facts))
        raise Forbidden(worded("github_forbidden", **facts))

    def _refuse_if_limited(self, quota: str) -> None:
        until = max(self._limited_until.get(name, 0) for name in (quota, "secondary"))
        if (left := until - time.monotonic()) > 0:
            raise ChannelUnavailable(worded("github_limiting"), left)

    def _note_limits(self, quota: str, response: httpx.Response) -> None:
        """A 403 is a rate limit as often as a lack of permission, and GraphQL tells of one with a 200."""
        status, headers = response.status_code, response.headers
        if status not in (403, 422, 429) and not (quota == "graphql" and '"RATE_LIMIT' in response.text):
            return
        if "Retry-After" in headers:
            name, seconds = "secondary", float(headers["Retry-After"])
        elif headers.get("X-RateLimit-Remaining") == "0" and status != 422:
            name, seconds = quota, max(1, float(headers["X-RateLimit-Reset"]) - self.now.timestamp())
        elif status == 429 or any(
            words in response.text for words in ("rate limit", "submitted too quickly")
        ):
            name, seconds = "secondary", LIMITED_SECONDS
        else:
            return
        self._limited_until[name] = time.monotonic() + seconds
        raise ChannelUnavailable("GitHub's rate limit is reached.", seconds)
