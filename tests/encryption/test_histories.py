"""What a real Temporal server is given, as a key is set, replaced and lost."""

import asyncio

import pytest

from gateway.http.connector import LedgerChannel
from schemas.ports import ChannelUnavailable
from tests.agents.scripted_acp import call
from tests.core.probes import AGENTS, events, histories, thread_workflow
from tests.harness.processes import clean_environment
from tests.harness.waiting import eventually
from threadwork import health
from threadwork.dev.temporal_cli import find_temporal_cli
from threadwork.upgrade_check import check_upgrade

pytestmark = [pytest.mark.full, pytest.mark.one_worker("it restarts roles with different keys")]

FIRST, SECOND = "a" * 64, "b" * 64


def use(s, key, *others):
    s.configure({"temporal": {"encryptionKey": key, "decryptionKeys": list(others)}})


async def restart(s, key, *others):
    await s.stop()
    use(s, key, *others)
    await s.start()


async def checked(s):
    return [it async for it in check_upgrade(s.config_path, lambda *_: None)]


async def shown(s, workflow_id, *options):
    """By Temporal's own command line."""
    temporal = s.deployment.settings.temporal
    where = ("--address", temporal.address, "--namespace", temporal.namespace, "--workflow-id", workflow_id)
    process = await asyncio.create_subprocess_exec(
        *(find_temporal_cli(), "workflow", "show", "--detailed", *where, *options),
        stdout=asyncio.subprocess.PIPE,
        env=clean_environment(s.directory),
    )
    return (await process.communicate())[0].decode()


async def test_no_words_reach_temporal_and_work_goes_on_from_before_the_key_and_through_a_rotation(
    stack, monkeypatch
):
    s = await stack({"agents": AGENTS})
    monkeypatch.setenv("THREADWORK_STATE_DIR", str(s.state_dir))
    before = await s.ask("say aardvark", thread="kept")

    await restart(s, FIRST)
    assert (await s.ask("say zebra", thread="kept")).ticket_id == before.ticket_id
    outage = iter([ChannelUnavailable("it would not take the zebra")])
    with monkeypatch.context() as patch:
        send = LedgerChannel.send

        async def send_or_fail(channel, part):
            if error := next(outage, None):
                raise error
            return await send(channel, part)

        patch.setattr(LedgerChannel, "send", send_or_fail)
        await s.ask(call("sessions_spawn", task="say zebra child", label="zebra label"), thread="other")
    assert "zebra" in (await s.ask("error zebra", thread="failing")).text
    assert "zebra" in (await s.ask(call("ask", question="Which zebra?", choices=["zebra"]))).text

    found = await histories(s)
    everything = b"".join(event.SerializeToString() for history in found for event in history.events)
    assert b"aardvark" in everything and b"zebra" not in everything
    starts = [it.activity_task_started_event_attributes for it in events(found, "ACTIVITY_TASK_STARTED")]
    assert "Encoded failure" in {it.last_failure.message for it in starts}

    thread, address = "thread/http:default:kept", (await s.cli("codec")).stdout.strip()
    by_token = (
        "--codec-endpoint",
        address.rpartition("/")[0],
        "--codec-auth",
        s.http.headers["Authorization"],
    )
    assert "say zebra" not in await shown(s, thread)
    assert "say zebra" in await shown(s, thread, *by_token)
    assert "say zebra" in await shown(s, thread, "--codec-endpoint", address)

    await restart(s, SECOND, FIRST)
    assert (await s.ask("turns", thread="kept")).text == "turn 3"
    assert {it.status for it in await checked(s)} == {"ok"}
    use(s, SECOND)
    failed = {it.subject: it.text for it in await checked(s) if it.status == "failed"}
    assert "temporal.decryptionKeys" in failed["encryption"] and "this process lacks" in failed[thread]


async def test_a_worker_without_the_key_loses_nothing(stack):
    s = await stack()
    await s.ask("true", thread="kept")
    use(s, FIRST)
    await s.gateway.restart()
    waiting = await s.post("echo waited", thread="kept")

    async def has_failed():
        return events([await thread_workflow(s, "http:default:kept").fetch_history()], "WORKFLOW_TASK_FAILED")

    [failure, *_] = await eventually(has_failed)
    assert "temporal.decryptionKeys" in failure.workflow_task_failed_event_attributes.failure.message
    await s.worker.restart()
    assert (await s.reply(waiting)).text == "waited"

    async def is_noticed():  # the first look only starts the probe
        return "another temporal.encryptionKey" in (await health.check_worker(s.client, temporal, 30)).text

    temporal = s.deployment.settings.temporal
    await eventually(is_noticed)


async def test_nothing_is_encrypted_while_a_worker_of_the_first_release_would_drop_it(
    stack, monkeypatch, caplog
):
    old = ["1@old"]
    monkeypatch.setattr("gateway.workers.WorkersInService.older_than", lambda *_: old)
    s = await stack({"temporal": {"encryptionKey": FIRST}}, start=("gateway",))
    refused = await s.http.post("/messages", json={"text": "echo held"})
    assert refused.status_code == 503 and "1@old" in refused.text
    caplog.clear()
    starting = asyncio.create_task(s.worker.start())
    await eventually(lambda: "upgraded or gone: 1@old" in caplog.text)
    assert not starting.done()
    old.clear()
    await starting
    assert (await s.ask("echo sent")).text == "sent"
