"""Puts the Thread's and the Ticket's ids on whatever an activity logs."""

from typing import Any

from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from schemas.calls import Deliver, RunAssignment
from threadwork.logs import logging_with


def ids_of(request: object) -> dict[str, str]:
    """The Thread and the Ticket that the running activity concerns."""
    kind, _, key = (activity.info().workflow_id or "").partition("/")
    ids = {kind: key} if kind in ("thread", "ticket") else {}
    match request:
        case RunAssignment():
            ids["thread"] = request.address.thread
        case Deliver():
            ids["thread"] = request.write.address.thread
            if request.write.ticket_id:
                ids["ticket"] = request.write.ticket_id
    return ids


class LogIds(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _WithLogIds(next)


class _WithLogIds(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        with logging_with(**ids_of(input.args[0])):
            return await self.next.execute_activity(input)
