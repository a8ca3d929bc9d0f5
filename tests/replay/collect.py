"""A pytest plugin that keeps every history that the tests' stacks make, in the folder TEST_HISTORIES."""

import os
import re
import socket
from pathlib import Path

from google.protobuf.message import Message
from temporalio.service import RPCError

from tests.harness.stack import Stack
from tests.replay.saved import save

_PATH = re.compile(r"/(?:tmp|work|root|home|var|usr|opt|private|Users)/[\w./-]+", re.ASCII)
_HOST = re.compile(rf"\b{re.escape(socket.gethostname())}\b")


def _anonymous(text):
    return _HOST.sub("host", _PATH.sub("/path", text))


def scrub(message):
    """Takes out this machine's name and paths. No command that a workflow issues depends on them."""
    for field, value in message.ListFields():
        if field.name == "stack_trace":
            message.ClearField(field.name)
        elif isinstance(value, str):
            setattr(message, field.name, _anonymous(value))
        elif field.name == "data" and isinstance(value, bytes):
            message.data = _anonymous(value.decode("latin-1")).encode("latin-1")
        elif isinstance(value, Message):
            scrub(value)
        elif field.message_type:
            for item in value.values() if hasattr(value, "values") else value:
                if isinstance(item, Message):
                    scrub(item)


async def _keep(stack):
    async for run in stack.client.list_workflows():
        history = await stack.client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()
        if any(event.HasField("workflow_task_completed_event_attributes") for event in history.events):
            for event in history.events:
                scrub(event)
            save(history, Path(os.environ["TEST_HISTORIES"], f"{run.workflow_type}-{run.run_id}.json.gz"))


def pytest_configure():
    close = Stack.close

    async def keep_and_close(stack):
        try:
            if hasattr(stack, "client"):
                await _keep(stack)
        except (RPCError, RuntimeError):
            pass  # a test that takes Temporal away
        finally:
            await close(stack)

    Stack.close = keep_and_close
