"""Asks the Sources about a Ticket's pull request, before a turn."""

import asyncio

from schemas.calls import RunAssignment
from schemas.deployment import Deployment
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges
from schemas.pull_request import Groundwork
from store import triggers
from store.db import Store

TIMEOUT_SECONDS = 90


async def groundwork_for(
    request: RunAssignment, deployment: Deployment, store: Store, edges: Edges
) -> Groundwork:
    settings, asking = deployment.settings, request.request
    if not settings.every_repo:
        return Groundwork()
    if asking.clipped and (whole := await store.read(triggers.get, asking.id)):
        request = request.model_copy(update={"request": asking.model_copy(update={"text": whole.text})})
    briefing = request.session_id is None and settings.agents[request.agent_id].executor != "command"
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await edges.groundwork(request, briefing=briefing)
    except (ChannelRefused, ChannelUnavailable, TimeoutError) as error:
        return Groundwork(problem=deployment.mask(str(error)) or f"No answer came in {TIMEOUT_SECONDS} s.")
