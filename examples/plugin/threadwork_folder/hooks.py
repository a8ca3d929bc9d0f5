"""Hooks see every Ticket, whichever Source it came from."""

import logging

from schemas.hooks import EndedEvent, Hooks, SpawningEvent, SpawningResult

log = logging.getLogger(__name__)


class HouseRules(Hooks):
    async def subagent_spawning(self, event: SpawningEvent) -> SpawningResult | None:
        if event.subagent.label.lower().startswith("deploy"):
            return SpawningResult(
                status="error", error="Agents do not deploy here; use the release pipeline."
            )
        return None

    async def subagent_ended(self, event: EndedEvent) -> None:
        log.info("ending %s: %s", event.id, event.reason)
