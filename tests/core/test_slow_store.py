"""A store that answers, but slowly, as a distant one does for a backlog."""

import threading

import pytest

from schemas.ids import thread_workflow_id
from store import triggers
from tests.harness.waiting import eventually

LONGER_THAN_A_LOOK_UP_SECONDS = 11


@pytest.mark.full
async def test_a_batch_that_takes_long_is_not_begun_again_and_again(stack, monkeypatch):
    s, claim, answered = await stack(), triggers.claim, threading.Event()

    def slow_claim(*args):
        answered.wait()
        return claim(*args)

    async def outlasted():
        description = await s.client.get_workflow_handle(thread_workflow_id("http:default:t")).describe()
        for pending in description.raw_description.pending_activities:
            assert pending.attempt == 1
            age = pending.last_heartbeat_time.seconds - pending.scheduled_time.seconds
            return age > LONGER_THAN_A_LOOK_UP_SECONDS
        return False

    await s.ask("true", thread="t")  # so that the Thread knows the stack's patient heartbeat
    monkeypatch.setattr(triggers, "claim", slow_claim)
    try:
        asked = await s.post("echo hello", thread="t")
        await eventually(outlasted)
    finally:
        answered.set()
    assert (await s.reply(asked)).text == "hello"
