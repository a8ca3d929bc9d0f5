"""`threadwork stop` on the worker's host, with nothing else up."""

import json

import psutil
import pytest

from executors.stops import KeptStops
from tests.core.probes import AGENTS, SECOND, count_lines, has_status, in_phase, ticket_workflow, tree_in
from tests.executors.rig import living
from tests.harness.waiting import eventually

pytestmark = [pytest.mark.full, pytest.mark.one_worker]


async def test_it_kills_the_agent_while_temporal_is_down_and_the_stop_holds(stack):
    s = await stack({"agents": AGENTS}, private_temporal=True)
    asked = await s.post("touch runs; spawn pids; wait never")
    [ticket] = await eventually(s.tickets)
    await eventually(s.ticket_dir(ticket.id).exists)
    runs, tree = s.ticket_dir(ticket.id) / "runs", await tree_in(s.ticket_dir(ticket.id) / "pids")
    s.temporal.kill()

    unknown = await s.cli("stop", "nothing")
    assert unknown.returncode == 1 and "Temporal does not answer" in unknown.stderr and living(tree)
    done = await s.cli("stop", ticket.label, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["ticketId"] == ticket.id and not living(tree)

    await s.worker.stop()  # so that only the disk remembers
    await s.temporal.start()
    await s.worker.start()
    await in_phase(s, ticket.id, "stopped")
    [reply, *_] = await eventually(lambda: s.replies(asked, wait=1))
    assert (reply.outcome, count_lines(runs)) == ("stopped", 1)
    await eventually(lambda: not KeptStops(s.worker.state_dir).all())


async def test_the_death_of_the_agent_is_not_reported_as_a_failure(stack, tmp_path):
    s, pid = await stack(), tmp_path / "pid"
    asked = await s.post(f"echo $$ > {pid}; sleep 600")
    agent = psutil.Process(int(await eventually(lambda: pid.exists() and pid.read_text())))
    [ticket] = await eventually(s.tickets)
    KeptStops(s.worker.state_dir).stop(ticket.id)
    assert not living([agent])
    await in_phase(s, ticket.id, "stopped")
    assert (await s.reply(asked)).outcome == "stopped"
    assert s.ticket(ticket.id).last_report is None


async def test_a_worker_that_starts_leaves_a_living_workers_turn_alone(stack, tmp_path):
    s, go = await stack(workers=2, apart=False, start=("gateway",)), tmp_path / "go"
    await s.workers[0].start()
    asked = await s.post(f"touch {go}-ready; until [ -e {go} ]; do sleep 0.05; done; echo whole")
    await eventually((tmp_path / "go-ready").exists)
    (s.state_dir / "running/half-made").touch()
    await s.workers[1].start()
    await eventually(lambda: len(list(s.state_dir.glob("running/*"))) == 1)
    go.touch()
    assert (await s.reply(asked)).text == "whole"
    await eventually(lambda: not list(s.state_dir.glob("running/*")))


async def test_it_holds_for_a_ticket_whose_workflow_has_closed(stack):
    s = await stack({"cleanup": {"afterHours": 0.2 * SECOND}})
    ticket_id = (await s.ask("echo hi")).ticket_id
    await has_status(s, ticket_workflow(s, ticket_id), "COMPLETED")
    KeptStops(s.worker.state_dir).stop(ticket_id)
    await in_phase(s, ticket_id, "stopped")
