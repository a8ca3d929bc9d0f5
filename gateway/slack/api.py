"""Slack's Web API through slack_sdk, with its errors sorted into those that pass and those that need a person."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property, partial
from math import inf
from pathlib import Path
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from gateway.kit.errors import CredentialsRefused, PlaceGone
from gateway.kit.people import Remembered
from gateway.kit.retry import asked_pause, patiently
from gateway.proxies import proxy_for
from gateway.slack.wire import Identity, Posting
from schemas.phrases.render import worded
from schemas.ports import ChannelRefused, ChannelUnavailable, FormattingRefused
from schemas.settings.slack import WHERE_TOKENS_ARE, SlackSettings

PAGE_SIZE = 200
CALL_SECONDS = 30
TRANSFER = aiohttp.ClientTimeout(300)
CHUNK_BYTES = 2**16
OPEN_SOCKET = "apps.connections.open"


class Gone(PlaceGone):
    """The message, its thread or its file no longer exists."""


class AlreadyDone(ChannelRefused):
    pass


_PASSING = "internal_error fatal_error service_unavailable request_timeout ratelimited rate_limited"
_BAD_TOKEN = "invalid_auth not_authed token_revoked token_expired account_inactive not_allowed_token_type"
_REFUSALS: list[tuple[str, type[ChannelRefused], str]] = [
    (_BAD_TOKEN, CredentialsRefused, "slack_bad_token"),
    ("missing_scope", ChannelRefused, "slack_missing_scope"),
    ("channel_not_found not_in_channel", PlaceGone, "slack_not_in_channel"),
    ("is_archived is_inactive", PlaceGone, "slack_archived"),
    ("message_not_found thread_not_found file_not_found file_deleted", Gone, "slack_deleted"),
    ("cannot_reply_to_message", Gone, "slack_no_thread"),
    ("already_reacted no_reaction", AlreadyDone, "slack_already_reacted"),
    ("invalid_blocks msg_blocks_too_long msg_too_long", FormattingRefused, "slack_formatting"),
    ("restricted_action", ChannelRefused, "slack_restricted"),
    ("no_such_subteam", ChannelRefused, "slack_no_group"),
]


class Api:
    def __init__(self, settings: SlackSettings, key: str) -> None:
        self._settings, self._key = settings, key
        self._identity = Remembered(self._identify, inf)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(CALL_SECONDS))

    @cached_property
    def web(self) -> AsyncWebClient:
        # By default slack_sdk sends a POST again when its connection drops, and ignores NO_PROXY.
        web = AsyncWebClient(base_url=self._settings.api_base_url, session=self._session, retry_handlers=[])
        web.proxy = proxy_for(web.base_url)
        return web

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    async def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        """The answer, with the token's `scopes`. An argument that is None is left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        form = {name: it if isinstance(it, str) else json.dumps(it) for name, it in given.items()}
        with _reaching():
            try:
                response = await self.web.api_call(method, data=form, headers=self._authorization(method))
            except SlackApiError as error:
                raise self._error(method, arguments.get("channel"), error.response) from None
        assert isinstance(response.data, dict)
        return response.data | {"scopes": response.headers.get("x-oauth-scopes", "").split(",")}

    async def each(
        self, method: str, key: str, *, patient: bool = False, **arguments: Any
    ) -> AsyncIterator[Any]:
        """Every page's items. `patient` waits out a rate limit, where starting again might never get further."""
        cursor, tries = None, None if patient else 1
        while cursor != "":
            step = partial(self.call, method, cursor=cursor, **{"limit": PAGE_SIZE} | arguments)
            page = await patiently(step, passes=lambda error: bool(asked_pause(error)), tries=tries)
            for item in page[key]:
                yield item
            cursor = page.get("response_metadata", {}).get("next_cursor", "")

    async def history(self, channel: str, thread: str | None, **window: Any) -> AsyncIterator[Posting]:
        """A channel's top level, newest first, or a thread, oldest first."""
        method = "conversations.replies" if thread else "conversations.history"
        items = self.each(method, "messages", channel=channel, ts=thread, include_all_metadata=True, **window)
        has_root = False
        async for item in items:
            if not (has_root and item["ts"] == thread):  # it heads every page, whatever the window
                yield Posting.model_validate(item)
            has_root = True

    async def message(self, channel: str, ts: str) -> Posting | None:
        """A root or a reply. None if it is gone."""
        window = {"oldest": ts, "latest": ts, "inclusive": True, "include_all_metadata": True}
        try:
            page = await self.call("conversations.replies", channel=channel, ts=ts, **window)
        except Gone:
            return None
        return next((Posting.model_validate(it) for it in page["messages"] if it["ts"] == ts), None)

    async def identity(self) -> Identity:
        return await self._identity("auth.test")

    async def _identify(self, method: str) -> Identity:
        return Identity.model_validate(await self.call(method))

    async def upload(self, name: str, content: bytes) -> str:
        """The file's id. Nobody sees it until the upload is completed."""
        slot = await self.call("files.getUploadURLExternal", filename=name, length=len(content))
        async with self._transfer("POST", slot["upload_url"], data=content):
            return str(slot["file_id"])

    async def download(self, url: str, to: Path) -> None:
        target, own = URL(url), URL(self._settings.api_base_url)
        # A file that is kept elsewhere, such as in Google Drive, has that service's address.
        if target.origin() not in (own.origin(), own.origin().with_host(f"files.{own.host}")):
            raise ChannelRefused(f"That file is kept at {target.host}, not in Slack; upload a copy.")
        async with self._transfer("GET", url, headers=self._authorization("")) as response:
            with to.open("wb") as out:
                async for chunk in response.content.iter_chunked(CHUNK_BYTES):
                    out.write(chunk)

    @asynccontextmanager
    async def _transfer(self, verb: str, url: str, **request: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        options: dict[str, Any] = {"proxy": proxy_for(url), "timeout": TRANSFER, "raise_for_status": True}
        with _reaching():
            async with self._session.request(verb, url, **options, **request) as response:
                yield response

    def _authorization(self, method: str) -> dict[str, str]:
        token = self._settings.app_token if method == OPEN_SOCKET else self._settings.bot_token
        return {"Authorization": f"Bearer {token.get_secret_value() if token else ''}"}

    def _error(self, method: str, channel: str | None, response: Any) -> Exception:
        body = getattr(response, "data", None)  # a proxy's answer may have none
        code = str(body.get("error", "")) if isinstance(body, dict) else ""
        if not code or code in _PASSING.split() or response.status_code >= 429:
            pause = response.headers.get("Retry-After", "")
            why = "asks for a pause" if pause else "is not available"
            said = f"Slack {why} ({method}: {code or 'an answer that is not its own'})."
            return ChannelUnavailable(said, float(pause) if pause.isdecimal() else None)
        token = "appToken" if method == OPEN_SOCKET else "botToken"
        facts = {"key": f"{self._key}.{token}", "token": WHERE_TOKENS_ARE[token][1]}
        facts |= {"needed": response.get("needed", "a scope"), "channel": channel or "that channel"}
        for codes, kind, cause in _REFUSALS:
            if code.startswith(tuple(codes.split())):
                return kind(worded(cause, said=f"({method}: {code})", **facts))
        return ChannelRefused(worded("slack_refused", said=f"({method}: {code})"))


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, TimeoutError) as error:  # its text may hold an address that grants access
        raise ChannelUnavailable(f"Slack cannot be reached ({type(error).__name__}).") from None
