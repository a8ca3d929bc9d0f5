"""Waiting out an outage: as long as the service asks, or else a pause that doubles."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from schemas.ports import ChannelUnavailable, InboxUnavailable
from store.db import StoreUnavailable

T = TypeVar("T")

FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 5


def is_outage(error: BaseException) -> bool:
    return isinstance(error, ChannelUnavailable | InboxUnavailable | StoreUnavailable)


def asked_pause(error: BaseException | None) -> float | None:
    return error.retry_after_seconds if isinstance(error, ChannelUnavailable) else None


async def patiently(
    step: Callable[[], Awaitable[T]],
    *,
    passes: Callable[[BaseException], bool] = is_outage,
    tries: int | None = None,
    report: Callable[[BaseException], object] = lambda error: None,
    max_pause_seconds: float = MAX_PAUSE_SECONDS,
) -> T:
    """Repeats a step that is safe to repeat. After `tries`, its error is raised."""
    doubling = tenacity.wait_exponential(FIRST_PAUSE_SECONDS, max_pause_seconds)

    def pause(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        assert error, "only a failure is repeated"
        report(error)
        return asked_pause(error) or doubling(state)

    async def attempt() -> T:  # tenacity awaits only what is declared async, which a lambda is not
        return await step()

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, Exception) and passes(error)),
        stop=tenacity.stop_after_attempt(tries) if tries else tenacity.stop_never,
        wait=pause,
        sleep=asyncio.sleep,
        reraise=True,
    )
    return await retrying(attempt)
