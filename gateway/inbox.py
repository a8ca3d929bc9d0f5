"""The Inbox port, on Temporal's signal-with-start."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from pydantic import ValidationError
from temporalio.client import Client
from temporalio.service import RPCError

from gateway.bounds import MAX_ROLES, Unfit, bounded
from gateway.policy import freshest
from gateway.workers import WorkersInService
from schemas.base import headline
from schemas.deployment import Deployment
from schemas.ids import THREAD_WORKFLOW, WORKFLOW_TASK_TIMEOUT, ThreadKey, thread_workflow_id
from schemas.phrase import say
from schemas.policy import Policy
from schemas.ports import InboxUnavailable
from schemas.signals import Arrivals, ThreadSignal
from schemas.trigger import Trigger
from schemas.versions import FIRST_RULES, SECOND_RULES, rules_needed
from store import on_the_way
from store import triggers as stored_triggers
from store.db import Store, StoreUnavailable
from store.disk import blame_disk
from store.policies import CurrentPolicy
from workflows.rules.commands import is_urgent, with_command

log = logging.getLogger(__name__)

MAX_TRIGGERS_PER_SIGNAL = 100  # slim Triggers, so a signal stays far below Temporal's payload limit
# Well below Temporal's 10,000 signals and 50 MiB, since working off a backlog lengthens the history too.
MAX_HISTORY_EVENTS = 6_000
MAX_HISTORY_BYTES = 16 * 2**20
CHECK_EVERY_TRIGGERS = 200  # of one Thread
MAX_COUNTED_THREADS = 10_000
SIGNAL_TIMEOUT = timedelta(seconds=5)
NOTE_WAITS_SECONDS = 0.25  # a stop may be next, and matters more than a request's place in the queue


class _HeldUp(InboxUnavailable):
    """Temporal answers, but a Trigger has to wait for the store, for its Thread or for newer workers."""


class TemporalInbox:
    def __init__(self, client: Client, store: Store, deployment: Deployment) -> None:
        self._client = client
        self._store = store
        self._mask, self._state_dir = deployment.mask, deployment.state_dir
        self._policy = CurrentPolicy(deployment.settings.current_policy)
        self._unchecked: dict[ThreadKey, int] = {}  # Triggers sent since a look at the history
        self._task_queue = deployment.settings.temporal.task_queue
        self._workers = WorkersInService(client, self._task_queue)
        self._may_send = deployment.settings.temporal.encryption_key is None

    async def submit(self, triggers: Sequence[Trigger]) -> None:
        try:
            await self._submit(triggers)
        except _HeldUp:
            # Its Source will bring them all again. A stop withdraws by time, so it may arrive first.
            for stop in [trigger for trigger in triggers if is_urgent(with_command(trigger))]:
                with suppress(_HeldUp):
                    await self._submit([stop])
            raise

    async def _submit(self, triggers: Sequence[Trigger]) -> None:
        by_home: dict[ThreadKey, list[Trigger]] = {}
        for trigger in triggers:
            try:
                slim = await self._prepare(trigger)
            except Unfit as error:  # raising would hold up all that comes after it, for ever
                log.error("trigger.refused id=%a: %s", headline(trigger.id), error)
            else:
                by_home.setdefault(slim.home, []).append(slim)
        for home, backlog in by_home.items():
            if len(backlog) > MAX_TRIGGERS_PER_SIGNAL:  # a stop must not come after its request has started
                backlog.sort(key=lambda trigger: not is_urgent(trigger))
            for start in range(0, len(backlog), MAX_TRIGGERS_PER_SIGNAL):
                batch = tuple(backlog[start : start + MAX_TRIGGERS_PER_SIGNAL])
                if not (all(map(is_urgent, batch)) or await self._has_room(home, len(batch))):
                    raise _HeldUp(f"The Thread {home} is far behind; check that a worker is running")
                await self.signal(home, Arrivals(triggers=batch))
                await self._note_order(batch)

    async def _note_order(self, batch: Sequence[Trigger]) -> None:
        if requests := [trigger for trigger in batch if on_the_way.is_request(trigger)]:
            with suppress(StoreUnavailable, TimeoutError):
                await asyncio.wait_for(self._store.write(on_the_way.note, requests), NOTE_WAITS_SECONDS)

    async def _has_room(self, thread: ThreadKey, count: int) -> bool:
        """Past its limits Temporal makes a run deaf or ends it. Until a worker hands it over, the Source waits."""
        unchecked = self._unchecked[thread] = self._unchecked.pop(thread, 0) + count
        if len(self._unchecked) > MAX_COUNTED_THREADS:
            del self._unchecked[next(iter(self._unchecked))]
        if unchecked < CHECK_EVERY_TRIGGERS:
            return True
        with suppress(RPCError, RuntimeError):  # there is no run, or the signal will fail too
            handle = self._client.get_workflow_handle(thread_workflow_id(thread))
            run = (await handle.describe(rpc_timeout=SIGNAL_TIMEOUT)).raw_description.workflow_execution_info
            full = run.history_length > MAX_HISTORY_EVENTS or run.history_size_bytes > MAX_HISTORY_BYTES
            if full and not run.HasField("close_time"):
                return False
        self._unchecked.pop(thread, None)
        return True

    async def signal(self, thread: ThreadKey, signal: ThreadSignal) -> None:
        try:
            await self._require_decryption()
            await self._require_rules(_rules_to_read(signal))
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
            raise InboxUnavailable(
                blame_disk(self._state_dir, f"Temporal did not answer: {error}")
            ) from error

    async def _require_decryption(self) -> None:
        if not self._may_send:
            if why := await self._workers.why_not_encrypt():
                raise _HeldUp(why)
            self._may_send = True

    async def _require_rules(self, needed: int) -> None:
        """A worker of 0.1.0 drops a signal that it cannot read, with every Trigger in it."""
        if needed == FIRST_RULES:
            return
        await self._workers.refresh()
        if self._workers.common_rules(if_none=FIRST_RULES) < needed:
            older = ", ".join(self._workers.older_than(needed))
            fix = f"upgrade or stop {older}" if older else "start one"
            raise _HeldUp(f"A message waits until every worker has rules version {needed}; {fix}")

    async def _prepare(self, trigger: Trigger) -> Trigger:
        """Raises Unfit."""
        whole = bounded(trigger, self._mask, await self._policy_for(trigger))
        try:
            if whole.kind == "edit":
                pruned = await self._store.read(stored_triggers.pruned_at, whole.original_id)
                if pruned:  # nothing shows any more whether its first form made a Ticket
                    whole = whole.model_copy(update={"skipped": say("edit_of_pruned")})
            slim = whole.slim()
            # A command other than a spawn is complete without its text, and a stop must not wait for the store.
            if slim.clipped and (whole.command is None or whole.command.name == "spawn"):
                await self._store.write(stored_triggers.keep, whole)
        except StoreUnavailable as error:
            raise _HeldUp(str(error)) from error
        return slim

    async def _policy_for(self, trigger: Trigger) -> Policy:
        """It matters only where there are roles to choose among."""
        if len(trigger.actor.roles) > MAX_ROLES:
            return await freshest(self._policy, self._store)
        return self._policy.last_known


def _rules_to_read(signal: ThreadSignal) -> int:
    """A plugin's Source may have built one that no worker can read. From the second rules on, that is answered."""
    try:
        type(signal).model_validate_json(signal.model_dump_json(warnings=False))
    except ValidationError:
        return max(SECOND_RULES, rules_needed(signal))
    return rules_needed(signal)
