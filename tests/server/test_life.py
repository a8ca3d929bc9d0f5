"""A server's whole life, from an empty folder to another machine."""

import asyncio
import json
import os
import shutil
import signal
import stat

import psutil
import pytest

from store import ledger, story, tickets
from tests.agents.scripted_acp import COMMAND
from tests.core.probes import answers, count_lines, said
from tests.executors.rig import living
from tests.harness.processes import run_elsewhere
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.git import LoopbackGit
from tests.server.machine import Machine

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


def in_work(machine, name):
    """A Ticket's directory is the one place that a confined agent shares with the test."""
    return next(machine.state_dir.glob(f"tickets/*/work/{name}"), None)


async def ask(discord, text):
    return await discord.thread_of(discord.mention(discord.alice, discord.general, text))


async def test_init_serve_crashes_backup_and_restore_elsewhere(tmp_path):
    backup, remote = tmp_path / "backup.tar.gz", LoopbackGit(tmp_path / "remote")
    async with LoopbackDiscord(acknowledge_seconds=60) as discord:
        with Machine(tmp_path / "old") as old, Machine(tmp_path / "new") as new:
            await set_up(old, discord, remote)
            first = await ask(discord, "write file kept; sh git commit -qam work; say committed")
            await discord.wait_for_post(first, "committed")
            await use_from_a_laptop(old, remote, tmp_path / "laptop")
            await survive_each_death(old, discord, first)

            running, posting = await back_up_in_the_midst_of_work(old, discord, backup)
            later = await ask(discord, "touch later; say after the backup")
            await discord.wait_for_post(later, "after the backup")
            discord.post(discord.alice, first, "touch later; say a follow-up after the backup")
            await discord.wait_for_post(first, "a follow-up after the backup")
            await drain(old, discord, first)
            shutil.rmtree(old.state_dir)
            missed = discord.mention(discord.alice, discord.general, "touch later; say nobody was there")
            before = {place: said(discord, place) for place in (first, running, posting, later)}
            discord.forget_nonces()

            for name in ("threadwork.yaml", ".env"):
                shutil.copy(old.folder / name, new.folder)
            new.configure({})
            assert "Restored the backup" in await new.run("restore", backup)
            await new.serve()
            await discord.wait_for_post(discord.general, "restored from a backup")
            discord.post(discord.alice, first, "read file; sh git log --oneline -2 > log; read log")
            answer = await discord.wait_for_post(first, "kept")
            assert " work\n" in answer.content and answer.webhook_id

            def settled():
                found = new.read(tickets.latest, 9)
                writes = [write for it in found for write in new.read(ledger.of_ticket, it.id, 99)]
                return all(it.phase != "working" for it in found) and all(
                    it.status != "pending" for it in writes
                )

            await eventually(settled)
            await eventually(lambda: new.read(story.explain, later.id))
            before[first].append(answer.content)
            assert {place: said(discord, place) for place in before} == before
            assert len(said(discord, discord.general)) == 1 and not missed.reactions
            assert (count_lines(in_work(new, "runs")), in_work(new, "later")) == (1, None)
            assert "already been answered" in await new.run("why", later.id)


async def set_up(machine, discord, remote):
    assert "threadwork init" in await machine.run("serve", status=1)
    urls = discord.config()
    flags = ("--discord-api-url", urls["apiBaseUrl"], "--discord-gateway-url", urls["gatewayUrl"])
    await machine.run("init", "--agent", "sh", *flags, DISCORD_TOKEN=discord.bot.token)
    agent = {"executor": "acp", "command": COMMAND, "label": "Coder", "repo": str(remote.path)}
    patient = {"session": {"statusAfterSeconds": 3600}, "temporal": {"drainSeconds": 120}}
    machine.configure({"agents": {"main": agent}, **patient})
    await machine.serve()
    await discord.connected()
    listening = [
        socket.laddr.ip
        for process in machine.processes()
        for socket in process.net_connections()
        if socket.status == psutil.CONN_LISTEN
    ]
    assert listening and set(listening) == {"127.0.0.1"}
    assert "a `threadwork serve`; stop it" in await machine.run("serve", status=1)


async def use_from_a_laptop(machine, remote, laptop):
    server = {
        "THREADWORK_URL": machine.url,
        "THREADWORK_TOKEN": (machine.state_dir / "http.token").read_text(),
    }

    async def run(*arguments):
        done = await run_elsewhere(laptop, *arguments, **server)
        assert done.returncode == 0, done.stderr
        return done.stdout

    remote.git("clone", "-q", remote.path, laptop)
    reply = json.loads(await run("ask", "tool Looking; write file from afar; say written", "--json"))
    short = reply["ticketId"][:8]
    commands = [("tickets",), ("diff", short), ("checkout", short)]
    listed, patch, _ = await asyncio.gather(*(run(*it) for it in commands))
    assert short in listed and "+from afar" in patch
    assert (laptop / "file").read_text() == "from afar" and "Stopped" in await run("stop", short)


async def survive_each_death(machine, discord, thread):
    discord.post(discord.alice, thread, "touch began; wait go; say survived")
    began = await eventually(lambda: in_work(machine, "began"))

    machine.part("roles").kill()
    await eventually(lambda: count_lines(began) == 2 and machine.times_ready() == 2, "the turn to resume")
    logged = " ".join(line.get("message", "") for line in machine.log())
    assert (
        "was killed by signal 9" in logged and "assignment.orphaned" in logged
    )  # it waited for no heartbeat

    processes = machine.processes()
    machine.child.kill()
    await eventually(lambda: not living(processes), "nothing to outlive the supervisor")
    await machine.serve()
    await eventually(lambda: count_lines(began) == 3, "the turn to resume")

    machine.part("start-dev").kill()
    began.with_name("go").touch()
    await discord.wait_for_post(thread, "survived")
    assert sum("survived" in text for text in answers(discord, thread)) == 1 and count_lines(began) == 3


async def back_up_in_the_midst_of_work(machine, discord, backup):
    """The backup has one turn that is running, and one answer that is still to be posted."""
    running = await ask(discord, "touch runs; wait done; say ran once")
    runs = await eventually(lambda: in_work(machine, "runs"))
    posting = await ask(discord, "touch queued; wait post; say posted once")
    queued = await eventually(lambda: in_work(machine, "queued"))
    for thread in (running, posting):
        await discord.wait_for_post(thread, "is listening here")
    discord.fail("POST", "/webhooks/**", 503, times=None)
    queued.with_name("post").touch()
    ticket_id = queued.parents[1].name
    await eventually(lambda: any("posted" in it.text for it in machine.read(ledger.of_ticket, ticket_id, 9)))

    await machine.run("backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    discord.heal()
    runs.with_name("done").touch()
    await asyncio.gather(
        discord.wait_for_post(running, "ran once"), discord.wait_for_post(posting, "posted once")
    )
    return running, posting


async def drain(machine, discord, thread):
    discord.post(discord.alice, thread, "touch last; wait end; say drained")
    last, processes = await eventually(lambda: in_work(machine, "last")), machine.processes()
    os.kill(machine.child.pid, signal.SIGTERM)
    await eventually(lambda: "Draining 1 turns" in machine.child.output())
    last.with_name("end").touch()
    assert await machine.exit_status() == 0 and not living(processes)
    assert answers(discord, thread)[-1].startswith("drained")
