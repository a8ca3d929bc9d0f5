"""Workflows that are running when Threadwork is upgraded go on. docs/upgrades.md says what to do when this fails."""

import pytest
from temporalio.workflow import NondeterminismError

from tests.replay.paths import EVERY_PATH, paths_in
from tests.replay.saved import FOLDER, load, replay
from workflows.rules.ticket.machine import TicketMachine


async def test_the_histories_of_every_release_replay_and_take_every_path():
    histories = [load(path) for path in sorted(FOLDER.glob("*/*.json.gz"))]
    assert EVERY_PATH - await paths_in(histories) == set()


async def test_a_change_to_the_rules_that_is_not_patched_is_caught(monkeypatch):
    monkeypatch.setattr(TicketMachine, "_tell_threads", lambda machine: None)
    with pytest.raises(NondeterminismError):
        await replay(map(load, sorted(FOLDER.glob("*/ticket-*.json.gz"))))
