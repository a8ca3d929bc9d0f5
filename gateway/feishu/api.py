"""Feishu's REST API: tenant tokens, paging and files. Its errors are the Channel port's, on the read side too."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from gateway.feishu.errors import STALE_TOKEN, Gone, QuotaSpent, error_for
from gateway.feishu.wire import Item, read_items
from gateway.kit.errors import CredentialsRefused
from gateway.kit.retry import asked_pause, patiently
from schemas.base import utcnow
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.feishu import FeishuSettings
from schemas.trigger import MAX_ATTACHMENT_BYTES

TIMEOUT_SECONDS = 20
PAGE_SIZE = 50
MAX_PAGES = 200
TOKEN_MARGIN_SECONDS = 300
MESSAGES = "/im/v1/messages"
CHATS = "/im/v1/chats"
WHOLE_CARDS = {"card_msg_content_type": "user_card_content"}  # or a card comes as little more than its title

_ENDPOINT_BUSY = (1, 1000040343, 1000040350)  # two of Feishu's own failures, and too many connections


def under(collection: str, *segments: str) -> str:
    return "/".join([collection, *(quote(segment, safe="") for segment in segments)])


class Api:
    def __init__(self, settings: FeishuSettings, key: str) -> None:
        self.app_id = settings.app_id or ""
        self._secret = settings.app_secret.get_secret_value() if settings.app_secret else ""
        self._domain, self._key = settings.domain, key
        self._token, self._token_expires = "", 0.0
        self._fetching = asyncio.Lock()
        self._clock_offset = timedelta()
        self.knows_time = False
        self.reads = 0  # the GET requests so far

    def now(self) -> datetime:
        """By Feishu's clock."""
        return utcnow() + self._clock_offset

    @cached_property
    def _client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(base_url=self._domain, timeout=TIMEOUT_SECONDS)

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.aclose()

    async def bot_id(self) -> str:
        """The bot's own open_id."""
        return str((await self._call("GET", "/bot/v3/info"))["bot"]["open_id"])

    async def endpoint(self) -> Any:
        """Where to open the long connection. The address holds a ticket, so it is a secret."""
        login = {"AppID": self.app_id, "AppSecret": self._secret}
        with _reaching():
            response = await self._client.post("/callback/ws/endpoint", json=login)
        if _body(response).get("code") in _ENDPOINT_BUSY:
            raise ChannelUnavailable("Feishu takes no further connection for this app just now.")
        return self._checked(response)["data"]

    async def get(self, path: str, **query: str | int) -> Any:
        self.reads += 1
        return (await self._call("GET", path, params=query))["data"]

    async def post(self, path: str, **request: Any) -> Any:
        return (await self._call("POST", path, **request)).get("data") or {}

    async def each(self, path: str, **query: str | int) -> AsyncIterator[Any]:
        async for items in self._pages(path, **query):
            for item in items:
                yield item

    async def _pages(self, path: str, **query: str | int) -> AsyncIterator[Any]:
        query["page_size"] = PAGE_SIZE
        for _ in range(MAX_PAGES):
            page = await self._get_paced(path, **query)
            yield page.get("items") or ()
            if not page.get("has_more"):
                return
            query["page_token"] = page["page_token"]

    async def message(self, message_id: str) -> list[Item]:
        """A message and then those that it forwards. None of them if it is gone."""
        with suppress(Gone):
            items = (await self._get_paced(under(MESSAGES, message_id), **WHOLE_CARDS)).get("items")
            return [message for message in read_items(items) if not message.deleted]
        return []

    async def members(self, chat: str) -> dict[str, str]:
        """Each person's name, by open_id."""
        listed = self.each(under(CHATS, chat, "members"), member_id_type="open_id")
        return {it["member_id"]: it.get("name") or it["member_id"] async for it in listed}

    async def opener(self, topic: str) -> Item | None:
        query = {"container_id_type": "thread", "container_id": topic, "sort_type": "ByCreateTimeAsc"}
        first = read_items(
            (await self._get_paced(MESSAGES, page_size=1, **query, **WHOLE_CARDS)).get("items")
        )
        return first[0] if first else None

    async def newest_first(self, kind: str, container: str, until_ms: int = 0) -> AsyncIterator[list[Item]]:
        """The pages of a `chat` or a `thread`. Only a chat's can begin at a time."""
        query = {"container_id_type": kind, "container_id": container, "sort_type": "ByCreateTimeDesc"}
        if until_ms and kind == "chat":
            query["end_time"] = str(until_ms // 1000 + 1)
        async for items in self._pages(MESSAGES, **query, **WHOLE_CARDS):
            yield read_items(items)

    async def history(self, kind: str, container: str, since_ms: int) -> list[Item]:
        """Newest first, to the end of the page that reaches that time. Past MAX_PAGES the oldest are left out."""
        found = []
        async for page in self.newest_first(kind, container):
            found += page
            if found and found[-1].create_time < since_ms:
                break
        return found

    async def download(self, path: str, kind: str, to: Path) -> None:
        headers = await self._authorization()
        with _reaching():
            url = "/open-apis" + path
            async with self._client.stream("GET", url, params={"type": kind}, headers=headers) as response:
                if response.is_success:
                    with to.open("wb") as out:
                        async for chunk in response.aiter_bytes():
                            if out.tell() + len(chunk) > MAX_ATTACHMENT_BYTES:  # no message gives the size
                                raise ChannelRefused(f"it is larger than {MAX_ATTACHMENT_BYTES >> 20} MiB")
                            out.write(chunk)
                    return
                await response.aread()
        self._checked(response)

    async def _get_paced(self, path: str, **query: str | int) -> Any:
        """It sits out one rate limit, since a long reading that began afresh would only meet it again."""
        return await patiently(
            lambda: self.get(path, **query), passes=lambda it: bool(asked_pause(it)), tries=2
        )

    async def _call(self, method: str, path: str, **request: Any) -> Any:
        """A request with a stale token took no effect, so that one alone is repeated."""
        for _ in range(2):
            headers = await self._authorization()
            with _reaching():
                response = await self._client.request(method, "/open-apis" + path, headers=headers, **request)
            if _body(response).get("code") != STALE_TOKEN:
                break
            self._token_expires = 0
        return self._checked(response)

    async def _authorization(self) -> dict[str, str]:
        async with self._fetching:
            if time.time() >= self._token_expires:
                login = {"app_id": self.app_id, "app_secret": self._secret}
                with _reaching():
                    path = "/open-apis/auth/v3/tenant_access_token/internal"
                    response = await self._client.post(path, json=login)
                try:
                    answer = self._checked(response)
                except QuotaSpent:
                    raise
                except ChannelRefused as refusal:
                    raise CredentialsRefused(
                        f"{refusal} Check {self._key}.appId and appSecret, and that domain is the app's own."
                    ) from None
                self._token = answer["tenant_access_token"]
                self._token_expires = time.time() + answer["expire"] - TOKEN_MARGIN_SECONDS
        return {"Authorization": f"Bearer {self._token}"}

    def _checked(self, response: httpx.Response) -> Any:
        if date := response.headers.get("Date"):  # it has whole seconds, within which our clock decides
            behind = parsedate_to_datetime(date) - utcnow()
            self._clock_offset = min(max(timedelta(), behind), behind + timedelta(milliseconds=999))
            self.knows_time = True
        body = _body(response)
        if body.get("code") != 0:
            raise error_for(response, body.get("code"), str(body.get("msg", response.reason_phrase)))
        return body


def _body(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json())
    except (ValueError, TypeError):
        return {}


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        raise ChannelUnavailable(f"Feishu did not answer ({type(error).__name__}).") from None
