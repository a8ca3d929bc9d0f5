"""Holds a turn back while its host's disk is nearly full. What is left is for answers, stops and the store."""

import asyncio
import logging
import shutil
from contextlib import suppress

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError

from schemas.calls import RunAssignment
from schemas.deployment import Deployment
from schemas.ids import ticket_workflow_id
from schemas.settings.agent_limits import MB
from schemas.signals import WaitsForDisk
from store.disk import disk_of

log = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 1
KEPT_BYTES, KEPT_SHARE = 1024 * MB, 0.05  # by default, whichever is less


class DiskSpace:
    def __init__(self, deployment: Deployment, client: Client) -> None:
        self._folder, self._client = deployment.state_dir, client
        self._kept_mb = deployment.settings.limits.min_free_disk_mb

    def is_short(self) -> bool:
        total, _, free = shutil.disk_usage(self._folder)
        kept = min(KEPT_BYTES, KEPT_SHARE * total) if self._kept_mb is None else self._kept_mb * MB
        return kept > 0 and (free < kept or disk_of(self._folder).room == "full")  # it may be full of files

    async def wait(self, request: RunAssignment) -> None:
        """Until there is room, or the worker is leaving."""
        notice: WaitsForDisk | None = WaitsForDisk(assignment=request.number)
        while self.is_short() and not activity.is_worker_shutdown():
            if notice:
                log.warning("assignment.waits_for_disk ticket=%s folder=%s", request.ticket_id, self._folder)
                with suppress(RPCError):  # Temporal may be on that very disk
                    ticket = self._client.get_workflow_handle(ticket_workflow_id(request.ticket_id))
                    await ticket.signal(notice.type, notice)
                    notice = None
            await asyncio.sleep(LOOK_EVERY_SECONDS)
