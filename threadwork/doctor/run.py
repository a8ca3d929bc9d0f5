"""Every check of `threadwork doctor`, in the order in which things are to be repaired."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok
from threadwork.config.load import load_deployment
from threadwork.disks import disk_finding, other_disks, own_disks
from threadwork.doctor import agents, repositories, services, sources
from threadwork.errors import UserError
from threadwork.storage import open_store
from threadwork.telemetry.environment import endpoint, metric_interval


async def examine(config: Path | None, prepare: bool = False) -> AsyncIterator[Finding]:
    try:
        deployment = load_deployment(config)
    except UserError as error:
        for line in str(error).splitlines():
            yield failed("config", line)
        return
    async for finding in _examine(deployment, prepare):
        yield finding.model_copy(update={"text": deployment.mask(finding.text)})


async def _examine(deployment: Deployment, prepare: bool) -> AsyncIterator[Finding]:
    path = deployment.config_path
    yield ok("config", f"{path} is valid." if path else "There is none, so the defaults apply.")
    try:
        traces, metrics = endpoint("TRACES"), endpoint("METRICS") and metric_interval()
        if traces or metrics:
            yield ok("telemetry", "The OTEL_* variables are valid, and ask for export.")
    except UserError as error:
        yield failed("telemetry", str(error))
    disks = own_disks(deployment)
    for disk in disks:
        yield disk_finding(disk)
    after_disk = "Free the disk first, which may be the cause. " * any(disk.room == "full" for disk in disks)
    async for finding in _examine_parts(deployment, prepare):
        yield finding.model_copy(update={"text": after_disk * (finding.status == "failed") + finding.text})


async def _examine_parts(deployment: Deployment, prepare: bool) -> AsyncIterator[Finding]:
    async for finding in services.temporal_findings(deployment):
        yield finding
    try:
        store = await asyncio.to_thread(open_store, deployment, services.refuse_newer)
    except UserError as error:
        yield failed("store", f"{error} Until then the Sources and repositories are not checked.")
    else:
        with closing(store):
            finding, has_tables = await services.store_finding(store)
            yield finding
            for finding in await services.chore_findings(store) if has_tables else ():
                yield finding
            others = await other_disks(deployment, store, services.CHECK_SECONDS) if has_tables else {}
            for host, disk in others.items():
                yield disk_finding(disk, host)
            yield await services.gateway_finding(deployment)
            async for finding in sources.findings(deployment, store, has_tables):
                yield finding
            async for finding in repositories.findings(deployment, store, prepare):
                yield finding
    async for finding in agents.findings(deployment):
        yield finding
