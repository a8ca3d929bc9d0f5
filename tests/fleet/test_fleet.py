"""Two gateways and three workers as real processes, on PostgreSQL. Starting them is slow, so tests are long."""

import asyncio
import os
import signal

import pytest

from store import assignments, leases
from tests.agents.scripted_acp import call
from tests.core.probes import (
    answers,
    assert_sound,
    bound_thread,
    endings,
    events,
    said,
    ticket_workflow,
    tree_in,
)
from tests.executors.rig import living
from tests.harness.waiting import eventually
from tests.panel.rig import Operator
from threadwork.hosts import host_of

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

FLEET = {"processes": True, "postgres": True, "workers": 3, "gateways": 2}
PATIENT = {"heartbeatSeconds": 30}  # so that a busy machine causes no cut-off


def holder(s):
    """The gateway that reads Discord, once one does."""
    lease = s.store.read_now(leases.get, "discord:default")
    mine = (it for it in s.gateways if it.child and lease and lease.up and f"/{it.pid}/" in lease.holder)
    return next(mine, None)


def worker_over(s, tree):
    ancestors = {parent.pid for process in tree for parent in process.parents()}
    [found] = [it for it in s.workers if it.child and it.pid in ancestors]
    return found


async def settled_by(s, ticket_id):
    """The process ids of the workers that have run the activity which kills an agent."""
    history = [await ticket_workflow(s, ticket_id).fetch_history()]
    settling = {
        event.event_id
        for event in events(history, "ACTIVITY_TASK_SCHEDULED")
        if event.activity_task_scheduled_event_attributes.activity_type.name == "settle_assignment"
    }
    started = [it.activity_task_started_event_attributes for it in events(history, "ACTIVITY_TASK_STARTED")]
    return {int(it.identity.partition("@")[0]) for it in started if it.scheduled_event_id in settling}


async def turn(discord, thread, text, **options):
    before = len(answers(discord, thread))
    discord.post(discord.alice, thread, text, **options)
    return (await eventually(lambda: answers(discord, thread)[before:], f"the answer to {text}"))[0]


async def test_a_fleet_on_one_host(discord, deploy, tmp_path):
    s = await deploy({"temporal": PATIENT | {"drainSeconds": 600}}, bound=True, apart=False, **FLEET)

    # The main path, for several people's worth of requests at once.
    sessions = await asyncio.gather(*(bound_thread(discord, s, "session") for _ in range(4)))
    threads = [thread for thread, _ in sessions]
    ids = [(await discord.wait_for_post(thread, "session ")).content for thread in threads]
    assert len(set(ids)) == 4 and discord.bot.identifies == 1

    # One message, given to both gateways at once.
    urls = [s.http.base_url.copy_with(port=it.deployment.settings.http.port) for it in s.gateways]
    both = await asyncio.gather(
        *(s.http.post(f"{url}messages", json={"id": "m", "text": "turns"}) for url in urls)
    )
    assert [response.status_code for response in both] == [202, 202]
    assert (await s.reply("m")).text == "turn 1"

    # The holder dies among messages: some before, some as nobody reads, and some after.
    first, channel = await eventually(lambda: holder(s)), discord.dm_channel(discord.alice)
    for number in range(9):
        discord.dm(discord.alice, f"say {number}")
        if number == 2:
            await discord.wait_for_post(channel, "0")
        elif number == 3:
            await first.kill()
        elif number == 6:
            await eventually(lambda: holder(s), "the other gateway to take over")

    def numbers():
        return [line for text in said(discord, channel) for line in text.splitlines() if line.isdigit()]

    await eventually(lambda: "8" in numbers())
    assert numbers() == list("012345678") and discord.bot.identifies == 2

    # A draining worker takes no new activity, so another has to kill its agent.
    (stopped, binding), kept = sessions[0], sessions[1:]
    discord.post(discord.alice, stopped, f"spawn {tmp_path}/tree; wait {tmp_path}/never")
    tree = await tree_in(tmp_path / "tree")
    owner = worker_over(s, tree)
    os.kill(owner.pid, signal.SIGTERM)
    await eventually(lambda: "Draining" in owner.child.output())
    discord.post(discord.alice, stopped, "/stop")
    await discord.wait_for_post(stopped, "Stopped")
    killers = await settled_by(s, binding.ticket_id)
    assert not living(tree) and killers and owner.pid not in killers
    await eventually(lambda: owner.child.exit_code() == 0, "the drained worker to end")
    await owner.stop()

    # Follow-ups keep their agent session, whichever worker had the turn before.
    for number, leaving in enumerate([it for it in s.workers if it.child], 2):
        heard = await asyncio.gather(*(turn(discord, thread, "session; turns") for thread, _ in kept))
        assert heard == [f"{session}\nturn {number}" for session in ids[1:]]
        await eventually(lambda: all(it.state == "ended" for it in s.tickets()))
        assert await leaving.stop() == 0
    assert [endings(s, it.ticket_id) for _, it in kept] == [["finished"] * 3] * 3
    assert [len(answers(discord, thread)) for thread in threads] == [1, 3, 3, 3]
    assert len(s.tickets()) == 6
    await assert_sound(s)


async def test_a_fleet_that_shares_no_directory(discord, deploy, postgres_server, tmp_path):
    token = "one-token-for-every-gateway"
    config = {"temporal": PATIENT | {"hostPatienceSeconds": 8}, "http": {"token": token}}
    s = await deploy(config, bound=True, apart=True, **FLEET)
    by_host = {host_of(worker.state_dir): worker for worker in s.workers}
    assert len(by_host) == 3

    def hosts_of(binding):
        return [row.host for row in s.store.read_now(assignments.of_ticket, binding.ticket_id, 100)]

    # Each Ticket stays with its files.
    sessions = await asyncio.gather(
        *(bound_thread(discord, s, f"write note n{n}; say ready") for n in range(4))
    )
    await asyncio.gather(*(discord.wait_for_post(thread, "ready") for thread, _ in sessions))
    for number in 2, 3:
        heard = await asyncio.gather(*(turn(discord, thread, "read note; turns") for thread, _ in sessions))
        assert heard == [f"n{n}\nturn {number}" for n in range(4)]
    assert all(len(set(hosts_of(binding))) == 1 for _, binding in sessions)

    # Files come in and go out with no directory in common.
    thread, binding = sessions[0]
    copy = f"sh cp .attachments/*log.txt copy.txt; {call('send_file', path='copy.txt')}; say sent"
    discord.post(discord.alice, thread, copy, files={"log.txt": b"a line"})
    await discord.wait_for_post(thread, "sent")
    assert [file.content for post in discord.posts(thread) for file in post.attachments] == [b"a line"]

    # A sign-in at one gateway holds at the other.
    one, two = (f"http://127.0.0.1:{it.deployment.settings.http.port}" for it in s.gateways)
    async with Operator(one) as operator:
        await operator.sign_in(token)
        [session] = operator.cookies.values()  # whose name has the port, which differs only here
        operator.cookies.set(f"threadwork_session_{two.rpartition(':')[2]}", session)
        assert "write note n0" in (await operator.open(f"{two}/tickets/{binding.ticket_id}")).text

    # A stop from the command line finds the host.
    discord.post(discord.alice, thread, f"spawn {tmp_path}/tree; wait {tmp_path}/never")
    tree = await tree_in(tmp_path / "tree")
    assert (await s.cli("stop", binding.ticket_id)).returncode == 0
    await discord.wait_for_post(thread, "Stopped")
    assert not living(tree) and await settled_by(s, binding.ticket_id) == {by_host[hosts_of(binding)[0]].pid}

    # The store crashes, and a message comes while it is away.
    thread, _ = sessions[2]
    postgres_server.stop()
    try:
        discord.post(discord.alice, thread, "turns")
        await eventually(lambda: "The store is not available" in "".join(s.logs().values()))
    finally:
        await postgres_server.start()
    await discord.wait_for_post(thread, "turn 4")
    assert len(answers(discord, thread)) == 4

    # A host goes for good.
    thread, binding = sessions[1]
    gone = hosts_of(binding)[0]
    assert await by_host[gone].stop() == 0
    discord.post(discord.alice, thread, "say elsewhere")
    await discord.wait_for_post(thread, gone)
    discord.post(discord.alice, thread, "/retry")
    assert "[recap]" in (await discord.wait_for_post(thread, "elsewhere")).content
    assert hosts_of(binding)[-1] in by_host.keys() - {gone}
    await assert_sound(s)
