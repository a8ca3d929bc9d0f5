"""discord.py with no gateway connection, and with no blind retries.

After a 5xx or a reset connection discord.py sends a POST again, which can post twice. It also blocks every
later request if a call is cancelled while it waits out a global 429. Neither has a switch. So an aiohttp
trace, which sees each request and response before discord.py does, raises ChannelUnavailable in those cases.
The same trace keeps to the rate limits.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from types import SimpleNamespace

import aiohttp
import discord

from gateway.discord import errors
from gateway.discord.endpoints import Client
from gateway.discord.pacing import Pacer, hide_limits, switch_off_own_pacing
from schemas.base import utcnow
from schemas.ports import ChannelUnavailable
from schemas.settings.discord import DiscordSettings

CALL_SECONDS = 15  # under a hook's own limit, so that a spawn is tried again instead of failing
LONG_CALL_SECONDS = 60  # for an upload, or many pages of history


class Rest:
    def __init__(self, settings: DiscordSettings, key: str) -> None:
        self._settings = settings
        self._key = key
        self._client: discord.Client | None = None
        self._logging_in = asyncio.Lock()
        self._pacer = Pacer()
        self._clock_offset = timedelta()

    @asynccontextmanager
    async def calling(
        self, channel_id: str, needs: str, *, long: bool = False
    ) -> AsyncIterator[discord.Client]:
        """Calls about one channel. Whatever goes wrong leaves as ChannelRefused or ChannelUnavailable.

        The original errors are not chained, as they may hold a URL with a webhook's token.
        """
        try:
            async with asyncio.timeout(LONG_CALL_SECONDS if long else CALL_SECONDS):
                yield await self._logged_in()
        except discord.LoginFailure:
            raise errors.bad_token(self._key) from None
        except discord.HTTPException as error:
            raise errors.classify(error, key=self._key, channel_id=channel_id, needs=needs) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _unreachable(error) from None

    def on_discord_clock(self, moment: datetime) -> datetime:
        """What Discord's clock showed then, or slightly earlier. Its ids carry that time."""
        return moment + self._clock_offset

    async def close(self) -> None:
        if self._client:
            await self._client.close()
            self._client = None

    async def _logged_in(self) -> discord.Client:
        async with self._logging_in:
            if self._client is None:
                self._client = await self._log_in()
            return self._client

    async def _log_in(self) -> discord.Client:
        assert self._settings.token, "the config is refused without one"
        trace = aiohttp.TraceConfig()
        trace.on_request_start.append(self._before_request)
        trace.on_request_end.append(self._after_response)
        trace.on_request_exception.append(self._after_failure)
        client = Client(self._settings, intents=discord.Intents(guilds=True), http_trace=trace)
        switch_off_own_pacing(client)
        try:
            await client.login(self._settings.token.get_secret_value())
        except BaseException:
            await client.close()
            raise
        return client

    async def _before_request(
        self, _session: object, context: SimpleNamespace, start: aiohttp.TraceRequestStartParams
    ) -> None:
        context.turn = await self._pacer.take_turn(start.method, start.url.path)

    async def _after_response(
        self, _session: object, context: SimpleNamespace, end: aiohttp.TraceRequestEndParams
    ) -> None:
        response = end.response
        self._pacer.end_turn(context.turn, response.headers)
        hide_limits(response)
        await response.read()  # here, so that a connection lost halfway also reaches `_after_failure`
        if date := response.headers.get("Date"):
            self._clock_offset = parsedate_to_datetime(date) - utcnow()
        if response.status >= 500:
            raise ChannelUnavailable(f"Discord answered {response.status}.")
        if response.status == 429:
            wait = float(response.headers.get("Retry-After", 60))
            # One that is not JSON is Cloudflare's ban, which covers every route too.
            everywhere = response.content_type != "application/json"
            if not everywhere:
                body = await response.json()
                wait, everywhere = body.get("retry_after", wait), body.get("global", False)
            self._pacer.refused(context.turn, wait, everywhere=everywhere)

    async def _after_failure(
        self, _session: object, context: SimpleNamespace, failure: aiohttp.TraceRequestExceptionParams
    ) -> None:
        if hasattr(context, "turn"):
            self._pacer.end_turn(context.turn, {})
        if isinstance(failure.exception, OSError):
            raise _unreachable(failure.exception) from None


def _unreachable(error: BaseException) -> ChannelUnavailable:
    return ChannelUnavailable(f"Discord did not answer ({type(error).__name__}).")
