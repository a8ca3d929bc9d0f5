"""The gateway's web application. The API is mounted on it with its own guards, and so can others be."""

import asyncio
import secrets

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.http.routes import api_routes
from gateway.http.token import TOKEN_FILE
from gateway.http.wire import API_PREFIX, MAX_BODY_BYTES, explain
from schemas.deployment import Deployment
from schemas.ports import Inbox
from store.db import Store, StoreUnavailable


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
        refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return await refusal(scope, receive, send)


def create_app(
    deployment: Deployment, store: Store, inbox: Inbox, token: str, closing: asyncio.Event
) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN.
    api = FastAPI(title="Threadwork", version="1", docs_url=None, redoc_url=None)
    api.include_router(api_routes(deployment, store, inbox, closing))
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    api.add_middleware(RequireToken, token=token)

    @api.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer repeats the input, however long it is.
        return JSONResponse({"detail": explain(error.errors()[0])}, 422)

    @api.exception_handler(StoreUnavailable)
    async def store_away(_request: Request, error: StoreUnavailable) -> JSONResponse:
        return JSONResponse({"detail": f"{deployment.mask(str(error))}. Try again."}, 503)

    app = FastAPI(openapi_url=None)
    app.mount(API_PREFIX, api)
    return app
