"""What a worker or a gateway process is wired to."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from temporalio.client import Client

from gateway.edges import Connectors
from gateway.inbox import TemporalInbox
from gateway.kinds import BadPlugin
from schemas.deployment import Deployment
from store import policies
from store.db import Store
from threadwork import temporal
from threadwork.errors import UserError
from threadwork.storage import open_store


@dataclass(frozen=True)
class Runtime:
    deployment: Deployment
    store: Store
    client: Client
    inbox: TemporalInbox
    connectors: Connectors


@asynccontextmanager
async def open_runtime(deployment: Deployment, *, lazy: bool = False) -> AsyncIterator[Runtime]:
    store = await asyncio.to_thread(open_store, deployment)
    try:
        await store.write(policies.apply, deployment.settings.current_policy, "config")
        client = await temporal.connect(deployment.settings.temporal, lazy=lazy)
        try:
            connectors = Connectors.of(deployment, store)
        except BadPlugin as error:
            raise UserError(str(error)) from error
        try:
            yield Runtime(deployment, store, client, TemporalInbox(client, store, deployment), connectors)
        finally:
            await connectors.close()
    finally:
        store.close()
