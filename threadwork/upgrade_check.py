"""Whether this release can take over a running deployment. It only reads."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from temporalio.client import Client, WorkflowExecution, WorkflowHistory
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Replayer

from gateway.edges import Connectors
from gateway.kinds import BadPlugin
from schemas.base import build_models, headline
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from schemas.settings.temporal import TemporalSettings
from store.db import sqlite_file_of
from store.migrate import current_revision, pending_migrations
from threadwork import health, temporal
from threadwork.config.load import load_deployment
from threadwork.doctor.services import CHECK_SECONDS, refuse_newer
from threadwork.encryption import id_of, keys_in
from threadwork.errors import UserError
from threadwork.storage import open_store
from workflows.catalogue import SANDBOX, WORKFLOWS

MAX_CAUSE_CHARS = 400

OnProgress = Callable[[int, int], None]  # how many are done, of how many


async def check_upgrade(config: Path | None, on_progress: OnProgress) -> AsyncIterator[Finding]:
    try:
        deployment = load_deployment(config)
    except UserError as error:
        for line in str(error).splitlines():
            yield failed("config", line)
        return
    path = deployment.config_path
    yield ok("config", f"{path} is valid." if path else "There is none, so the defaults apply.")
    for findings in _store_findings(deployment), _workflow_findings(deployment, on_progress):
        async for finding in findings:
            yield finding.model_copy(update={"text": deployment.mask(finding.text)})


async def _store_findings(deployment: Deployment) -> AsyncIterator[Finding]:
    if (file := sqlite_file_of(deployment)) and not file.exists():  # opening it would make one
        yield failed("store", f"There is none at {file}; use the running deployment's THREADWORK_STATE_DIR.")
        return
    try:
        store = await asyncio.to_thread(open_store, deployment, refuse_newer)
    except UserError as error:
        yield failed("store", str(error))
        return
    with closing(store):
        revision = await store.read(current_revision)
        if pending := pending_migrations(revision):
            yield warning("store", f"These migrations would run, so back it up first: {', '.join(pending)}.")
        else:
            yield ok("store", f"It has the latest format, {revision}, so no migration would run.")
        try:
            await Connectors.of(deployment, store).close()
        except BadPlugin as error:
            yield failed("plugins", str(error))


async def _workflow_findings(deployment: Deployment, on_progress: OnProgress) -> AsyncIterator[Finding]:
    settings = deployment.settings.temporal
    try:
        client = await temporal.connect(settings, lazy=True)
        if (finding := await health.check_temporal(client, settings, CHECK_SECONDS)).status != "ok":
            yield finding
            return
        listed = client.list_workflows("ExecutionStatus = 'Running'")
        running = [it async for it in listed if it.task_queue == settings.task_queue]
        broken, users = 0, Counter[str]()
        async for finding in _replay(client, running, on_progress, users):
            broken += 1
            yield finding
        for finding in _key_findings(settings, users):
            yield finding
    except UserError as error:
        yield failed("temporal", str(error))
    except RPCError as error:
        yield failed("temporal", f"It did not give every history ({error}); run this again.")
    else:
        if broken:
            text = f"{broken} of {len(running)} open workflows would be stuck. Keep the old release until they end."
            yield failed("workflows", text)
        else:
            yield ok("workflows", f"Every open workflow replays; there are {len(running)}.")


def _key_findings(settings: TemporalSettings, users: Counter[str]) -> Iterator[Finding]:
    held = {id_of(key): f"temporal.decryptionKeys[{n}]" for n, key in enumerate(settings.decryption_keys)}
    if settings.encryption_key:
        held[id_of(settings.encryption_key)] = "temporal.encryptionKey"
    for key_id in held | users:
        need = f"{users[key_id]} open workflows need the key {key_id}"
        if key_id in held:
            yield ok("encryption", f"{need}, which is {held[key_id]}.")
        else:
            yield failed("encryption", f"{need}; add it to temporal.decryptionKeys.")


async def _replay(
    client: Client, running: list[WorkflowExecution], on_progress: OnProgress, users: Counter[str]
) -> AsyncIterator[Finding]:
    """A finding for each that fails. `users` gets how many need each encryption key."""
    outage: list[RPCError] = []

    async def histories() -> AsyncIterator[WorkflowHistory]:
        for done, execution in enumerate(running):
            on_progress(done, len(running))
            try:
                history = await client.get_workflow_handle(execution.id).fetch_history()
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    continue
                outage.append(error)  # the replayer would not pass it on
                return
            users.update({key_id for event in history.events for key_id in keys_in(event)})
            # One that no worker has begun has nothing to replay.
            if any(event.HasField("workflow_task_completed_event_attributes") for event in history.events):
                yield history
        on_progress(len(running), len(running))

    build_models()
    # The keys, but failures in the clear: a replay's own is wanted here.
    converter = replace(temporal.DATA_CONVERTER, payload_codec=client.data_converter.payload_codec)
    # Debug mode has no deadlock detector, which a busy machine would trip.
    replayer = Replayer(
        workflows=WORKFLOWS, workflow_runner=SANDBOX, data_converter=converter, debug_mode=True
    )
    async with replayer.workflow_replay_iterator(histories()) as results:
        async for result in results:
            if result.replay_failure:
                cause = headline(str(result.replay_failure), MAX_CAUSE_CHARS)
                yield failed(result.history.workflow_id, f"It does not replay: {cause}")
    if outage:
        raise outage[0]
