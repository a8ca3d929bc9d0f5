"""A real Temporal dev server, with the flags of temporal-dev.yaml."""

from datetime import timedelta
from uuid import uuid4

from google.protobuf.duration_pb2 import Duration
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from tests.harness.ports import free_port
from tests.harness.processes import Child, clean_environment
from threadwork.dev.temporal_cli import find_temporal_cli
from threadwork.dev.temporal_server import server_command

HOST = "127.0.0.1"
# Tests make a namespace each, so one has to be cheap and usable at once.
MANY_NAMESPACES = {
    "worker.enableScheduler": "false",
    "worker.enableNamespaceBatcher": "false",
    "worker.perNamespaceWorkerCount": "0",
}


class TemporalServer:
    def __init__(self, directory, tuning=MANY_NAMESPACES):
        self._tuning = tuning
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.log = directory / "temporal.log"
        self._directory = directory
        self._child = None

    @property
    def pid(self):
        return self._child.pid

    async def start(self):
        """Start it unless it runs. After `kill` it comes back on the same port and database."""
        if self._child is None:
            command = server_command(
                find_temporal_cli(),
                host=HOST,
                port=self.port,
                db_file=self._directory / "temporal.db",
                ui_port=None,
                namespace="default",
            )
            tuning = [f"--dynamic-config-value={key}={value}" for key, value in self._tuning.items()]
            env = clean_environment(self._directory)
            self._child = Child([*command, *tuning], log=self.log, env=env, cwd=self._directory)
            await self._child.until(self._answers, "Temporal answers")

    def kill(self):
        if self._child:
            self._child.kill()
            self._child = None

    async def new_namespace(self):
        name, retention = f"test-{uuid4().hex[:12]}", Duration()
        retention.FromTimedelta(timedelta(days=1))
        request = RegisterNamespaceRequest(namespace=name, workflow_execution_retention_period=retention)
        await (await Client.connect(self.address)).workflow_service.register_namespace(request, retry=True)
        return name

    async def _answers(self):
        try:
            client = await Client.connect(self.address)
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace="default"))
        except (RuntimeError, RPCError):
            return False
        return True
