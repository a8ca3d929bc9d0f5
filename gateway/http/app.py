"""The gateway's web application. The API is mounted on it with its own guards, and so can others be."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.http.changes import change_routes
from gateway.http.routes import api_routes
from gateway.http.token import TOKEN_FILE
from gateway.http.wire import API_PREFIX, MAX_BODY_BYTES, Problem, explain
from schemas.deployment import Deployment
from schemas.ports import Inbox
from store.db import Store, StoreUnavailable
from store.disk import blame_disk

MAX_OPEN_REQUESTS = 480  # below the server's limit on connections, past which its refusal is not JSON

_ERRORS: dict[int | str, str] = {
    401: "The token is missing or wrong",
    422: "The request is not valid",
    503: "Temporal or the store is away, or the gateway is busy or stopping; send it again",
    "default": "Any other error",
}


def _problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse(Problem(detail=detail).model_dump(), status, headers)


def _too_large() -> JSONResponse:
    return _problem(413, f"The body is over {MAX_BODY_BYTES:,} bytes; send a shorter text.")


def _describe(generate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """FastAPI describes a stream in OpenAPI 3.2's terms, which makes its 3.1 document invalid."""
    description = generate()
    for operation in (it for path in description["paths"].values() for it in path.values()):
        content = operation["responses"].get("200", {}).get("content", {})
        if "text/event-stream" in content:
            content["text/event-stream"] = {"schema": {"type": "string"}}
    return description


class RequireToken:
    """Middleware, because a FastAPI dependency would run only after a stranger's body had been read."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and secrets.compare_digest(given, self._token):
            return await self._app(scope, receive, send)
        detail = (
            "The bearer token is missing or wrong; use the gateway's http.token, "
            f"or the file {TOKEN_FILE} in its state directory."
        )
        return await _problem(401, detail, {"WWW-Authenticate": "Bearer"})(scope, receive, send)


class _Limits:
    """Refuses in JSON what the layers around it would refuse in plain text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if int(dict(scope["headers"]).get(b"content-length", 0)) > MAX_BODY_BYTES:
            return await _too_large()(scope, receive, send)
        if self._open >= MAX_OPEN_REQUESTS:
            detail = f"{MAX_OPEN_REQUESTS} requests are open; try again when some have ended."
            return await _problem(503, detail, {"Retry-After": "1"})(scope, receive, send)
        self._open += 1
        try:
            return await self._app(scope, receive, send)
        finally:
            self._open -= 1


def create_app(
    deployment: Deployment, store: Store, inbox: Inbox, token: str, closing: asyncio.Event
) -> FastAPI:
    problem = Problem.model_json_schema()
    # FastAPI's documentation pages load their scripts from a CDN.
    api = FastAPI(
        title="Threadwork",
        summary="Post a message, stream or poll its replies, and list and stop Tickets.",
        version="1",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Security(HTTPBearer(auto_error=False))],  # only describes what RequireToken enforces
        responses={
            status: {"description": text, "content": {"application/json": {"schema": problem}}}
            for status, text in _ERRORS.items()
        },
    )
    api.include_router(api_routes(deployment, store, inbox, closing))
    api.include_router(change_routes(store))
    api.openapi = partial(_describe, api.openapi)  # type: ignore[method-assign]
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    api.add_middleware(_Limits)
    api.add_middleware(RequireToken, token=token)

    @api.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer repeats the input, however long it is.
        return _problem(422, explain(error.errors()[0]))

    @api.exception_handler(StoreUnavailable)
    async def store_away(_request: Request, error: StoreUnavailable) -> JSONResponse:
        return _problem(503, blame_disk(deployment.state_dir, f"{deployment.mask(str(error))}. Try again."))

    @api.exception_handler(413)
    async def overflowed(_request: Request, _error: Exception) -> JSONResponse:
        return _too_large()

    @api.exception_handler(Exception)
    async def broken(_request: Request, _error: Exception) -> JSONResponse:
        return _problem(500, "The gateway failed; its log has the details.")

    app = FastAPI(openapi_url=None)
    app.mount(API_PREFIX, api)
    return app
