"""Keeps a worker's requests within Discord's rate limits, by the headers of each response.

discord.py's own pacing does not suit a caller that must not be held up. It sleeps after the request that
empties a bucket, for minutes if need be. Given a limit on that, it refuses any bucket that resets later,
however full. And it lets nothing overtake.
"""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import discord

from schemas.ports import ChannelUnavailable

MAX_WAIT_SECONDS = 6  # just over a channel's window for messages. Longer waits are left to Temporal's timers
GLOBAL_PER_SECOND = 45  # of Discord's 50; the gateway makes requests too
KEPT_FREE = 0.4  # the share of a bucket that requests which give way leave to the others
LOOK_AGAIN_SECONDS = 0.02
MAX_BUCKETS = 2_000

_PLACE = re.compile(r"/(?:channels|guilds|webhooks)/\d+")
_PARTICULARS = re.compile(r"(?<=/webhooks/)\d+/[^/]+|(?<=/reactions/)[^/]+|(?<=/)\d+")
_giving_way = ContextVar("giving_way", default=False)


class BucketEmpty(ChannelUnavailable):
    """This kind of request is barred in this place for longer than is worth waiting here."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"Discord asks to wait {seconds:.1f} s.", seconds)
        self.seconds = seconds


@contextmanager
def giving_way() -> Iterator[None]:
    """Requests made inside never wait, and never take the room that an answer or a stop's notice needs."""
    token = _giving_way.set(True)
    try:
        yield
    finally:
        _giving_way.reset(token)


def switch_off_own_pacing(client: discord.Client) -> None:
    """It has no switch. Each of the client's responses must also go through `hide_limits`."""
    unpaced: Any = nullcontext()
    unpaced.remaining = 0  # read after a 429
    client.http.get_ratelimit = lambda key: unpaced  # type: ignore[method-assign]


def hide_limits(response: aiohttp.ClientResponse) -> None:
    shown = response.headers.copy()
    shown.popall("X-RateLimit-Remaining", None)
    response._cache["headers"] = shown


@dataclass
class _Bucket:
    limit: int = 2  # until Discord says; one of them is kept free
    remaining: int = 0
    resets_at: float = 0
    paused_until: float = 0  # after a 429, which may be of another limit that ends sooner
    under_way: int = 0
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def seconds_left(self) -> float:
        return max(self.resets_at - time.monotonic(), 0)

    @property
    def seconds_paused(self) -> float:
        return max(self.paused_until - time.monotonic(), 0)

    @property
    def seconds_to_wait(self) -> float:
        return self.seconds_paused or self.seconds_left

    @property
    def room(self) -> int:
        if self.seconds_paused:
            return 0
        return (self.remaining if self.seconds_left else self.limit) - self.under_way

    @property
    def has_spare_room(self) -> bool:
        return not self.queue.locked() and self.room > round(self.limit * KEPT_FREE)

    @property
    def idle(self) -> bool:
        return not (self.seconds_to_wait or self.under_way or self.queue.locked())

    def note(self, remaining: int, seconds: float) -> None:
        """Responses overtake each other, so within a window the least that was heard counts."""
        same_window = self.seconds_left > seconds / 2
        self.remaining = min(remaining, self.remaining) if same_window else remaining
        self.resets_at = max(self.resets_at, time.monotonic() + seconds)


@dataclass
class Turn:
    route: str
    place: str
    bucket: _Bucket
    over: bool = False


class Pacer:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by route, Discord's name for its bucket. Routes may share one
        self._buckets: dict[tuple[str, str], _Bucket] = {}  # by that name, or else the route, and the place
        self._global = _Bucket(limit=GLOBAL_PER_SECOND)

    async def take_turn(self, method: str, path: str) -> Turn:
        """Returns when the request may go, first come first served. Raises ChannelUnavailable."""
        method = "PUT" if "/reactions/" in path else method  # adding and removing one share a bucket
        route, place = f"{method} {_PARTICULARS.sub('*', path)}", "".join(_PLACE.findall(path))
        bucket, everything = self._bucket(route, place), self._global
        if _giving_way.get():
            for each in (bucket, everything):
                if not each.has_spare_room:
                    raise _busy(each)
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        async with bucket.queue:
            while full := next((each for each in (bucket, everything) if each.room <= 0), None):
                if full is bucket and not full.under_way and full.seconds_to_wait > MAX_WAIT_SECONDS:
                    raise BucketEmpty(full.seconds_to_wait)
                # The answer to a request that is under way may bring room sooner than the reset does.
                pause = LOOK_AGAIN_SECONDS if full.under_way else full.seconds_to_wait
                if time.monotonic() + pause > deadline:
                    raise _busy(full)
                await asyncio.sleep(pause)
            bucket.under_way += 1
            everything.note(everything.room - 1, everything.seconds_left or 1)
        return Turn(route, place, bucket)

    def end_turn(self, turn: Turn, headers: Mapping[str, str]) -> None:
        if turn.over:
            return
        turn.over = True
        turn.bucket.under_way -= 1
        if "X-RateLimit-Remaining" in headers:
            name = self._names[turn.route] = headers.get("X-RateLimit-Bucket", turn.route)
            shared = self._buckets.setdefault((name, turn.place), turn.bucket)
            for bucket in (turn.bucket, shared):
                bucket.limit = int(headers["X-RateLimit-Limit"])
                bucket.note(int(headers["X-RateLimit-Remaining"]), float(headers["X-RateLimit-Reset-After"]))

    def refused(self, turn: Turn, seconds: float, *, everywhere: bool) -> None:
        """After a 429. If this returns, discord.py waits and sends the request again."""
        bucket = self._global if everywhere else self._bucket(turn.route, turn.place)
        bucket.paused_until = max(bucket.paused_until, time.monotonic() + seconds)
        if seconds > MAX_WAIT_SECONDS and not everywhere:
            raise BucketEmpty(seconds)
        if everywhere or _giving_way.get():
            raise _busy(bucket)

    def _bucket(self, route: str, place: str) -> _Bucket:
        if len(self._buckets) >= MAX_BUCKETS:
            self._buckets = {key: bucket for key, bucket in self._buckets.items() if not bucket.idle}
        return self._buckets.setdefault((self._names.get(route, route), place), _Bucket())


def _busy(bucket: _Bucket) -> ChannelUnavailable:
    seconds = max(bucket.seconds_to_wait, 1)
    return ChannelUnavailable(f"Discord's rate limit leaves no room for {seconds:.1f} s.", seconds)
