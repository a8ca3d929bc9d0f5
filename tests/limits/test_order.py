"""A sender's requests start in the order in which they were sent, however Temporal orders their workflows."""

import pytest

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from store import assignments, on_the_way
from tests.core.probes import count_lines
from tests.harness.waiting import eventually

pytestmark = [pytest.mark.full, pytest.mark.one_worker]

OPERATOR = "http:default:operator"


async def test_a_backlog_starts_in_order_and_holds_up_no_other_sender(stack, tmp_path):
    config = {"limits": {"maxRunning": 1}, "channels": {"http": {"allowFrom": ["operator", "other"]}}}
    s, started, go = await stack(config, start=("gateway",)), tmp_path / "started", tmp_path / "go"
    for number in range(20):
        await s.post(f"echo {number} >> {started}; until [ -e {go} ]; do sleep 0.05; done")
    late = trigger_for(Message(text=f"echo other >> {started}"))
    await s.inbox.submit([late.model_copy(update={"actor": late.actor.model_copy(update={"id": "other"})})])
    await s.start("worker")
    await eventually(lambda: len(s.store.read_now(assignments.queued)) + count_lines(started) == 21)
    go.touch()
    await eventually(lambda: count_lines(started) == 21)
    order = started.read_text().split()
    assert order.index("other") <= 2
    assert [it for it in order if it != "other"] == [str(number) for number in range(20)]
    assert not s.store.read_now(on_the_way.of_sender, OPERATOR)


async def test_a_request_that_never_arrives_is_not_waited_for_long(stack, monkeypatch):
    monkeypatch.setattr("activities.order.PATIENCE_SECONDS", 0.2)
    s = await stack({"limits": {"maxRunning": 1}})
    s.store.write_now(on_the_way.note, [trigger_for(Message(text="echo lost"))])
    assert (await s.ask("echo next")).text == "next"
    assert not s.store.read_now(on_the_way.of_sender, OPERATOR)


async def test_a_request_that_makes_no_turn_is_not_waited_for(stack):
    s = await stack()
    assert (await s.ask("/spawn work agent:nobody")).outcome == "refused"
    await eventually(lambda: not s.store.read_now(on_the_way.of_sender, OPERATOR))
