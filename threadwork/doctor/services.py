"""Checks of what runs: Temporal, a worker, the scheduled jobs, the store and the gateway."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta

import httpx
from temporalio.client import Client
from temporalio.service import RPCError

from gateway.http.token import find_token
from gateway.http.wire import API_PREFIX, base_url
from gateway.workers import GONE_AFTER, WorkersInService
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from schemas.firing import schedule_id
from schemas.ids import SEARCH_ATTRIBUTES
from schemas.versions import NEWEST_RULES
from store import chores
from store.db import Store
from store.migrate import current_revision, known_revisions, migrate
from threadwork import health, temporal
from threadwork.errors import UserError
from workflows.rules.story import moment

CHECK_SECONDS = 10
CHORE_TROUBLE_LASTS = timedelta(minutes=10)  # an older one is of a process that has ended


async def temporal_findings(deployment: Deployment) -> AsyncIterator[Finding]:
    settings = deployment.settings.temporal
    try:
        client = await temporal.connect(settings, lazy=True)
    except UserError as error:
        yield failed("temporal", str(error))
        return
    finding = await health.check_temporal(client, settings, CHECK_SECONDS)
    yield finding
    if finding.status != "ok":
        return
    if await temporal.can_search(client):
        yield ok("temporal", "The search attributes are registered.")
    else:
        names = ", ".join(SEARCH_ATTRIBUTES)
        text = f"Search attributes are missing; start a worker, or register these as Keyword: {names}."
        yield failed("temporal", text)
    yield (finding := await health.check_worker(client, settings, CHECK_SECONDS))
    if finding.status == "ok":
        yield await versions_finding(client, settings.task_queue)
    for name in deployment.settings.jobs:
        yield await job_finding(client, name)


async def versions_finding(client: Client, task_queue: str) -> Finding:
    workers = WorkersInService(client, task_queue)
    try:
        await workers.refresh()
    except RPCError as error:
        return warning("versions", f"Temporal does not list the workers ({error}); run this again.")
    if older := workers.older_than(NEWEST_RULES):
        return warning(
            "versions",
            f"These workers are older than this release: {', '.join(older)}. Until they are gone, workflows keep "
            "their old rules, and a gateway holds back each message that those workers would drop. Upgrade or "
            f"stop them. One that has stopped may count for {GONE_AFTER.total_seconds():.0f} s more.",
        )
    return ok("versions", f"Every worker has rules version {NEWEST_RULES} or later.")


async def chore_findings(store: Store) -> list[Finding]:
    troubles = [it for it in await store.read(chores.troubles) if utcnow() - it.at < CHORE_TROUBLE_LASTS]
    return [
        warning(
            "chores",
            f"{it.chore} has failed {it.failures} times in a row in the {it.process}, and is still being tried "
            f"({it.error}). Read that process's log from the first `chore.failed`.",
        )
        for it in troubles
    ] or [ok("chores", "None keeps failing.")]


async def job_finding(client: Client, name: str) -> Finding:
    subject, handle = f"job:{name}", client.get_schedule_handle(schedule_id(name))
    try:
        found = await handle.describe(rpc_timeout=timedelta(seconds=CHECK_SECONDS))
    except RPCError as error:
        return failed(subject, f"Its Schedule cannot be read ({error}); restart a worker with this config.")
    if found.schedule.state.paused:
        return warning(
            subject, f"It is paused; use `/jobs resume`, or unpause {handle.id} in the Temporal UI."
        )
    if not (times := found.info.next_action_times):
        return failed(subject, "It never fires; correct its `cron`.")
    return ok(subject, f"It next fires at {moment(times[0])}.")


def refuse_newer(store: Store) -> None:
    """Looking must not migrate the store under an older release that is still running."""
    if store.read_now(current_revision) not in (None, *known_revisions()):
        migrate(store)  # raises StoreTooNew


async def store_finding(store: Store) -> tuple[Finding, bool]:
    """And whether its tables can be read."""
    if (finding := await health.check_store(store, CHECK_SECONDS)).status != "ok":
        return finding, False
    revision, latest = await store.read(current_revision), known_revisions()[-1]
    if revision == latest:
        return ok("store", f"It opens for writing, and has the latest format, {latest}."), True
    state = f"has the older format {revision}" if revision else "has no tables yet"
    return warning("store", f"It {state}; a worker or a gateway migrates it as it starts."), False


async def gateway_finding(deployment: Deployment) -> Finding:
    url = base_url(deployment.settings.http)
    try:
        async with asyncio.timeout(CHECK_SECONDS), httpx.AsyncClient(trust_env=False, timeout=None) as http:
            is_ours = (await http.get(f"{url}/healthz")).json() == {"alive": True}
            admitted = is_ours and await _takes_token(http, url, deployment)
    except (httpx.HTTPError, TimeoutError):
        return failed("gateway", f"None answers at {url}; run `threadwork dev` or `threadwork gateway`.")
    except ValueError:
        is_ours = admitted = False
    if not is_ours:
        return failed("gateway", f"Another program answers at {url}; stop it, or set http.port to another.")
    if not admitted:
        text = f"The one at {url} has another token; use its config and its THREADWORK_STATE_DIR here too."
        return failed("gateway", text)
    return ok("gateway", f"It answers at {url}, and takes the token.")


async def _takes_token(http: httpx.AsyncClient, url: str, deployment: Deployment) -> bool:
    with suppress(OSError):  # the token's file is another user's
        if token := find_token(deployment):
            headers = {b"Authorization": f"Bearer {token}".encode()}
            response = await http.get(f"{url}{API_PREFIX}/tickets?limit=1", headers=headers)
            return response.status_code != httpx.codes.UNAUTHORIZED
    return False
