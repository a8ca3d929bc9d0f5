"""The disks that a deployment writes to, and the chore that warns before a worker's fills."""

import asyncio
import logging
from contextlib import suppress

from schemas.chore import Chore
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from store import hosts
from store.db import Store, StoreUnavailable, sqlite_file_of
from store.disk import Disk, Room, disk_of
from threadwork.hosts import known_host

log = logging.getLogger(__name__)

_FINDING = {"ok": ok, "low": warning, "full": failed}


def own_disks(deployment: Deployment) -> list[Disk]:
    database = sqlite_file_of(deployment)
    folders = dict.fromkeys([deployment.state_dir, *([database.parent] if database else [])])
    return [disk_of(folder) for folder in folders]


async def other_disks(deployment: Deployment, store: Store, seconds: float) -> dict[str, Disk]:
    """Those of other hosts that are short of room. A store that is away has its own check."""
    with suppress(StoreUnavailable, TimeoutError):
        short = await asyncio.wait_for(store.read(hosts.short_disks), seconds)
        return {host: disk for host, disk in short.items() if host != known_host(deployment.state_dir)}
    return {}


def disk_finding(disk: Disk, host: str | None = None) -> Finding:
    return _FINDING[disk.room]("disk", disk.describe(host))


def watching_disk(deployment: Deployment, store: Store, host: str) -> Chore:
    noted: Room | None = None
    logged: Room = "ok"

    async def look() -> None:
        nonlocal noted, logged
        disk = disk_of(deployment.state_dir)
        if disk.room != logged:
            logged = disk.room
            log.log(
                logging.INFO if logged == "ok" else logging.WARNING, "disk.%s %s", logged, disk.describe()
            )
        if disk.room != "ok" or noted != "ok":
            with suppress(StoreUnavailable):  # it may be on that very disk
                await store.write(hosts.note_disk, host, disk)
                noted = disk.room

    return Chore("Watching the disk", look, deployment.settings.cleanup.check_seconds, first_seconds=0)
