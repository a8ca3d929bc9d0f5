"""One account of any kind, with a real store and the real delivery activity, and no Temporal server."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

import pytest
import pytest_asyncio
import tenacity
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from activities.delivery import DeliveryActivities
from activities.hooks import HookActivities
from gateway.connector import Connector
from gateway.edges import Connectors
from gateway.kinds import connector_type
from gateway.schedule.firings import Firings
from schemas.address import Address
from schemas.base import utcnow
from schemas.calls import Deliver
from schemas.deployment import Deployment
from schemas.firing import Firing
from schemas.mandate import Actor, Mandate
from schemas.masking import Masker
from schemas.ports import InboxUnavailable, Source, SourceFailure
from schemas.settings.root import ChannelsSettings, Settings
from schemas.signals import ThreadSignal
from schemas.trigger import Trigger
from schemas.write import Write
from store import ledger
from store.tables import WriteRow
from store.triggers import claim
from threadwork.config.load import with_kinds
from threadwork.contract.driver import Driver
from threadwork.storage import open_store

MAX_ATTEMPTS = 10
PATIENCE_SECONDS = 60
# Only a firing that is past can have been overtaken, which it takes a server to say.
_DUE = utcnow() + timedelta(days=1)


class Rig:
    """It is the Source's Inbox and Health, and runs it again after a failure, as the gateway does."""

    restarts_after: type[Exception] | tuple[type[Exception], ...] = Exception

    def __init__(
        self, kind: str, config: dict[str, Any], directory: Path, caller: Source | None = None
    ) -> None:
        self.kind, self.source, self.config, self.directory = kind, f"{kind}:default", config, directory
        self.batches: list[list[Trigger]] = []
        self.states: list[str] = []
        self.signals: list[tuple[str, ThreadSignal]] = []
        self.available, self.refusals, self.attempts = True, 0, 0
        self.task: asyncio.Task[None] | None = None
        self.edges = Connectors({}, ())
        self._caller = caller
        self.store = open_store(Deployment(Settings(), directory, Masker(())))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()
        self.store.close()

    async def submit(self, triggers: Sequence[Trigger]) -> None:
        if not self.available:
            self.refusals += 1
            raise InboxUnavailable("Temporal did not answer")
        for trigger in triggers:
            self.store.write_now(claim, trigger, "rig")
        self.batches.append(list(triggers))

    async def signal(self, thread: str, signal: ThreadSignal) -> None:
        self.signals.append((thread, signal))

    def up(self) -> None:
        self.states.append("up")

    def down(self, reason: str) -> None:
        self.states.append(reason)

    def _settings(self, channels: dict[str, Any], **more: Any) -> Settings:
        is_plugin = self.kind not in ChannelsSettings.model_fields
        model = with_kinds({self.kind: connector_type(self.kind).settings_type}) if is_plugin else Settings
        return model.model_validate({"channels": channels} | more)

    def connect(self, agents: object = None, **keys: Any) -> Connector[Any]:
        settings = self._settings({self.kind: self.config | keys}, **{"agents": agents} if agents else {})
        self.deployment = Deployment(settings, self.directory, Masker(settings.secrets))
        self.edges = Connectors.of(self.deployment, self.store)
        self.connector = self.edges.by_source[self.source]
        return self.connector

    async def _host(self, source: Source) -> None:
        while True:
            try:
                await source.run(self, self)
            except SourceFailure:
                raise
            except self.restarts_after as error:
                self.down(repr(error))
            if (task := asyncio.current_task()) and task.cancelling():
                return
            await asyncio.sleep(0.05)

    async def start(self, *, until: Callable[[], Any] | None = None, **keys: Any) -> None:
        await self.stop()
        self.states.clear()
        source = self.connect(**keys).source() or self._caller
        assert source, f"{self.kind} has no Source"
        self.task = asyncio.create_task(self._host(source))
        await self.until(until or (lambda: "up" in self.states))

    async def stop(self) -> None:
        task, self.task = self.task, None
        if task and task.cancel():
            with suppress(asyncio.CancelledError):
                await task
        await self.edges.close()
        await self.store.write(lambda _: None)  # a position that is being saved outlives its Source

    async def until(self, condition: Callable[[], Any]) -> Any:
        """What the condition gives once that is true. A Source that has ended raises its error."""

        async def look() -> Any:
            return self.task.result() if self.task and self.task.done() else condition()

        def give_up(_: object) -> None:
            states = list(dict.fromkeys(self.states))
            raise AssertionError(f"Waited in vain. Its states were {states}; it read {self.texts}")

        waiting = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(lambda result: not result),
            wait=tenacity.wait_exponential(0.01, 0.25, 1.3),
            stop=tenacity.stop_after_delay(PATIENCE_SECONDS),
            retry_error_callback=give_up,
        )
        return await waiting(look)

    @property
    def triggers(self) -> list[Trigger]:
        return [trigger for batch in self.batches for trigger in batch]

    @property
    def texts(self) -> list[str]:
        return [trigger.text for trigger in self.triggers]

    async def trigger(self, containing: str) -> Trigger:
        found: list[Trigger] = await self.until(lambda: [it for it in self.triggers if containing in it.text])
        return found[0]

    async def may_follow(self, thread: str, sender: str, *places: str, source: str | None = None) -> bool:
        """For an agent that this person asked in these places."""
        mandate = Mandate(
            policy_version="v",
            scope="work",
            strength="explicit",
            sender=Actor(id=sender, name=sender),
            source=source or self.source,
            via="test",
            trigger_id="request",
            addressed=True,
            places=places,
            granted_at=utcnow(),
        )
        return await self.edges.may_follow(thread, mandate)

    async def attempt(self, write: Write) -> bool:
        """One attempt of the activity. False: Temporal is to try again."""
        self.attempts += 1
        hooks = HookActivities(self.edges, self.deployment.mask, 20)
        activities = DeliveryActivities(self.deployment, self.store, self.edges, hooks)
        try:
            await ActivityEnvironment().run(activities.deliver, Deliver(write=write))
        except ApplicationError as error:
            self.asked_delay = error.next_retry_delay
            return False
        return True

    async def deliver(self, address: Address, text: str = "", **fields: Any) -> WriteRow:
        """Try until the activity completes, and return the write's row in the ledger."""
        given = {"id": f"write-{self.attempts}", "kind": "reply", "address": address, "text": text}
        write, done = Write.model_validate(given | fields), False
        for _ in range(MAX_ATTEMPTS):
            if done := await self.attempt(write):
                break
        row = self.store.read_now(ledger.get, write.id)
        assert row and done, f"It keeps failing: {row and row.error}"
        return row

    async def fire(self, source: str, channel: str, task: str, minute: int = 0) -> None:
        """One attempt of a scheduled job's activity, with this as its Inbox."""
        job = {"cron": "* * * * *", "task": task, "answerOn": {"source": source, "channel": channel}}
        settings = self._settings({self.kind: self.config} | {"schedule": {"jobs": {"job": job}}})
        no_client: Any = None
        firings = Firings(
            replace(self.deployment, settings=settings), self.store, no_client, self, self.edges
        )
        await firings.fire(Firing(job="job", at=_DUE + timedelta(minutes=minute)))


class WithRig:
    pytestmark = pytest.mark.asyncio

    @pytest_asyncio.fixture
    async def rig(self, kind: str, service: Driver, tmp_path: Path) -> AsyncIterator[Rig]:
        """A driver with a `run` of its own stands in for a Source, where callers come to the gateway."""
        caller: Any = service if hasattr(service, "run") else None
        async with Rig(kind, service.account(), tmp_path, caller) as rig:
            yield rig
