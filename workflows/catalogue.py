"""Every workflow, and the sandbox that a worker or a replay runs them in."""

from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from workflows.firing import FiringWorkflow
from workflows.probe import ProbeWorkflow
from workflows.resend import ResendWorkflow
from workflows.thread import ThreadWorkflow
from workflows.ticket import TicketWorkflow

WORKFLOWS = [ThreadWorkflow, TicketWorkflow, FiringWorkflow, ResendWorkflow, ProbeWorkflow]

# Our modules keep no state of their own, and importing them again for each workflow costs ten times the memory.
SANDBOX = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules("schemas", "workflows")
)
