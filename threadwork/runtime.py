"""What a worker or a gateway process is wired to."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from temporalio.client import Client
from temporalio.worker import Interceptor

from activities.after_restore import InboxAfterRestore
from gateway.edges import Connectors
from gateway.http.token import ensure_token
from gateway.inbox import TemporalInbox
from gateway.kinds import BadPlugin
from schemas.deployment import Deployment
from schemas.ports import Inbox
from store import policies, restores
from store.db import Store
from store.migrate import migrate
from threadwork import temporal
from threadwork.errors import UserError
from threadwork.storage import open_store
from threadwork.telemetry.wiring import observed


@dataclass(frozen=True)
class Runtime:
    deployment: Deployment
    store: Store
    client: Client
    inbox: TemporalInbox
    connectors: Connectors
    interceptors: list[Interceptor]
    gap: restores.Gap | None = None  # since the backup that this store was restored from

    @property
    def sources_inbox(self) -> Inbox:
        """For Sources that read what they have missed."""
        return (
            InboxAfterRestore(self.inbox, self.gap, self.store, self.connectors) if self.gap else self.inbox
        )


@asynccontextmanager
async def open_runtime(deployment: Deployment, role: str, *, lazy: bool = False) -> AsyncIterator[Runtime]:
    def prepare(store: Store) -> None:
        migrate(store)
        store.write_now(policies.apply, deployment.settings.current_policy, "config")

    store = await asyncio.to_thread(open_store, deployment, prepare)
    try:
        # A worker that starts first makes the token, so that it knows what to mask. The gateway reports errors.
        with suppress(OSError):
            deployment.mask.keep(ensure_token(deployment) or "")
        client = await temporal.connect(deployment.settings.temporal, lazy=lazy)
        try:
            connectors = Connectors.of(deployment, store)
        except BadPlugin as error:
            raise UserError(str(error)) from error
        try:
            gap = await store.read(restores.gap)
            async with observed(role, client, store, deployment) as (inbox, interceptors):
                yield Runtime(deployment, store, client, inbox, connectors, interceptors, gap)
        finally:
            await connectors.close()
    finally:
        store.close()
