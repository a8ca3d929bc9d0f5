"""A chat's part in a spawn: it has the thread made, and steers the Ticket's writes into it."""

from abc import ABC, abstractmethod
from typing import Any

from gateway.connector import Account
from gateway.kit.events import DIRECT, IN_THREAD
from schemas.binding import BindingPlace
from schemas.hooks import DeliveryTarget, DeliveryTargetEvent, Hooks, SpawningEvent, SpawningResult, Subagent
from schemas.phrases.render import cause_of
from schemas.ports import ChannelRefused
from schemas.settings.root import Settings


class NoThreadsHere(ChannelRefused):
    pass


class NoThreadsForNow(ChannelRefused):
    """The service's limit on new threads is used up, for longer than anyone would wait for an answer."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"The rate limit allows no new thread here for {seconds:.0f} s; try again after that."
        )
        self.seconds = seconds


class BindingHooks(Hooks, ABC):
    def __init__(self, account: Account[Any]) -> None:
        self._source, self._settings = account.source, account.deployment.settings

    @abstractmethod
    async def new_thread(self, subagent: Subagent, message: str | None) -> BindingPlace:
        """In the requester's channel, and on `message` if there is one. Asking again must give the same thread."""

    async def subagent_spawning(self, event: SpawningEvent) -> SpawningResult | None:
        subagent, terms, at = event.subagent, event.bindings, event.subagent.requester
        if event.thread == "no" or at.source != self._source:
            return None
        switches = {"enabled": terms.enabled, "spawnSubagentSessions": terms.spawn_subagent_sessions}
        key, place = f"{Settings.key_of(self._source)}.threadBindings", at.extra.get("place")
        off = [f"{key}.{name}" for name, on in switches.items() if not on]
        if event.thread == "if_possible" and (off or place in (IN_THREAD, DIRECT, None)):
            return None
        if off and place != DIRECT:  # no key would help there, and `new_thread` says so
            return SpawningResult(
                status="error", error=f"Threads are off here; set {' and '.join(off)} to true."
            )
        # The thread on the request's message belongs to the Ticket that it started, not to a child.
        message = None if subagent.parent_ticket_id or place == IN_THREAD else at.message
        try:
            return SpawningResult(place=await self.new_thread(subagent, message))
        except NoThreadsForNow as refusal:
            return SpawningResult(no_thread_for_seconds=refusal.seconds)
        except ChannelRefused as refusal:
            if isinstance(refusal, NoThreadsHere) and event.thread == "if_possible":
                return None
            return SpawningResult(status="error", error=str(refusal), cause=cause_of(refusal))

    async def subagent_delivery_target(self, event: DeliveryTargetEvent) -> DeliveryTarget | None:
        # A receipt belongs on the message that it acknowledges, wherever that is.
        if event.binding is None or event.binding.address.source != self._source or event.kind == "receipt":
            return None
        terms = self._settings.binding_terms(self._source)
        if terms is None or not terms.enabled:
            return None
        return DeliveryTarget.model_validate(event.binding.address.model_dump())
