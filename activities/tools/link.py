"""What the tools of one Assignment share."""

from dataclasses import dataclass
from typing import Any

from temporalio.client import Client, WorkflowHandle

from activities.texts import stow
from schemas import ids, signals
from schemas.calls import RunAssignment
from schemas.deployment import Deployment
from store.db import Store


@dataclass(frozen=True)
class TicketLink:
    request: RunAssignment
    deployment: Deployment
    store: Store
    client: Client

    @property
    def ticket(self) -> WorkflowHandle[Any, Any]:
        return self.client.get_workflow_handle(ids.ticket_workflow_id(self.request.ticket_id))

    async def signal(self, signal: signals.TicketSignal) -> None:
        await self.ticket.signal(signal.type, signal)

    async def post(self, post: signals.Post) -> None:
        stowed = await self.store.write(stow, post.text, self.deployment.mask, self.request.ticket_id)
        await self.signal(post.model_copy(update=stowed))
