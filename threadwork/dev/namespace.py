"""What the embedded Temporal server has no flag for."""

import asyncio
from datetime import timedelta

from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.service import RPCError

from schemas.settings.temporal import TemporalSettings
from threadwork import temporal
from threadwork.errors import UserError

RETRY_SECONDS = 0.05


async def prepare_namespace(settings: TemporalSettings, retention_days: int) -> None:
    """Returns once the server has answered."""
    config = NamespaceConfig()
    config.workflow_execution_retention_ttl.FromTimedelta(timedelta(days=retention_days))
    request = UpdateNamespaceRequest(namespace=settings.namespace, config=config)
    while True:
        try:
            client = await temporal.connect(settings)
            await client.workflow_service.update_namespace(request)
            return
        except (UserError, RPCError):
            await asyncio.sleep(RETRY_SECONDS)
