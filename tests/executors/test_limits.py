"""An agent's `limits`, with small loads that end by themselves. Cgroups are made below this process's own."""

import asyncio
import os
import subprocess
import sys
from functools import partial

import pytest

from executors.limits import cgroups
from schemas.phrases.render import render
from schemas.settings.agent_limits import AgentLimits
from schemas.settings.root import Settings
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Host, living, until
from threadwork.doctor.limits import findings

HOLD = """{python} -c 'import time; held = b"x" * {mb} * 2**20; time.sleep({seconds})'"""
SLEEPERS = "for n in $(seq {count}); do (setsid sleep 60 & echo $! >> pids); done"


def hold(mb, seconds=60):
    return HOLD.format(python=sys.executable, mb=mb, seconds=seconds)


def write(mb, name="big"):
    return f"head -c {mb}M /dev/urandom > {name}"


def own_cgroups():
    parents = cgroups.find_parents()
    mine = f"threadwork-{os.getpid()}-*"
    return [it for parent in (parents.memory, parents.pids) for it in parent.glob(mine)] if parents else []


@pytest.fixture(params=["cgroups", "measuring"])
def way(request, monkeypatch):
    if request.param == "measuring":
        monkeypatch.setattr("executors.limits.guards.find_parents", lambda: None)
    elif not cgroups.find_parents():
        pytest.skip("this process may make no cgroups")
    return request.param


@pytest.mark.full
async def test_memory_is_summed_over_a_ticket_and_other_tickets_go_on(make, way):
    rig = make(limits={"memoryMb": 100})
    waiting = f"{hold(55, 0.6)} && until [ -e ../../t1/work/over ]; do sleep 0.1; done; echo within"
    other = asyncio.create_task(rig.text(waiting, ticket_id="t2", host=Host()))
    failure = await rig.failure(f"(setsid {hold(55)} & echo $! > pids); {hold(55)}; sleep 60")
    assert "100 MB of memory" in failure and "`agents.main.limits.memoryMb`" in failure
    assert (
        await rig.text("! grep -s 'State:.[RS]' /proc/$(cat pids)/status && touch over && echo gone")
        == "gone"
    )
    assert await other == "within"
    await until(lambda: not own_cgroups())


@pytest.mark.full
async def test_daemons_and_threads_count_as_processes(make, way):
    rig = make(limits={"processes": 20})
    assert await rig.text(f"{SLEEPERS.format(count=5)}; sleep 0.6; echo within") == "within"
    threads = "import threading, time; [threading.Timer(60, print).start() for _ in range(30)]"
    for load in (SLEEPERS.format(count=30), f"{sys.executable} -c '{threads}'"):
        failure = await rig.failure(f"{load}; sleep 60")
        assert "more than 20 processes" in failure and "`agents.main.limits.processes`" in failure


@pytest.mark.parametrize("way", ["cgroups"], indirect=True)
async def test_what_the_kernel_refuses_fails_the_turn_although_the_agent_goes_on(make, way):
    assert "limits.memoryMb" in await make(limits={"memoryMb": 30}).failure(f"{hold(60, 0)}; echo fine")


@pytest.mark.full
async def test_a_confined_agent_and_its_prepare_are_held_too(confined, way):
    load = f"{SLEEPERS.format(count=40)}; sleep 60"
    assert "limits.processes" in await confined(limits={"processes": 25}, prepare=load).failure("true")
    rig = confined(limits={"processes": 25})
    assert await rig.text("echo within") == "within"
    assert "limits.processes" in await rig.failure(load)


@pytest.mark.full
async def test_an_agent_that_waits_for_its_next_turn_is_held_and_then_starts_afresh(make, way):
    rig = make(executor="acp", command=COMMAND, limits={"processes": 20})
    first = await rig.text("pid")
    assert await rig.text("pid") == first
    (rig.work / "later").write_text(f"until [ -e go ]; do sleep 0.1; done; {SLEEPERS.format(count=30)}")
    await rig.turn(f"write pids {first}", "sh setsid sh later > /dev/null 2>&1 &")
    agent = await rig.processes(1)
    (rig.work / "go").touch()
    await until(lambda: not living(agent))
    assert await rig.text("origin") == "resumed"


@pytest.mark.full
async def test_a_stop_kills_a_limited_ticket_and_leaves_no_cgroup(make, way):
    rig = make(limits={"memoryMb": 200, "processes": 50, "diskMb": 10})
    turn = asyncio.create_task(rig.turn(f"{SLEEPERS.format(count=3)}; sleep 60"))
    processes = await rig.processes(3)
    assert bool(own_cgroups()) == (way == "cgroups")
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert not living(processes)
    await until(lambda: not own_cgroups())


async def test_a_directory_that_is_too_large_fails_each_turn_until_one_tidies_it(make):
    rig = make(limits={"diskMb": 4})
    failure = await rig.failure(f"{write(3)}; {write(3, '$HOME/more')}; sleep 60")
    assert "larger than 4 MB" in failure and "`agents.main.limits.diskMb`" in failure
    assert "diskMb" in await rig.failure("sleep 0.6; touch ran") and (rig.work / "ran").exists()
    assert "diskMb" in await rig.failure(f"{write(17, 'most')}; sleep 60")
    assert await rig.text("rm most $HOME/more; ln big same; ln -s /usr usr; echo tidy") == "tidy"
    rig.host.word = partial(render, language="zh")
    assert "目录超过了 4 MB" in await rig.failure(write(2, "quick"))


def test_what_a_killed_worker_left_is_removed():
    if not (parents := cgroups.find_parents()):
        pytest.skip("this process may make no cgroups")
    (gone := subprocess.Popen(["true"])).wait()
    (left := parents.pids / f"threadwork-{gone.pid}-left").mkdir()
    cgroups.find_parents()
    assert not left.exists()


@pytest.fixture
def version_two(tmp_path, monkeypatch):
    """Plain folders in place of a service's cgroup, for hosts that have only version 1."""
    service = tmp_path / "system.slice" / "threadwork.service"
    service.mkdir(parents=True)
    (service / "cgroup.procs").write_text("41\n")
    (tmp_path / "own").write_text("0::/system.slice/threadwork.service\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "own")
    return service


def test_version_two_is_used_only_where_systemd_has_delegated_it(version_two, monkeypatch):
    assert cgroups.find_parents() is None and os.listdir(version_two) == ["cgroup.procs"]
    monkeypatch.setattr(os, "getxattr", lambda path, name: b"1")
    parents = cgroups.find_parents()
    assert (version_two / "threadwork" / "cgroup.procs").read_text() == "41"
    assert (version_two / "cgroup.subtree_control").read_text() == "+memory +pids"
    cgroups.MEMBERSHIP.write_text("0::/system.slice/threadwork.service/threadwork\n")
    assert cgroups.find_parents() == parents

    cgroup = cgroups.Cgroup(parents, AgentLimits(memoryMb=16, processes=9))
    [folder] = version_two.glob("threadwork-*")
    assert [(folder / name).read_text() for name in ("memory.max", "pids.max")] == [str(2**24), "9"]
    (folder / "pids.events").write_text("max 0\n")
    (folder / "memory.events").write_text("low 0\nhigh 0\nmax 7\noom 0\noom_kill 1\n")
    assert cgroup.passed() is None  # it reclaimed its caches, and the host ran out
    (folder / "memory.events").write_text("max 9\noom 1\noom_kill 1\n")
    assert cgroup.passed() == "memoryMb"


def test_doctor_says_whether_limits_are_held_or_only_measured(monkeypatch):
    def found(**keys):
        agents = {"main": {"executor": "command", "command": ["sh"], "limits": keys}}
        return [it.status for it in findings(Settings.model_validate({"agents": agents}))]

    for parents, status in ((None, "warning"), (cgroups.Parents("a", "b"), "ok")):
        monkeypatch.setattr("threadwork.doctor.limits.find_parents", lambda parents=parents: parents)
        assert (found(memoryMb=100), found(diskMb=100)) == ([status], [])
