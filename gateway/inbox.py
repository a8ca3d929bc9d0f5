"""The Inbox port, on Temporal's signal-with-start."""

from collections.abc import Sequence
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from schemas.base import clip
from schemas.deployment import Deployment
from schemas.ids import THREAD_WORKFLOW, WORKFLOW_TASK_TIMEOUT, ThreadKey, thread_workflow_id
from schemas.ports import InboxUnavailable
from schemas.signals import Arrivals, ThreadSignal
from schemas.trigger import MAX_TEXT_CHARS, Trigger
from store import triggers as stored_triggers
from store.db import Store, StoreUnavailable
from workflows.rules.commands import URGENT, with_command

MAX_TRIGGERS_PER_SIGNAL = 100  # slim Triggers, so a signal stays far below Temporal's payload limit
MAX_NAME_CHARS = 100
SIGNAL_TIMEOUT = timedelta(seconds=5)


class TemporalInbox:
    def __init__(self, client: Client, store: Store, deployment: Deployment) -> None:
        self._client = client
        self._store = store
        self._mask = deployment.mask
        self._task_queue = deployment.settings.temporal.task_queue

    async def submit(self, triggers: Sequence[Trigger]) -> None:
        by_home: dict[ThreadKey, list[Trigger]] = {}
        for trigger in triggers:
            by_home.setdefault(trigger.home, []).append(await self._prepare(trigger))
        for home, backlog in by_home.items():
            if len(backlog) > MAX_TRIGGERS_PER_SIGNAL:  # a stop must not come after its request has started
                backlog.sort(key=lambda trigger: not (trigger.command and trigger.command.name in URGENT))
            for start in range(0, len(backlog), MAX_TRIGGERS_PER_SIGNAL):
                await self.signal(
                    home, Arrivals(triggers=tuple(backlog[start : start + MAX_TRIGGERS_PER_SIGNAL]))
                )

    async def signal(self, thread: ThreadKey, signal: ThreadSignal) -> None:
        try:
            await self._client.start_workflow(
                THREAD_WORKFLOW,
                {"key": thread},
                id=thread_workflow_id(thread),
                task_queue=self._task_queue,
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                start_signal=signal.type,
                start_signal_args=[signal],
                rpc_timeout=SIGNAL_TIMEOUT,
            )
        except (RPCError, RuntimeError) as error:  # a lazy client that cannot connect raises the latter
            raise InboxUnavailable(f"Temporal did not answer: {error}") from error

    async def _prepare(self, trigger: Trigger) -> Trigger:
        cleaned = {
            "text": self._clean(trigger.text),
            "actor": trigger.actor.model_copy(
                update={"name": clip(self._clean(trigger.actor.name), MAX_NAME_CHARS)}
            ),
            "context": tuple(
                quote.model_copy(update={"text": self._clean(quote.text)}) for quote in trigger.context
            ),
        }
        whole = with_command(trigger.model_copy(update=cleaned))
        slim = whole.slim()
        # A command other than a spawn is complete without its text, and a stop must not wait for the store.
        if slim.clipped and (whole.command is None or whole.command.name == "spawn"):
            try:
                await self._store.write(stored_triggers.keep, whole)
            except StoreUnavailable as error:
                raise InboxUnavailable(str(error)) from error
        return slim

    def _clean(self, text: str) -> str:
        # PostgreSQL and process arguments cannot hold a NUL.
        return clip(self._mask(text).replace("\0", ""), MAX_TEXT_CHARS)
