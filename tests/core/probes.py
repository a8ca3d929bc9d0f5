"""Ways to look into a stack, and to pin a moment in it, with no hook in the product."""

import psutil
from temporalio.api.enums.v1 import EventType, WorkflowTaskFailedCause
from temporalio.worker import Replayer

import worker
from activities.records import status_of
from schemas.ids import thread_workflow_id, ticket_workflow_id
from schemas.runs import ThreadRun, TicketRun
from store import assignments, threads
from tests.agents.scripted_acp import COMMAND
from tests.harness.database import refusing as refusing
from tests.harness.database import write_locked as write_locked
from tests.harness.waiting import eventually
from threadwork.temporal import DATA_CONVERTER

AGENTS = {"main": {"executor": "acp", "command": COMMAND, "label": "Coder"}}
SECOND = 1 / 3600  # for settings in hours
POSTS = "/channels/*/messages"

_BUGS = (
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR,
)

# Discord.


def said(discord, place):
    return [post.content for post in discord.posts(place)]


def answers(discord, place):
    """What the agent has said under its persona."""
    return [post.content for post in discord.posts(place) if post.webhook_id]


async def bound_thread(discord, s, text="say ready"):
    """A new request's Discord thread, and its binding."""
    thread = await discord.thread_of(discord.mention(discord.alice, discord.general, text))
    await discord.wait_for_post(thread, "is listening here")
    return thread, await eventually(lambda: binding_of(s, thread))


# Processes.


async def tree_in(path):
    """The processes that the scripted agent's `spawn` step has listed."""
    await eventually(path.exists, f"the agent to write {path.name}")
    return [psutil.Process(int(pid)) for pid in path.read_text().split()]


def count_lines(path):
    return len(path.read_text().splitlines()) if path.exists() else 0


# The store.


def binding_of(s, thread):
    return next((it for it in s.store.read_now(threads.bindings) if it.thread_id == thread.id), None)


def endings(s, ticket_id):
    return [row.ending for row in s.store.read_now(assignments.of_ticket, ticket_id, 100)]


async def in_phase(s, ticket_id, phase):
    await eventually(
        lambda: (ticket := s.ticket(ticket_id)) and ticket.phase == phase, f"{ticket_id} to be {phase}"
    )


# Temporal.


def ticket_workflow(s, ticket_id):
    return s.client.get_workflow_handle(ticket_workflow_id(ticket_id))


def thread_workflow(s, key):
    return s.client.get_workflow_handle(thread_workflow_id(key))


async def ticket_state(s, ticket_id):
    return await ticket_workflow(s, ticket_id).query("state", result_type=TicketRun)


async def thread_state(s, key):
    return await thread_workflow(s, key).query("state", result_type=ThreadRun)


async def has_status(s, workflow, name):
    async def check():
        status = await status_of(s.client, workflow.id)
        return status and status.name == name

    await eventually(check, f"{workflow.id} to be {name}")


async def runs_of(s, workflow):
    """The histories of its latest run and of those that continued into it, oldest first."""
    runs = [await workflow.fetch_history()]
    while earlier := runs[0].events[0].workflow_execution_started_event_attributes.continued_execution_run_id:
        runs.insert(0, await s.client.get_workflow_handle(workflow.id, run_id=earlier).fetch_history())
    return runs


def events(histories, name):
    kind = EventType.Value(f"EVENT_TYPE_{name}")
    return [event for history in histories for event in history.events if event.event_type == kind]


async def signals_to(s, workflow, name):
    """Their payloads, as text."""
    if await status_of(s.client, workflow.id) is None:
        return []
    signals = events(await runs_of(s, workflow), "WORKFLOW_EXECUTION_SIGNALED")
    found = [event.workflow_execution_signaled_event_attributes for event in signals]
    return [signal.input.payloads[0].data.decode() for signal in found if signal.signal_name == name]


async def histories(s):
    """Of every run in the namespace."""

    async def listed():
        runs = [run async for run in s.client.list_workflows()]
        return {ticket_workflow_id(it.id) for it in s.tickets()} <= {run.id for run in runs} and runs

    runs = await eventually(listed, "Temporal to list every Ticket")
    return [await s.client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history() for run in runs]


async def assert_sound(s):
    """No workflow task has raised, and every history replays."""
    found = await histories(s)
    failures = [it.workflow_task_failed_event_attributes for it in events(found, "WORKFLOW_TASK_FAILED")]
    raised = [failure.failure.message for failure in failures if failure.cause in _BUGS]
    # A starved machine trips the SDK's deadlock detector, and the task is tried again.
    assert not [message for message in raised if "TMPRL1101" not in message], raised

    async def each():
        for history in found:
            if events([history], "WORKFLOW_TASK_COMPLETED"):
                yield history

    replayer = Replayer(
        workflows=worker.WORKFLOWS, workflow_runner=worker.SANDBOX, data_converter=DATA_CONVERTER
    )
    await replayer.replay_workflows(each())
