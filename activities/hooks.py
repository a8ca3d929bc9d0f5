"""Calls the spawn hooks. One that raises or hangs is bounded, and cannot take a Ticket with it."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from datetime import timedelta
from typing import TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.heartbeat import heartbeating
from activities.registry import performs
from schemas.address import Address
from schemas.base import clip, scrub
from schemas.binding import BindingPlace
from schemas.calls import CallEnded, CallSpawned, CallSpawning, PrepareBinding
from schemas.hooks import DeliveryTarget, DeliveryTargetEvent, EndedEvent, Hooks, SpawnedEvent, SpawningResult
from schemas.ids import is_key
from schemas.masking import Masker
from schemas.phrases.render import cause_of, masked
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges
from schemas.settings.root import Settings
from schemas.trigger import INLINE_TEXT_CHARS

T = TypeVar("T")
log = logging.getLogger(__name__)

MAX_PLACE_BYTES = 2_000


def _implements(hooks: Sequence[Hooks], name: str) -> bool:
    return any(getattr(type(item), name) is not getattr(Hooks, name) for item in hooks)


def implemented_hooks(edges: Edges, settings: Settings) -> tuple[str, ...]:
    """Those worth an activity for every Ticket. A Source's own `subagent_spawning` runs when a thread is wanted."""
    everyone = [hooks for source in settings.accounts for hooks in edges.hooks(source)]
    asked = {
        "subagent_spawning": edges.plugin_hooks(),
        "subagent_spawned": everyone,
        "subagent_ended": everyone,
    }
    return tuple(name for name, hooks in asked.items() if _implements(hooks, name))


class HookActivities:
    def __init__(self, edges: Edges, mask: Masker, seconds: float) -> None:
        self._edges, self._mask, self._seconds = edges, mask, seconds

    @performs(CallSpawning)
    async def spawning(self, request: CallSpawning) -> SpawningResult:
        event, place, barred = request.event, None, None
        async with heartbeating():
            for hooks in self._edges.hooks(event.subagent.requester.source):
                call = _call(hooks, "subagent_spawning", event, SpawningResult)
                result = await self._or_error(type(hooks).__name__, call)
                if result and result.status == "error":
                    error = result.error and self._brief(result.error)
                    cause = result.cause and masked(result.cause, self._brief)
                    return SpawningResult(status="error", error=error, cause=cause)
                if result and result.place and event.thread != "no":
                    # Later hooks may still refuse, but must not make a second thread.
                    place, event = result.place, event.model_copy(update={"thread": "no"})
                barred = barred or (result.no_thread_for_seconds if result else None)
        return SpawningResult(place=place, no_thread_for_seconds=barred)

    @performs(PrepareBinding)
    async def prepare_binding(self, request: PrepareBinding) -> SpawningResult:
        async def prepare() -> SpawningResult:
            channel = self._edges.channel(request.at.source)
            return SpawningResult(
                place=await channel.prepare_binding(request.subagent, request.at, request.terms)
            )

        async with heartbeating():
            return await self._or_error(request.at.source, prepare()) or SpawningResult()

    @performs(CallSpawned)
    async def spawned(self, request: CallSpawned) -> None:
        await self._announce(request.type, request.event)

    @performs(CallEnded)
    async def ended(self, request: CallEnded) -> None:
        await self._announce(request.type, request.event)

    async def _announce(self, name: str, event: SpawnedEvent | EndedEvent) -> None:
        """Heartbeats carry who has been told, so that after a crash the next worker goes on from there."""
        details = activity.info().heartbeat_details
        earlier = set(details[0]) if details else set()
        told = list(earlier)
        async with heartbeating(told):
            for hooks in self._edges.hooks(event.subagent.requester.source):
                if (who := f"{type(hooks).__module__}:{type(hooks).__qualname__}") not in earlier:
                    await self._or_nothing(hooks, _call(hooks, name, event, object))
                    told.append(who)
                    activity.heartbeat(told)

    async def delivery_target(self, event: DeliveryTargetEvent) -> Address:
        """The requester's address, with the first redirect merged over it."""
        requester = event.requester
        for hooks in self._edges.hooks(requester.source):
            call = _call(hooks, "subagent_delivery_target", event, DeliveryTarget)
            if target := await self._or_nothing(hooks, call):
                given = target.model_dump(exclude_none=True)
                moved = requester.model_copy(update=given).destination != requester.destination
                return requester.model_copy(update=({"message": None, "extra": {}} if moved else {}) | given)
        return requester

    async def _or_error(self, name: str, call: Awaitable[SpawningResult | None]) -> SpawningResult | None:
        try:
            result = await _within(self._seconds, call)
            if result and result.place and not _fits(result.place):
                raise ChannelRefused(f"{name} gave a thread whose address is too long, or is not text.")
            return result
        except ChannelUnavailable as error:
            wait = timedelta(seconds=error.retry_after_seconds) if error.retry_after_seconds else None
            raise ApplicationError(self._brief(str(error)), next_retry_delay=wait) from None  # it is retried
        except ChannelRefused as error:
            return SpawningResult(
                status="error", error=self._brief(str(error)), cause=cause_of(error, self._mask)
            )
        except TimeoutError:
            reason = f"{name} did not answer within {self._seconds:g} s (session.hookTimeoutSeconds)."
        except Exception as error:
            log.exception("hook.failed hook=%s", name)
            reason = f"{name} failed with {type(error).__name__}; the worker's log has the details."
        return SpawningResult(status="error", error=self._brief(reason))

    def _brief(self, error: str) -> str:
        return clip(self._mask(scrub(error)), INLINE_TEXT_CHARS)

    async def _or_nothing(self, hooks: Hooks, call: Awaitable[T]) -> T | None:
        try:
            return await _within(self._seconds, call)
        except Exception:
            log.exception("hook.failed hook=%s", type(hooks).__name__)
            return None


def _fits(place: BindingPlace) -> bool:
    """It becomes a workflow's id, and a part of every write."""
    return is_key(place.address.thread) and len(place.model_dump_json().encode()) <= MAX_PLACE_BYTES


async def _call(hooks: Hooks, name: str, event: object, returns: type[T]) -> T | None:
    result = await getattr(hooks, name)(event)
    if result is None or isinstance(result, returns):
        return result
    raise TypeError(f"{name} returned a {type(result).__name__}; return a {returns.__name__} or None")


async def _within(seconds: float, call: Awaitable[T]) -> T:
    """Unlike `asyncio.wait_for`, it does not wait for a hook that ignores its cancellation."""
    task = asyncio.ensure_future(call)
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done() or task.cancelled():
            raise TimeoutError
        return task.result()
    finally:
        task.cancel()
