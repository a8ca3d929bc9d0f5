"""Saved histories, a folder for each release, in the JSON of `temporal workflow show`, compressed."""

import gzip
import json
from pathlib import Path

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from threadwork.temporal import DATA_CONVERTER
from workflows.catalogue import SANDBOX, WORKFLOWS

FOLDER = Path(__file__).with_name("histories")


def save(history, path):
    document = {"workflowId": history.workflow_id, **history.to_json_dict()}
    path.write_bytes(gzip.compress(json.dumps(document).encode(), mtime=0))


def load(path):
    document = json.loads(gzip.decompress(path.read_bytes()))
    return WorkflowHistory.from_json(document.pop("workflowId"), document)


async def replay(histories):
    """Raises for the first that today's workflows would not have produced."""

    async def each():
        for history in histories:
            yield history

    # Debug mode has no deadlock detector, which a busy machine would trip.
    options = {"workflow_runner": SANDBOX, "data_converter": DATA_CONVERTER, "debug_mode": True}
    await Replayer(workflows=WORKFLOWS, **options).replay_workflows(each())


def every_history():
    return [load(path) for path in sorted(FOLDER.glob("*/*.json.gz"))]
