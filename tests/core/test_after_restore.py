"""What a restore holds back where the chat shows no answer. `tests/server/test_life.py` has the answered."""

import pytest

from schemas.base import utcnow
from store import restores
from tests.core.probes import bound_thread, count_lines, in_phase, said, signals_to, thread_workflow
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full


async def test_a_turn_waits_for_retry_and_a_stop_of_the_gap_holds(discord, deploy, tmp_path):
    s, runs, go = await deploy(bound=True), tmp_path / "runs", tmp_path / "go"
    thread, binding = await bound_thread(discord, s, f"touch {runs}; wait {go}; say finished")
    doomed, other = await bound_thread(discord, s, "wait never")
    await eventually(runs.exists)
    await in_phase(s, other.ticket_id, "working")
    await s.stop()
    backed_up_at = utcnow()
    discord.post(discord.alice, doomed, "/stop")
    s.store.write_now(restores.open_gap, backed_up_at)
    go.touch()
    await s.start()

    await discord.wait_for_post(thread, "restored from a backup")
    await in_phase(s, binding.ticket_id, "blocked")
    await in_phase(s, other.ticket_id, "stopped")
    assert count_lines(runs) == 1
    await discord.connected()
    discord.post(discord.alice, thread, "/retry")
    await discord.wait_for_post(thread, "finished")
    assert count_lines(runs) == 2 and sum("restored" in text for text in said(discord, thread)) == 1


async def test_a_new_message_does_not_bring_an_old_request_along(discord, deploy, tmp_path):
    s, runs = await deploy(bound=True), tmp_path / "runs"
    thread, binding = await bound_thread(discord, s)
    await discord.wait_for_post(thread, "ready")
    await s.worker.stop()
    old = discord.post(discord.alice, thread, f"touch {runs}")
    s.store.write_now(restores.open_gap, utcnow())
    new = discord.post(discord.alice, thread, "say only this")
    workflow = thread_workflow(s, binding.thread)

    async def both_wait():
        signals = "".join(await signals_to(s, workflow, "trigger"))
        return old.id in signals and new.id in signals

    await eventually(both_wait)
    await s.worker.start()
    await discord.wait_for_post(thread, "only this")
    assert not runs.exists()
