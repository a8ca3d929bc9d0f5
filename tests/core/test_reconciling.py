"""What a lost Temporal, or a host that was down, leaves behind."""

import os
import time

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest

from activities.records import status_of
from schemas.ids import ticket_workflow_id, wind_up_workflow_id
from store import ledger, listing
from tests.core.probes import POSTS, SECOND, binding_of, bound_thread, has_status, in_phase, ticket_workflow
from tests.harness.waiting import eventually
from threadwork.hosts import host_of
from threadwork.leftovers import Leftovers

pytestmark = pytest.mark.full

OFTEN = {"checkSeconds": 0.2}
GIT = "git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m work"


async def test_tickets_end_and_say_why_when_temporal_has_lost_its_state(discord, deploy):
    s = await deploy({"cleanup": OFTEN | {"afterHours": SECOND}}, bound=True)
    thread, binding = await bound_thread(discord, s, "wait never")
    await in_phase(s, binding.ticket_id, "working")
    await s.stop()
    s.configure({"temporal": {"namespace": await s.temporal.new_namespace()}})
    await s.start()

    await discord.wait_for_post(thread, "lost its state")
    await in_phase(s, binding.ticket_id, "stopped")
    assert not s.store.read_now(listing.tickets, 10, only_open=True)
    await eventually(lambda: not binding_of(s, thread) and not s.ticket_dir(binding.ticket_id).exists())
    await discord.connected()
    await bound_thread(discord, s)


async def test_only_a_forgotten_ticket_is_wound_up_and_its_answer_is_kept(discord, deploy):
    s = await deploy({"cleanup": OFTEN})
    living = (await s.ask("silent")).ticket_id
    discord.fail("POST", POSTS, 503, times=None)
    discord.mention(discord.alice, discord.general, "say precious")
    lost = await eventually(lambda: next((it.id for it in s.tickets() if it.id != living), None))
    await eventually(lambda: any(it.text == "precious" for it in s.store.read_now(ledger.of_ticket, lost, 9)))
    await s.worker.stop()
    execution = WorkflowExecution(workflow_id=ticket_workflow_id(lost))
    await s.client.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(namespace=s.client.namespace, workflow_execution=execution)
    )

    async def deleted():
        return await status_of(s.client, execution.workflow_id) is None

    await eventually(deleted, seconds=180)
    await s.worker.start()
    await in_phase(s, lost, "stopped")
    assert "precious" in [row.text for row in s.store.read_now(ledger.undelivered, 9)]
    assert s.ticket(living).phase == "blocked" and not await status_of(s.client, wind_up_workflow_id(living))


async def test_a_host_that_was_down_at_cleanup_removes_what_is_not_unsaved_work(stack, caplog):
    config = {"cleanup": OFTEN | {"afterHours": 8 * SECOND}, "temporal": {"hostPatienceSeconds": 1}}
    s = await stack(config, workers=2, apart=True, postgres=True, start=("gateway",))
    away, other = s.workers
    await away.start()
    plain, unsaved = [(await s.reply(it)).ticket_id for it in [await s.post("touch file"), await s.post(GIT)]]
    await away.stop()
    await other.start()
    for ticket_id in (plain, unsaved):
        await has_status(s, ticket_workflow(s, ticket_id), "COMPLETED")
    folder = away.state_dir / "tickets"
    assert {path.name for path in folder.iterdir()} == {plain, unsaved}

    await away.start()
    await eventually(lambda: {path.name for path in folder.iterdir()} == {unsaved})
    assert f"directory.kept ticket={unsaved}" in caplog.text and "unpushed commits" in caplog.text


@pytest.mark.one_worker
async def test_a_directory_stays_while_it_is_in_use_or_too_young_to_have_lost_its_record(stack):
    s = await stack()
    in_use = s.ticket_dir((await s.ask("echo hi")).ticket_id).parent
    young, old, foreign = (in_use.with_name(name) for name in ("t" + "a" * 12, "t" + "b" * 12, "notes"))
    long_ago = time.time() - 91 * 86_400
    for folder in (young, old, foreign):
        folder.mkdir()
    for folder in (in_use, old, foreign):
        os.utime(folder, (long_ago, long_ago))
    await Leftovers(s.worker.deployment, s.store, host_of(s.worker.state_dir)).sweep()
    assert set(in_use.parent.iterdir()) == {in_use, young, foreign}
