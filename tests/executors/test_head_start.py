"""What of a turn's start goes on while git works. A held mirror pins that moment."""

import asyncio
import fcntl
import shlex
from contextlib import contextmanager

import psutil
import pytest

from schemas.context import Context
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Host, living, until


class Reading(Host):
    def __init__(self):
        super().__init__()
        self.read = []

    async def context(self, seen, room):
        self.read.append(seen)
        return Context()


@pytest.fixture
def agent(tmp_path, remote, make):
    """Makes one whose program notes its process id and the files that it finds, in its home."""

    async def agent(name="claude-agent-acp", maker=make, **settings):
        program = tmp_path / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f'#!/bin/sh\necho $$ $(ls) >> "$HOME/starts"\nexec {shlex.join(COMMAND)}\n')
        program.chmod(0o755)
        await make(repo=str(remote.path)).text("true", ticket_id="earlier")
        rig = maker(executor="acp", command=[str(program), *COMMAND], repo=str(remote.path), **settings)
        rig.host = Reading()
        return rig

    return agent


@contextmanager
def fetching_elsewhere(rig):
    [lock] = rig.root.parents[1].glob("mirrors/*.lock")
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def starts(rig):
    noted = rig.root / "home/starts"
    return [line.split() for line in noted.read_text().splitlines()] if noted.exists() else []


async def test_the_program_and_the_conversation_do_not_wait_for_the_checkout(agent, confined):
    rig = await agent(maker=confined)
    with fetching_elsewhere(rig):
        turn = asyncio.create_task(rig.text("sh git show HEAD:file > shown; read shown"))
        await until(lambda: starts(rig) and rig.host.read)
    assert await turn == "one"  # so its sandbox shows the objects that the checkout borrows
    await rig.text("say more")
    assert [files for _, *files in starts(rig)] == [[]]
    assert [seen is None for seen in rig.host.read] == [True, False]


async def test_a_session_that_cannot_be_continued_reads_the_conversation_afresh(agent):
    rig = await agent()
    await rig.text("say hi")
    await rig.executor.release("t1")
    for session in (rig.root / "home/sessions").iterdir():
        session.unlink()
    assert await rig.text("origin") == "[recap]\nnew"
    assert rig.host.read[-1] is None


@pytest.mark.parametrize("ending", ["a stop", "a failed checkout"])
async def test_a_program_whose_turn_never_comes_is_killed(agent, remote, ending):
    rig = await agent()
    with fetching_elsewhere(rig):
        turn = asyncio.create_task(rig.failure("say hi"))
        await until(lambda: starts(rig))
        process = psutil.Process(int(starts(rig)[0][0]))
        turn.cancel() if ending == "a stop" else remote.path.rename(remote.path.with_name("gone"))
    await asyncio.wait([turn])
    assert not living([process])
    assert turn.cancelled() if ending == "a stop" else "could not be checked out" in turn.result()


@pytest.mark.parametrize("settings", [{"name": "another"}, {"prepare": "true"}])
async def test_any_other_program_or_one_behind_prepare_finds_its_checkout(agent, settings):
    rig = await agent(**settings)
    with fetching_elsewhere(rig):
        turn = asyncio.create_task(rig.text("say hi"))
        await until(lambda: rig.host.read)
        assert not starts(rig)
    assert await turn == "hi"
    assert [files for _, *files in starts(rig)] == [["file"]]
