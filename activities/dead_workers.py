"""Lets a worker tell Temporal which turns died with the last one on its host, with no wait for a heartbeat.

Each running turn has a locked file. The kernel frees the lock when its process dies, and only then.
Other activities do wait: a post that was on its way needs that time to land before it is read back.
"""

import fcntl
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetStickyTaskQueueRequest
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from schemas.calls import RunAssignment
from schemas.chore import Chore

log = logging.getLogger(__name__)

FOLDER = "running"


class RunningTurns(Interceptor):
    def __init__(self, state_dir: Path, client: Client) -> None:
        self._folder, self._client = state_dir / FOLDER, client
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Noted(next, self._folder)

    def chore(self) -> Chore:
        return Chore("Ending the turns of a dead worker", self._end_all, None, first_seconds=0)

    async def _end_all(self) -> None:
        for path in list(self._folder.glob("*")):
            with suppress(FileNotFoundError, BlockingIOError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                workflow_id, _, token = file.read().partition(b"\0")
                if token and path.exists():  # one that has just ended was removed before it was unlocked
                    await self._end(workflow_id.decode(), token)
                path.unlink()

    async def _end(self, workflow_id: str, token: bytes) -> None:
        # Or the workflow's next task would first wait for the dead worker, which has it in its cache.
        unstick = ResetStickyTaskQueueRequest(
            namespace=self._client.namespace, execution=WorkflowExecution(workflow_id=workflow_id)
        )
        try:
            await self._client.workflow_service.reset_sticky_task_queue(unstick)
            handle = self._client.get_async_activity_handle(task_token=token)
            await handle.fail(ApplicationError("Its worker died."))
            log.info("assignment.orphaned workflow=%s", workflow_id)
        except RPCError as error:  # it has timed out already, or is of another namespace
            if error.status not in (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT):
                raise


class _Noted(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, folder: Path) -> None:
        super().__init__(next)
        self._folder = folder

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        with ExitStack() as noted:
            if any(isinstance(it, RunAssignment) for it in input.args):
                with suppress(OSError):  # on a full disk its heartbeat has to do
                    content = f"{info.workflow_id}\0".encode() + info.task_token
                    noted.enter_context(_locked_file(self._folder / uuid.uuid4().hex, content))
            return await self.next.execute_activity(input)


@contextmanager
def _locked_file(path: Path, content: bytes) -> Iterator[None]:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.write(descriptor, content)
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)
