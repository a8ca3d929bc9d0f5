"""`/healthz` and `/readyz`. Anyone may ask, so they say only yes or no, and repeat a recent answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from fastapi import APIRouter
from fastapi.responses import JSONResponse

FRESH_SECONDS = 1

_UNCACHED = {"Cache-Control": "no-store"}


def health_routes(check: Callable[[], Awaitable[dict[str, bool]]]) -> APIRouter:
    router, checking = APIRouter(), asyncio.Lock()
    checks: dict[str, bool] = {}
    stale_at = 0.0

    @router.api_route("/healthz", methods=["GET", "HEAD"])
    async def alive() -> JSONResponse:
        """It depends on nothing else, since restarting the gateway would repair nothing else."""
        return JSONResponse({"alive": True}, headers=_UNCACHED)

    @router.api_route("/readyz", methods=["GET", "HEAD"])
    async def ready() -> JSONResponse:
        nonlocal checks, stale_at
        async with checking:
            if time.monotonic() >= stale_at:
                checks = await check()
                stale_at = time.monotonic() + FRESH_SECONDS
        is_ready = all(checks.values())
        return JSONResponse({"ready": is_ready, "checks": checks}, 200 if is_ready else 503, _UNCACHED)

    return router
