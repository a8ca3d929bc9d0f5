"""Floods that would take a run past Temporal's limits on a history. The thresholds here are lower."""

import psutil
import pytest

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.ports import InboxUnavailable
from store import triggers
from tests.agents.scripted_acp import COMMAND
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full


def message(number, text="noise", **fields):
    return trigger_for(Message(id=str(number), text=text, thread="t")).model_copy(update=fields)


async def test_a_source_waits_while_no_worker_reads_its_thread_and_a_stop_does_not(stack, monkeypatch):
    monkeypatch.setattr("gateway.inbox.MAX_HISTORY_EVENTS", 10)
    monkeypatch.setattr("gateway.inbox.CHECK_EVERY_TRIGGERS", 3)
    s = await stack({"temporal": {"historyEvents": 50}}, start=())
    sent = []
    with pytest.raises(InboxUnavailable, match="far behind"):
        for number in range(20):
            sent.append(message(number, addressed=False, held_until=None))
            await s.inbox.submit(sent[-1:])
    stop = message("stop", "/stop")
    await s.inbox.submit([stop])

    monkeypatch.setattr("gateway.inbox.MAX_HISTORY_EVENTS", 1_000)
    await s.start("worker")
    await s.inbox.submit(sent[-1:])
    ids = {trigger.id for trigger in (*sent, stop)}
    await eventually(
        lambda: {it.trigger_id for it in s.store.read_now(triggers.dispositions_of, [*ids])} == ids
    )


async def test_a_turn_that_is_flooded_is_cut_off_and_resumed_in_a_new_run(stack, monkeypatch):
    monkeypatch.setattr("workflows.runner.OVERDUE_EVENTS", 100)
    s = await stack({"agents": {"main": {"executor": "acp", "command": COMMAND}}})
    began, go = s.directory / "began", s.directory / "go"
    asked = await s.post(f"touch {began}; wait {go}; say finished", thread="t")
    await eventually(began.exists)
    ticket = s.client.get_workflow_handle(f"ticket/{(await eventually(s.tickets))[0].id}")
    first = (await ticket.describe()).run_id
    for number in range(100):
        await s.inbox.submit([noise := message(number, aimed_elsewhere=True)])
        await s.reply(noise.message_id)
        if (await ticket.describe()).run_id != first:
            break
    await eventually(lambda: len(began.read_text().split()) > 1, "a second Assignment")
    assert not psutil.pid_exists(int(began.read_text().split()[0]))
    go.touch()
    reply = await s.reply(asked)
    assert reply.text.startswith("[resumed]") and "finished" in reply.text
