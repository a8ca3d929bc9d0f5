import asyncio
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from executors import marks
from schemas.trigger import Attachment
from tests.executors.rig import Host, living, said, until
from tests.harness.waiting import eventually

NEW_SESSION = f"{sys.executable} -S -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
SLEEPER = "/bin/sh -c 'trap \"\" TERM HUP; echo $$ >> pids; exec sleep 600'"
# A child, a child in its own session with no environment, and an orphan in its own session.
FAMILY = f"{SLEEPER} &\n{NEW_SESSION} env -i {SLEEPER} &\n({NEW_SESSION} {SLEEPER} &)\n"
HANG = FAMILY + "echo $$ >> pids; wait"

WORKER = """
import asyncio, pathlib, sys
from tests.executors.rig import Rig
asyncio.run(Rig(pathlib.Path(sys.argv[1])).turn(sys.argv[2]))
"""


@pytest.fixture(
    params=[True, False] if marks.BY_LIMIT else [False], ids=lambda on: "limit" if on else "variable"
)
def either_mark(request, monkeypatch):
    monkeypatch.setattr(marks, "BY_LIMIT", request.param)


@pytest.fixture
async def worker(tmp_path):
    """Another process, in the middle of a turn."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", WORKER, tmp_path / "state", HANG),
        cwd=Path(__file__).parents[2],
        start_new_session=True,
    )
    yield process
    if process.returncode is None:
        process.kill()
    await process.wait()


async def janitor_of(pid):
    def find():
        everyone = psutil.process_iter(["ppid", "cmdline"])  # which passes over any that exit meanwhile
        return [
            p for p in everyone if p.info["ppid"] == pid and "executors.janitor" in (p.info["cmdline"] or ())
        ]

    [janitor] = await eventually(find, "the janitor")  # a process has no command line at first
    return janitor


async def test_cancel_returns_once_the_whole_tree_is_dead(make, either_mark):
    rig = make()
    turn = asyncio.create_task(rig.turn(HANG))
    tree = await rig.processes(4)
    while not turn.done():
        turn.cancel()  # again and again, as when a shutdown follows a stop
        await asyncio.sleep(0)
    assert turn.cancelled() and not living(tree)


async def test_release_kills_one_ticket_and_spares_the_next(make, either_mark):
    rig = make()
    other = asyncio.create_task(rig.text("until [ -e ../../t1/go ]; do sleep 0.02; done", ticket_id="t2"))
    turn = asyncio.create_task(rig.failure(HANG))
    tree = await rig.processes(4)
    await make().executor.release("t1")
    assert not living(tree)
    (rig.root / "go").touch()
    await asyncio.gather(turn, other)


@pytest.mark.skipif(not marks.BY_LIMIT, reason="only the limit survives all three")
async def test_an_orphan_in_its_own_session_with_no_environment_dies_too(make):
    rig = make()
    turn = asyncio.create_task(rig.turn(f"({NEW_SESSION} env -i {SLEEPER} &)\necho $$ >> pids; sleep 600"))
    tree = await rig.processes(2)
    await rig.executor.release("t1")
    assert not living(tree)
    await turn


async def test_children_that_hold_stdout_open_end_with_the_turn(make):
    rig = make()
    turn = asyncio.create_task(rig.text(FAMILY + "until [ -e go ]; do sleep 0.02; done; echo done"))
    tree = await rig.processes(3)
    (rig.work / "go").touch()
    assert await turn == "done"
    assert not living(tree)


async def test_a_release_stops_a_turn_that_has_started_no_process_yet(make):
    rig = make()

    class Releasing(Host):
        async def download(self, item_id, attachment, to):
            await make().executor.release("t1")
            to.touch()

    item = said("touch ran", attachments=[Attachment(name="a", ref={})])
    assert "stopped" in await rig.failure(item, host=Releasing())
    assert not (rig.work / "ran").exists()


async def test_the_tree_and_the_janitor_follow_a_worker_that_is_killed(make, worker):
    tree = await make().processes(4)
    janitor = await janitor_of(worker.pid)
    os.killpg(worker.pid, signal.SIGKILL)
    await until(lambda: not living([*tree, janitor]))


async def test_the_next_turn_kills_what_outlived_both_worker_and_janitor(make, worker):
    rig = make()
    tree = await rig.processes(4)
    (await janitor_of(worker.pid)).kill()
    worker.kill()
    await worker.wait()
    assert living(tree) == tree
    assert await rig.text("echo next") == "next"
    assert not living(tree)


async def test_a_late_janitor_spares_the_tree_of_the_next_worker(make, worker):
    rig = make()
    await rig.processes(4)
    janitor = await janitor_of(worker.pid)
    janitor.suspend()
    try:
        worker.kill()
        turn = asyncio.create_task(rig.text("touch began; until [ -e go ]; do sleep 0.02; done"))
        await until((rig.work / "began").exists)
    finally:
        janitor.resume()
    await until(lambda: not living([janitor]))
    (rig.work / "go").touch()
    await turn


async def test_a_janitor_that_died_is_replaced(make):
    rig = make()
    await rig.text("true")
    janitor = await janitor_of(os.getpid())
    janitor.kill()
    await until(lambda: not living([janitor]))
    await rig.text("true")
    assert await janitor_of(os.getpid()) != janitor
