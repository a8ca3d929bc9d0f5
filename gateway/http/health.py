"""`/healthz` and `/readyz`. Anyone may ask, so they give no details, and repeat a recent answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from store.disk import Room

FRESH_SECONDS = 1

_UNCACHED = {"Cache-Control": "no-store"}


class Readiness(NamedTuple):
    checks: dict[str, bool]
    disk: Room = "ok"  # the fullest


def health_routes(check: Callable[[], Awaitable[Readiness]]) -> APIRouter:
    router, checking = APIRouter(), asyncio.Lock()
    found = Readiness({})
    stale_at = 0.0

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    async def alive() -> JSONResponse:
        """It depends on nothing else, since restarting the gateway would repair nothing else."""
        return JSONResponse({"alive": True}, headers=_UNCACHED)

    @router.api_route("/readyz", methods=["GET", "HEAD"])
    async def ready() -> JSONResponse:
        nonlocal found, stale_at
        async with checking:
            if time.monotonic() >= stale_at:
                found = await check()
                stale_at = time.monotonic() + FRESH_SECONDS
        is_ready = all(found.checks.values()) and found.disk != "full"
        warning = {} if found.disk == "ok" else {"disk": found.disk}
        return JSONResponse(
            {"ready": is_ready, "checks": found.checks, **warning}, 200 if is_ready else 503, _UNCACHED
        )

    return router
