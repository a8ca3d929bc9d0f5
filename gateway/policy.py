"""The Policy as a Source needs it while it reads a message, which may be a stop and so cannot wait."""

import asyncio
from contextlib import suppress

from schemas.policy import Policy
from store.db import Store, StoreUnavailable
from store.policies import CurrentPolicy

STORE_WAITS_SECONDS = 0.25


async def freshest(policy: CurrentPolicy, store: Store) -> Policy:
    """The one in force or, if the store is slow, the last one known."""
    with suppress(TimeoutError, StoreUnavailable):
        await asyncio.wait_for(store.read(policy.read), STORE_WAITS_SECONDS)
    return policy.last_known
