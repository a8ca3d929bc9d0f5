"""Workers on several hosts, and a worker that is told to leave."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest
from temporalio import activity

import worker
from activities.assignment import AssignmentActivities
from schemas.ids import ticket_id_for
from schemas.report import AssignmentResult
from store import assignments
from tests.core.probes import assert_sound, endings, events, in_phase, ticket_workflow, tree_in
from tests.executors.rig import living
from tests.harness.waiting import eventually
from threadwork.hosts import host_of


@asynccontextmanager
async def worker_on(s, name):
    """One more worker, with a state directory of its own and the same store. It yields its SIGTERM."""
    deployment = replace(s.deployment, state_dir=s.directory / name)
    ready, terminated = asyncio.Event(), asyncio.Event()
    task = asyncio.create_task(worker.run_worker(deployment, ready.set, terminated))
    try:
        await eventually(lambda: ready.is_set() or task.done())
        yield terminated
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture
def hostless(stack, tmp_path):
    async def make(**temporal):
        config = {"temporal": temporal, "store": {"url": f"sqlite:///{tmp_path}/store.db"}}
        return await stack(config, start=("gateway",))

    return make


@pytest.mark.full
async def test_a_ticket_waits_for_the_host_that_has_its_directory(hostless):
    s = await hostless()
    async with worker_on(s, "one"):
        ticket_id = (await s.ask("echo kept > file", thread="t")).ticket_id

    async def queues():
        history = await ticket_workflow(s, ticket_id).fetch_history()
        scheduled = events([history], "ACTIVITY_TASK_SCHEDULED")
        return [event.activity_task_scheduled_event_attributes.task_queue.name for event in scheduled]

    async def sent_home():
        return f"threadwork@{host_of(s.directory / 'one')}" in await queues()

    async with worker_on(s, "two"):
        asked = await s.post("cat file", thread="t")
        await eventually(sent_home)
        async with worker_on(s, "one"):
            assert (await s.reply(asked)).text == "kept"
    assert not (s.directory / "two" / "tickets").exists()


@pytest.mark.full
async def test_a_ticket_says_that_its_host_is_gone_and_goes_on_elsewhere(hostless):
    s = await hostless(hostPatienceSeconds=0.5)
    async with worker_on(s, "one"):
        first = await s.ask("touch old", thread="t")
    async with worker_on(s, "two"):
        notice = await s.ask("touch new; ls", thread="t")
        assert notice.outcome == "failed"
        assert host_of(s.directory / "one") in notice.text

        assert (
            await s.ask("touch new; ls", thread="t")
        ).text == notice.text  # only /retry gives the files up

        moved = await s.ask("/retry", thread="t")
        assert (moved.text, moved.ticket_id) == ("new", first.ticket_id)
        assert (await s.ask("pwd", thread="t")).text.startswith(str(s.directory / "two"))
        await assert_sound(s)


@pytest.mark.full
async def test_a_stop_that_comes_with_the_name_of_the_host_sends_no_turn_there(
    hostless, monkeypatch, tmp_path
):
    s = await hostless(heartbeatSeconds=60)
    async with worker_on(s, "one"):
        ticket_id = (await s.ask("true", thread="t")).ticket_id
    tokens = []

    def answer_later(*_):
        tokens.append(activity.info().task_token)
        activity.raise_complete_async()

    with monkeypatch.context() as patch:
        patch.setattr(AssignmentActivities, "_other", answer_later)
        async with worker_on(s, "two"):
            await s.post(f"touch {tmp_path}/ran", thread="t")
            await eventually(lambda: tokens)

    # With no worker up, one workflow task gets both.
    elsewhere = AssignmentResult(ending="never_ran", elsewhere=host_of(s.directory / "one"))
    await s.client.get_async_activity_handle(task_token=tokens[0]).complete(elsewhere)
    await ticket_workflow(s, ticket_id).signal("stop")
    async with worker_on(s, "one"):
        await in_phase(s, ticket_id, "stopped")
    assert not (tmp_path / "ran").exists()


@pytest.mark.full
@pytest.mark.one_worker(reason="Another would start what the draining one leaves.")
async def test_on_sigterm_a_worker_finishes_its_turns_obeys_a_stop_and_starts_nothing(stack, tmp_path):
    s = await stack({"temporal": {"drainSeconds": 600}}, processes=True)
    go = tmp_path / "go"
    script = f"echo $$ > pid; mv pid {tmp_path}/{{}}; until [ -e {go} ]; do sleep 0.1; done; echo ok"
    kept = await s.post(script.format("kept"), thread="kept")
    await tree_in(tmp_path / "kept")
    await s.post(script.format("stopped"), thread="stopped")
    tree = await tree_in(tmp_path / "stopped")

    os.kill(s.worker.pid, signal.SIGTERM)
    await eventually(lambda: "Draining" in s.worker.child.output())
    late = await s.post(f"touch {tmp_path}/late; echo late")
    await s.post("/stop", thread="stopped")
    await eventually(lambda: not living(tree))
    go.touch()
    await eventually(lambda: s.worker.child.exit_code() is not None)
    assert await s.worker.stop() == 0
    assert not (tmp_path / "late").exists()

    await s.worker.start()
    assert [(await s.reply(it)).text for it in (kept, late)] == ["ok", "late"]
    assert endings(s, ticket_id_for(kept.trigger_id)) == ["finished"]


@pytest.mark.full
async def test_a_turn_that_waits_for_a_slot_is_left_to_the_next_worker(stack, tmp_path):
    config = {"temporal": {"drainSeconds": 600}, "limits": {"maxRunning": 1}}
    s = await stack(config | {"store": {"url": f"sqlite:///{tmp_path}/store.db"}}, start=("gateway",))
    async with worker_on(s, "one") as terminated:
        go = tmp_path / "go"
        kept = await s.post(f"echo $$ > pid; mv pid {tmp_path}/kept; until [ -e {go} ]; do sleep 0.1; done")
        await tree_in(tmp_path / "kept")
        queued = await s.post("pwd")
        await eventually(lambda: s.store.read_now(assignments.queued))
        terminated.set()
        await eventually(lambda: endings(s, ticket_id_for(queued.trigger_id)) == ["never_ran"])
        go.touch()
        await eventually(lambda: endings(s, ticket_id_for(kept.trigger_id)) == ["finished"])
        async with worker_on(s, "two"):
            assert (await s.reply(queued)).text.startswith(str(s.directory / "two"))


async def test_a_turn_that_outlasts_the_drain_is_cut_off(hostless, tmp_path):
    s = await hostless(drainSeconds=0.2)
    async with worker_on(s, "one") as terminated:
        asked = await s.post(f"echo $$ > pid; mv pid {tmp_path}/tree; sleep 600")
        tree = await tree_in(tmp_path / "tree")
        terminated.set()
        await eventually(lambda: not living(tree))
    async with worker_on(s, "one"):
        assert "did not run it again" in (await s.reply(asked)).text
