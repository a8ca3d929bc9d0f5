"""Gives the panel what it may not import."""

import os
from collections.abc import Collection
from contextlib import suppress

from fastapi import FastAPI
from temporalio.service import RPCError

from panel.app import create_panel
from panel.wiring import Wiring
from schemas.chore import Chore
from schemas.ids import SourceId
from schemas.ports import InboxUnavailable
from schemas.settings.temporal import UI_VARIABLE
from store import indexing
from store.db import Store
from threadwork.errors import UserError
from threadwork.policy_text import difference_lines, settings_of
from threadwork.resend import start_resend
from threadwork.runtime import Runtime

INDEX_EVERY_SECONDS = 60  # a search first indexes what has come since


def indexing_chore(store: Store) -> Chore:
    async def catch_up() -> None:
        while await indexing.catch_up(store):
            pass

    return Chore("Indexing the record for search", catch_up, INDEX_EVERY_SECONDS)


def panel_for(runtime: Runtime, token: str, leased: Collection[SourceId]) -> FastAPI:
    temporal = runtime.deployment.settings.temporal

    async def resend(write_id: str) -> None:
        try:
            with suppress(UserError):  # someone else was first, which the write's page shows
                await start_resend(runtime.store, runtime.client, temporal, write_id)
        except (RPCError, RuntimeError) as error:  # a lazy client that cannot connect raises the latter
            raise InboxUnavailable(f"Temporal did not answer: {error}") from error

    wiring = Wiring(
        deployment=runtime.deployment,
        store=runtime.store,
        inbox=runtime.inbox,
        token=token,
        leased=leased,
        resend=resend,
        policy_settings=settings_of,
        policy_changes=difference_lines,
        temporal_ui=temporal.ui_url or os.environ.get(UI_VARIABLE),
        scrollbacks=runtime.connectors.scrollbacks,
    )
    return create_panel(wiring)
