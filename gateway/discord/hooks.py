"""Discord's part in a spawn: it makes the thread, and steers the Ticket's writes into it."""

from gateway.discord.threads import DiscordThreads, NoThreadsForNow, NoThreadsHere
from schemas.hooks import DeliveryTarget, DeliveryTargetEvent, Hooks, SpawningEvent, SpawningResult
from schemas.ids import SourceId
from schemas.ports import ChannelRefused
from schemas.settings.root import Settings


class DiscordHooks(Hooks):
    def __init__(self, source: SourceId, settings: Settings, threads: DiscordThreads) -> None:
        self._source = source
        self._settings = settings
        self._threads = threads

    async def subagent_spawning(self, event: SpawningEvent) -> SpawningResult | None:
        subagent, terms, at = event.subagent, event.bindings, event.subagent.requester
        if event.thread == "no" or at.source != self._source:
            return None
        switches = {"enabled": terms.enabled, "spawnSubagentSessions": terms.spawn_subagent_sessions}
        off = [
            f"{Settings.key_of(self._source)}.threadBindings.{key}" for key, on in switches.items() if not on
        ]
        if event.thread == "if_possible" and (off or at.extra.get("place") not in ("text", "forum")):
            return None
        if off and at.extra.get("place") != "dm":  # no key would help in a DM, which is refused below
            return SpawningResult(
                status="error", error=f"Threads are off here; set {' and '.join(off)} to true."
            )
        # The thread on the request's message belongs to the Ticket that it started, not to a child.
        message = None if subagent.parent_ticket_id else at.message
        try:
            return SpawningResult(place=await self._threads.create(subagent, at, message))
        except NoThreadsForNow as refusal:
            return SpawningResult(no_thread_for_seconds=refusal.seconds)
        except ChannelRefused as refusal:
            if isinstance(refusal, NoThreadsHere) and event.thread == "if_possible":  # a voice channel's chat
                return None
            return SpawningResult(status="error", error=str(refusal))

    async def subagent_delivery_target(self, event: DeliveryTargetEvent) -> DeliveryTarget | None:
        # A receipt belongs on the message that it acknowledges, wherever that is.
        if event.binding is None or event.binding.address.source != self._source or event.kind == "receipt":
            return None
        terms = self._settings.binding_terms(self._source)
        if terms is None or not terms.enabled:
            return None
        return DeliveryTarget.model_validate(event.binding.address.model_dump())
