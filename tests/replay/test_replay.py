"""Workflows that are running at an upgrade go on. docs/how-to/upgrades.md says what to do when this fails."""

import json
import subprocess
import sys

import pytest
from temporalio.workflow import NondeterminismError

from schemas.runs import ThreadRun, TicketRun
from tests.replay.paths import EVERY_PATH, paths_in
from tests.replay.saved import FOLDER, every_history, load, replay


def handed_over(kind, model):
    """The states with which 0.1.0's saved runs began, where they continued another."""
    histories = map(load, FOLDER.glob(f"0.1.0/{kind}-*.json.gz"))
    starts = [history.events[0].workflow_execution_started_event_attributes for history in histories]
    return [
        model.model_validate_json(it.input.payloads[0].data) for it in starts if it.continued_execution_run_id
    ]


async def test_the_histories_of_every_release_replay_and_take_every_path():
    assert EVERY_PATH - await paths_in(every_history()) == set()


def test_some_begin_with_a_handover_of_bindings_children_and_queued_writes():
    threads, tickets = handed_over("thread", ThreadRun), handed_over("ticket", TicketRun)
    assert any(run.memory.binding and run.saved_outline for run in threads)
    assert any(run.ticket.binding for run in tickets) and any(run.ticket.children for run in tickets)
    assert any(run.outbox.busy("write:") for run in tickets)


@pytest.mark.full
def test_they_replay_when_every_model_has_more_fields():
    done = subprocess.run([sys.executable, "-m", "tests.replay.widened"], capture_output=True, text=True)
    assert done.returncode == 0 and "Replayed" in done.stdout, done.stderr[-4_000:]


async def test_a_change_to_the_rules_that_ignores_their_version_is_caught(monkeypatch):
    monkeypatch.setattr("workflows.rules.ticket.news.plan", lambda machine: None)
    with pytest.raises(NondeterminismError):
        await replay(map(load, sorted(FOLDER.glob("*/ticket-*.json.gz"))))


async def test_a_hash_that_changes_with_its_model_is_caught(monkeypatch):
    def with_one_more_field(model):
        return json.dumps(model.model_dump(mode="json") | {"added": None})

    monkeypatch.setattr("workflows.rules.thread.machine.stable_json", with_one_more_field)
    # The extra job may be given the result that the history has for the next, and fail on that.
    with pytest.raises((NondeterminismError, RuntimeError)):
        await replay(map(load, sorted(FOLDER.glob("0.1.0/thread-*-handover-*.json.gz"))))
