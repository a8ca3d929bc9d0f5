"""The gateway process: the HTTP API, and each account's Source."""

import asyncio
import errno
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from fastapi import FastAPI

from gateway.host import SourceHost, Timing
from gateway.http.app import create_app
from gateway.http.codec import codec_app
from gateway.http.health import health_routes
from gateway.http.token import CODEC_PREFIX, codec_pass, ensure_token, token_path
from schemas.deployment import Deployment
from schemas.settings.http import HttpSettings
from threadwork.chores import ChoreKeeper
from threadwork.config.watch import ConfigWatch
from threadwork.encryption import CannotDecrypt
from threadwork.errors import UserError
from threadwork.health import readiness
from threadwork.panel import indexing_chore, panel_for
from threadwork.runtime import open_runtime

MAX_CONNECTIONS = 512
SHUTDOWN_SECONDS = 2


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._ready = ready

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to whoever runs the gateway, and reach it as a cancellation."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()

    async def run_until_cancelled(self, listener: socket.socket, closing: asyncio.Event) -> None:
        serving = asyncio.create_task(self.serve([listener]))
        try:
            await asyncio.shield(serving)
        finally:
            closing.set()
            self.should_exit = True
            await serving


async def run_gateway(deployment: Deployment, ready: Callable[[], None]) -> None:
    """Until cancelled. `ready` is called once the API answers; Temporal and the Sources may still be down."""
    async with open_runtime(deployment, "gateway", lazy=True) as runtime:
        store, inbox, closing = runtime.store, runtime.inbox, asyncio.Event()
        token = _token(deployment)
        app = create_app(deployment, store, inbox, token, closing)
        sources = runtime.connectors.sources()
        check = partial(readiness, runtime.client, deployment, store, list(sources))
        app.include_router(health_routes(check))
        if codec := runtime.client.data_converter.payload_codec:
            deployment.mask.keep(codec_pass(token))
            app.mount(CODEC_PREFIX, codec_app(codec, token, CannotDecrypt))
        for account, connector in runtime.connectors.by_source.items():
            if routes := connector.routes():
                app.mount(f"/sources/{account.replace(':', '/')}", routes)
        app.mount("/", panel_for(runtime, token, list(sources)))  # last, since it takes every path
        server = _Server(app, ready)
        hosts = [
            SourceHost(account, source, runtime.sources_inbox, store, deployment.mask, Timing())
            for account, source in sources.items()
        ]
        keeper = ChoreKeeper("gateway", store, deployment.mask)
        with _listen(deployment.settings.http) as listener:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(server.run_until_cancelled(listener, closing))
                tasks.create_task(keeper.keep(ConfigWatch(deployment, store).chore()))
                tasks.create_task(keeper.keep(indexing_chore(store)))
                for host in hosts:
                    tasks.create_task(host.run())


def _token(deployment: Deployment) -> str:
    path = token_path(deployment)
    try:
        token = ensure_token(deployment)
    except OSError as error:
        raise UserError(f"Cannot use {path} ({error.strerror}); set http.token instead.") from None
    if token is None:
        raise UserError(f"{path} is empty; delete it, and a new token is made.")
    return token


def _listen(settings: HttpSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                f"Port {settings.port} is in use; stop what is on it, or set http.port to another."
            ) from None
        raise UserError(
            f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}); "
            "correct http.host or http.port."
        ) from None
    # Connections inherit this. asyncio sets it only on sockets of its own, and without it a body waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
