"""What a Source and the core promise together, with the real gateway, worker and Temporal."""

import pytest
from temporalio.client import WorkflowExecutionStatus

from schemas.ids import thread_workflow_id
from tests.contract.drivers import DRIVERS
from tests.core.probes import count_lines
from tests.harness.waiting import eventually
from tests.schedule.test_firings import fire, half_an_hour_ago, hourly, with_jobs

pytestmark = pytest.mark.full

SECRET = "a-configured-secret"
CONFIG = {
    "http": {"token": SECRET},
    "cleanup": {"idleThreadHours": 0.0001},
    "session": {"statusAfterSeconds": 3600},
}


@pytest.fixture
def temporal_server(scheduling_server):
    return scheduling_server


@pytest.fixture
def task(tmp_path):
    (tmp_path / "secret").write_text(SECRET)
    return f"echo run >> {tmp_path}/runs; echo answer $(cat {tmp_path}/secret)"


@pytest.fixture
async def deployed(kind, service, stack):
    s = await stack(CONFIG | {"channels": {kind: service.account()}})
    await service.connected()
    return s


async def has_one_effect(s, repeat, said, tmp_path, heading=""):
    """For a request that has just been made: it comes again at once, and again once its Thread has retired."""
    await repeat()
    await eventually(said, "the answer")
    [ticket] = s.tickets()
    thread = s.client.get_workflow_handle(thread_workflow_id(ticket.request.home))

    async def retired():
        return (await thread.describe()).status == WorkflowExecutionStatus.COMPLETED

    await eventually(retired)
    await s.gateway.restart()
    await repeat()
    await s.inbox.submit([ticket.request])  # as from a Source that has forgotten it
    await eventually(retired)
    [answer] = await eventually(said)
    assert answer.startswith(f"{heading}answer ") and SECRET not in answer
    assert (len(s.tickets()), count_lines(tmp_path / "runs")) == (1, 1)


async def test_a_message_received_again_has_one_effect(service, deployed, task, tmp_path):
    message = service.ask(task)

    async def repeat():
        await service.connected()
        service.repeat(message)

    def said():
        return [
            text for text in service.said() if text
        ]  # GitHub's `repeat` is a comment that is not the agent's

    await has_one_effect(deployed, repeat, said, tmp_path)


async def test_an_http_request_received_again_has_one_effect(stack, task, tmp_path):
    s = await stack(CONFIG)
    await s.post(task, id="once")

    async def said():
        return [reply.text for reply in await s.replies("once")]

    await has_one_effect(s, lambda: s.post(task, id="once"), said, tmp_path)


async def test_a_firing_received_again_has_one_effect(stack, task, tmp_path):
    due = half_an_hour_ago()
    async with DRIVERS["feishu"]() as feishu:
        config = with_jobs(job=hourly(due, task, answerOn={"source": "feishu", "channel": feishu.general.id}))
        config["channels"]["feishu"] = feishu.account()
        s = await stack(CONFIG | config)
        await fire(s, "job", due)
        await eventually(s.tickets)  # or the two would race to say what became of it
        heading = "Scheduled job: **job**\n"
        await has_one_effect(s, lambda: fire(s, "job", due), feishu.said, tmp_path, heading)


async def test_in_a_backlog_a_stop_overtakes_its_request_and_an_old_one_is_only_offered(
    service, deployed, task, tmp_path
):
    s = deployed
    await s.gateway.stop()
    service.ask(task)
    service.add("/stop")
    await s.gateway.start()
    await eventually(service.said)

    await s.stop()
    s.configure({"catchUp": {"maxAgeHours": 1e-9}})
    service.ask(task)
    service.add(task)
    await s.start()
    await eventually(lambda: len(service.said()) > 1)
    stopped, offer = service.said()
    assert "will not be started" in stopped and "(2 in all)" in offer and "/retry" in offer
    assert not s.tickets() and not (tmp_path / "runs").exists()


async def test_the_same_holds_of_http_requests_that_wait_for_a_worker(stack, task, tmp_path):
    s = await stack(CONFIG, start=("gateway",))
    await s.post(task, thread="backlog")
    stop = await s.post("/stop", thread="backlog")
    await s.worker.start()
    assert "will not be started" in (await s.reply(stop)).text

    s.configure({"catchUp": {"maxAgeHours": 1e-9}})
    await s.worker.restart()
    assert "/retry" in (await s.ask(task)).text
    assert not s.tickets() and not (tmp_path / "runs").exists()


async def test_an_old_firing_is_only_offered_and_a_person_can_take_that_up_and_stop_it(stack, tmp_path):
    due = half_an_hour_ago()
    async with DRIVERS["github"]() as github:
        answer_on = {"source": "github", "channel": github.place()}
        config = with_jobs(job=hourly(due, f"touch {tmp_path}/began; sleep 600", answerOn=answer_on))
        config["channels"]["github"] = github.account()
        s = await stack(config | {"catchUp": {"maxAgeHours": 0.25}})
        await github.connected()
        await fire(s, "job", due)
        await github.wait_for_post(containing="/retry")
        assert not s.tickets()

        github.answer("/retry")
        await eventually((tmp_path / "began").exists)
        github.answer("/stop")
        await github.wait_for_post(containing="Stopped")
