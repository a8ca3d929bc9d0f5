"""Calls the spawn hooks. One that raises or hangs is bounded, and cannot take a Ticket with it."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.heartbeat import heartbeating
from schemas.address import Address
from schemas.calls import CallEnded, CallSpawned, CallSpawning, PrepareBinding
from schemas.hooks import DeliveryTargetEvent, Hooks, SpawningResult
from schemas.masking import Masker
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges
from schemas.settings.root import Settings

T = TypeVar("T")
log = logging.getLogger(__name__)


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

    @activity.defn(name="subagent_spawning")
    async def spawning(self, request: CallSpawning) -> SpawningResult:
        event, place = request.event, None
        async with heartbeating():
            for hooks in self._edges.hooks(event.subagent.requester.source):
                result = await self._or_error(type(hooks).__name__, hooks.subagent_spawning(event))
                if result and result.status == "error":
                    return SpawningResult(status="error", error=result.error and self._mask(result.error))
                if result and result.place and event.thread != "no":
                    # Later hooks may still refuse, but must not make a second thread.
                    place, event = result.place, event.model_copy(update={"thread": "no"})
        return SpawningResult(place=place)

    @activity.defn(name="prepare_binding")
    async def prepare_binding(self, request: PrepareBinding) -> SpawningResult | None:
        async def prepare() -> SpawningResult:
            channel = self._edges.channel(request.at.source)
            return SpawningResult(
                place=await channel.prepare_binding(request.subagent, request.at, request.terms)
            )

        async with heartbeating():
            return await self._or_error(request.at.source, prepare())

    @activity.defn(name="subagent_spawned")
    async def spawned(self, request: CallSpawned) -> None:
        async with heartbeating():
            for hooks in self._edges.hooks(request.event.subagent.requester.source):
                await self._or_nothing(hooks, hooks.subagent_spawned(request.event))

    @activity.defn(name="subagent_ended")
    async def ended(self, request: CallEnded) -> None:
        async with heartbeating():
            for hooks in self._edges.hooks(request.event.subagent.requester.source):
                await self._or_nothing(hooks, hooks.subagent_ended(request.event))

    async def delivery_target(self, event: DeliveryTargetEvent) -> Address:
        """The requester's address, with the first redirect merged over it."""
        for hooks in self._edges.hooks(event.requester.source):
            if target := await self._or_nothing(hooks, hooks.subagent_delivery_target(event)):
                moved = target.channel not in (None, event.requester.channel)
                cleared = {"message": None, "extra": {}} if moved else {}
                return event.requester.model_copy(update=cleared | target.model_dump(exclude_none=True))
        return event.requester

    async def _or_error(self, name: str, call: Awaitable[SpawningResult | None]) -> SpawningResult | None:
        try:
            return await asyncio.wait_for(call, self._seconds)
        except ChannelUnavailable as error:
            raise ApplicationError(self._mask(str(error))) from None  # for Temporal to retry
        except ChannelRefused as error:
            reason = str(error)
        except TimeoutError:
            reason = f"{name} did not answer within {self._seconds:g} s (session.hookTimeoutSeconds)."
        except Exception as error:
            log.exception("hook.failed hook=%s", name)
            reason = f"{name} failed with {type(error).__name__}; the worker's log has the details."
        return SpawningResult(status="error", error=self._mask(reason))

    async def _or_nothing(self, hooks: Hooks, call: Awaitable[T]) -> T | None:
        try:
            return await asyncio.wait_for(call, self._seconds)
        except Exception:
            log.exception("hook.failed hook=%s", type(hooks).__name__)
            return None
