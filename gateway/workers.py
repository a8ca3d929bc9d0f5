"""The workers in service, by Temporal's list of who polls the task queue, and the rules versions that they have."""

import os
import re
import socket
import time
from datetime import datetime, timedelta
from importlib.metadata import version

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client

from schemas.versions import FIRST_RULES, NEWEST_RULES, SECOND_RULES

# Temporal lists a worker for five minutes after it has died. A live one polls again within about one.
GONE_AFTER = timedelta(seconds=90)
RECONNECT_SECONDS = 15  # a Temporal that has restarted lists nobody until they poll again
LIST_TIMEOUT = timedelta(seconds=5)

_RULES = re.compile(r" rules/(\d{1,9})$")


def worker_identity() -> str:
    return f"{os.getpid()}@{socket.gethostname()} threadwork/{version('threadwork')} rules/{NEWEST_RULES}"


def rules_of(identity: str) -> int:
    """A worker of 0.1.0 does not say."""
    return int(match[1]) if (match := _RULES.search(identity)) else FIRST_RULES


class WorkersInService:
    def __init__(self, client: Client, task_queue: str) -> None:
        self._client, self._task_queue = client, task_queue
        self._last_polls: dict[str, datetime] = {}
        self._unlisted_since: dict[str, float] = {}

    @property
    def identities(self) -> list[str]:
        return sorted(self._last_polls)

    def older_than(self, rules_version: int) -> list[str]:
        return [identity for identity in self.identities if rules_of(identity) < rules_version]

    def common_rules(self, if_none: int) -> int:
        """The newest rules version that all of them have."""
        return min(map(rules_of, self._last_polls), default=if_none)

    async def why_not_encrypt(self) -> str | None:
        """A worker of 0.1.0 would drop each encrypted signal. Raises RPCError."""
        await self.refresh()
        if older := self.older_than(SECOND_RULES):
            return f"With temporal.encryptionKey, work waits until these are upgraded or gone: {', '.join(older)}"
        return None

    async def refresh(self) -> None:
        """Raises RPCError."""
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._task_queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        listed = await self._client.workflow_service.describe_task_queue(request, timeout=LIST_TIMEOUT)
        polls = {it.identity: it.last_access_time.ToDatetime() for it in listed.pollers}
        now = time.monotonic()
        self._unlisted_since = {
            who: self._unlisted_since.get(who, now) for who in self._last_polls if who not in polls
        }
        for who, since in self._unlisted_since.items():
            if now - since < RECONNECT_SECONDS:
                polls[who] = self._last_polls[who]
        # By the latest poll and not by our clock, which may differ from Temporal's.
        self._last_polls = {who: at for who, at in polls.items() if max(polls.values()) - at < GONE_AFTER}
