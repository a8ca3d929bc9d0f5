"""What people get from checkpoints, through the whole product, with real git."""

import shutil
import subprocess

import pytest

from store import checkpoints
from tests.core.test_hosts import worker_on
from tests.harness.processes import run_elsewhere
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.git import ENVIRONMENT, LoopbackGit

pytestmark = pytest.mark.full

SHELL = {"executor": "command", "command": ["sh", "-e"]}
SECRET = "sk-not-for-the-chat"
MINUS = "\N{MINUS SIGN}"


def git(folder, *arguments, stdin=None):
    command = ["git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments]
    return subprocess.check_output(command, input=stdin, env=ENVIRONMENT, text=True).strip()


async def test_a_person_sees_the_diff_takes_the_work_over_and_hands_it_back(stack, tmp_path):
    remote, laptop = LoopbackGit(tmp_path / "acme"), tmp_path / "laptop"
    git(tmp_path, "clone", "-q", "--depth=1", remote.path.as_uri(), laptop)
    remote.commit("main", "two")
    async with LoopbackDiscord() as discord:
        account = discord.config(allowFrom=[discord.alice.id], threadBindings={"spawnSubagentSessions": True})
        agents = {"main": SHELL | {"env": {"KEY": SECRET}}}
        s = await stack(
            {"agents": agents, "repos": {"web": str(remote.path)}, "channels": {"discord": account}}
        )
        await discord.connected()
        request = "echo three > file; git commit -qam Three; echo $KEY > notes; echo Changed."
        thread = await discord.thread_of(discord.mention(discord.alice, discord.general, request))
        first = await discord.wait_for_post(thread, f"2 files, +2 {MINUS}1")
        assert first.content.startswith("Changed.\n\nLeft out of the checkpoint, for a configured secret")
        [ticket] = s.tickets()

        async def answer(script, words):
            discord.post(discord.alice, thread, script)
            return await discord.wait_for_post(thread, words)

        async def cli(*arguments):
            token = s.http.headers["Authorization"].split()[1]
            return await run_elsewhere(
                laptop, *arguments, THREADWORK_URL=str(s.http.base_url), THREADWORK_TOKEN=token
            )

        assert (await answer("echo Looked.", "Looked.")).content == "Looked."
        await answer("echo more > notes", f"Done, with no output.\n\n1 file, +1 {MINUS}1")

        await discord.slash(discord.alice, thread, "diff")
        shown = await discord.wait_for_post(thread, f"threadwork checkout {ticket.id}")
        [patch] = (it.content.decode() for it in shown.attachments)
        assert f"2 files, +2 {MINUS}1" in shown.content and "notes +1" in shown.content
        assert "-two\n+three" in patch and "+more" in patch
        assert (await s.cli("diff", ticket.id[:6])).stdout == patch
        third = await cli("diff", ticket.id, "--turn", "3")
        assert third.stdout.endswith("-[secret]\n+more\n") and "changed files: 1, 3." in third.stderr

        taken = await cli("checkout", ticket.id)
        assert taken.returncode == 0, taken.stderr
        assert git(laptop, "log", "-2", "--format=%s") == "Work that was not yet committed\nThree"
        assert (laptop / "notes").read_text() == "more\n"
        (laptop / "notes").write_text("by Ada\n")
        git(laptop, "commit", "-qam", "Mine")
        assert "has commits of its own" in (await cli("checkout", ticket.id)).stderr
        git(laptop, "push", "-q")
        assert (await answer("cat notes; git status --short", "by Ada")).content == "by Ada"

        discord.post(discord.alice, thread, "echo half > unfinished; sleep 600")
        await eventually((s.ticket_dir(ticket.id) / "unfinished").exists)
        await answer("/stop", "Stopped")
        await eventually(lambda: "+half" in s.store.read_now(checkpoints.changes, ticket.id).patch)
        discord.post(discord.alice, thread, "/diff")
        await discord.wait_for_post(thread, "unfinished +1")

    assert (await s.http.get("/tickets/nothing/changes")).json()["detail"].startswith("No Ticket is called")


async def test_a_turn_that_times_out_or_loses_its_worker_is_saved_too(stack, tmp_path):
    remote = LoopbackGit(tmp_path / "acme")
    agents = {"main": SHELL, "hasty": SHELL | {"timeoutSeconds": 3}}
    s = await stack({"agents": agents, "repos": {"web": str(remote.path)}}, processes=True)

    def patch():
        return s.store.read_now(checkpoints.changes, ticket_id).patch

    ticket_id = (await s.ask("true", thread="t")).ticket_id
    asked = await s.post("echo before the crash > one; sleep 600", thread="t")
    await eventually((s.ticket_dir(ticket_id) / "one").exists)
    await s.worker.kill()
    await s.worker.start()
    assert "stopped or restarted" in (await s.reply(asked)).text
    await eventually(lambda: "+before the crash" in patch())

    await s.ask("/handoff hasty", thread="t")
    while not (s.ticket_dir(ticket_id) / "two").exists():  # on a busy machine the time may pass too soon
        late = await s.ask("echo before the end > two; sleep 600", thread="t")
    assert "timeoutSeconds" in late.text and late.text.endswith(f"1 file, +1 {MINUS}0")
    assert "+before the end" in patch()


async def test_a_lost_host_or_directory_loses_no_finished_turn(stack, tmp_path):
    remote = LoopbackGit(tmp_path / "acme")
    config = {"agents": {"main": SHELL}, "repos": {"web": str(remote.path)}}
    config |= {"temporal": {"hostPatienceSeconds": 0.5}, "store": {"url": f"sqlite:///{tmp_path}/store.db"}}
    s = await stack(config, start=("gateway",))

    async def work_on(host, line):
        async with worker_on(s, host):
            return await s.ask(f"echo {line} >> notes; git log -1 --format=%s; paste -s notes", thread="t")

    async with worker_on(s, "one"):
        ticket_id = (await s.ask("git commit -q --allow-empty -m Kept; echo a > notes", thread="t")).ticket_id
    tally = f"\n\n1 file, +1 {MINUS}0"
    assert (await work_on("two", "b")).text == f"Kept\na\tb{tally}"
    # The first host's old directory is not taken for the work.
    assert (await work_on("one", "c")).text == f"Kept\na\tb\tc{tally}"
    shutil.rmtree(s.directory / "one/tickets" / ticket_id / "work")
    assert (await work_on("one", "d")).text == f"Kept\na\tb\tc\td{tally}"
    said = [reply["text"] for reply in (await s.http.get(f"/tickets/{ticket_id}/replies")).json()]
    assert sum("rebuilt it from the last checkpoint" in text for text in said) == 3

    async with worker_on(s, "one"):
        assert "Left out of the checkpoint (1): inner/" in (await s.ask("git init -q inner", thread="t")).text
    assert "does not answer" in (await work_on("two", "e")).text
