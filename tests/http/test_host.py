"""Leases and back-off, on a real store, with Sources that follow a script."""

import asyncio
import os
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import text

from gateway import backoff
from gateway.backoff import Backoff
from gateway.holder import holder_name, is_dead
from gateway.host import SourceHost, Timing
from schemas.base import utcnow
from schemas.masking import Masker
from schemas.ports import SourceFailure
from store import leases
from store.db import Store
from store.migrate import migrate
from tests.harness.waiting import eventually

ACCOUNT = "chat:default"
SECRET = "a-secret-token"
HOUR = 3600
# What is not quick here is so slow that a test which waited for it would fail.
QUICK = Timing(HOUR, 0.02, 0.02, first_pause_seconds=0.01, max_pause_seconds=HOUR, stable_seconds=HOUR)
LONG_PAUSES = replace(QUICK, first_pause_seconds=HOUR)


class Scripted:
    """Each run takes the next step: an error to raise, or "hang" before coming up. Then it stays up."""

    def __init__(self, *steps, up_first=False):
        self.steps, self.up_first = list(steps), up_first
        self.starts = []
        self.running = False

    async def run(self, inbox, health):
        self.starts.append(utcnow())
        step = self.steps.pop(0) if self.steps else None
        if step is None or self.up_first:
            health.up()
        if isinstance(step, Exception):
            raise step
        self.running = True
        try:
            await asyncio.Event().wait()
        finally:
            self.running = False


@pytest.fixture
def store(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/store.db")) as opened:
        migrate(opened)
        yield opened


@pytest.fixture
async def host(store):
    tasks = []

    def start(source, timing=QUICK, account=ACCOUNT):
        tasks.append(
            asyncio.create_task(SourceHost(account, source, None, store, Masker([SECRET]), timing).run())
        )
        return tasks[-1]

    yield start
    for task in tasks:
        await stop(task)


async def stop(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


async def lease_saying(store, words, *, up=False, account=ACCOUNT):
    def saying():
        lease = store.read_now(leases.get, account)
        return lease if lease and lease.up == up and words in lease.detail else None

    return await eventually(saying)


def never_dead(_holder):
    return False


def test_a_lease_has_one_holder_until_it_expires_or_is_released(store):
    assert store.write_now(leases.take, ACCOUNT, "a", HOUR, never_dead)
    assert not store.write_now(leases.take, ACCOUNT, "b", HOUR, never_dead)
    store.write_now(leases.release, ACCOUNT, "b")
    assert not store.write_now(leases.take, ACCOUNT, "b", HOUR, never_dead)
    store.write_now(leases.release, ACCOUNT, "a")
    assert store.write_now(leases.take, ACCOUNT, "b", 0, never_dead)
    assert store.write_now(leases.take, ACCOUNT, "c", HOUR, never_dead)
    assert not store.write_now(leases.renew, ACCOUNT, "b", HOUR, up=True, detail="")


async def test_a_second_gateway_stands_by_and_takes_over_without_a_pause(store, host, caplog):
    caplog.set_level("INFO")
    first, second = Scripted(), Scripted()
    holding = host(first, LONG_PAUSES)
    lease = await lease_saying(store, "", up=True)
    host(second, LONG_PAUSES)
    await eventually(lambda: "stands by" in caplog.text)
    await eventually(lambda: store.read_now(leases.get, ACCOUNT).expires_at > lease.expires_at)
    assert not second.starts
    await stop(holding)
    await eventually(lambda: second.running)
    assert not first.running


async def test_a_dead_holder_is_replaced_at_once_but_only_on_this_machine(store, host):
    process = await asyncio.create_subprocess_exec("cat", stdin=asyncio.subprocess.PIPE)
    holder = holder_name(process.pid)
    store.write_now(leases.take, ACCOUNT, holder, HOUR, never_dead)
    assert not is_dead(holder)
    process.kill()
    await process.wait()
    source = Scripted()
    host(source)
    await eventually(lambda: source.running)
    assert is_dead(holder)
    assert not is_dead(f"other-{holder}")


async def test_losing_the_lease_cancels_the_source_until_it_is_free_again(store, host):
    source, rival = Scripted(), holder_name(os.getpid())
    host(source, LONG_PAUSES)
    await lease_saying(store, "", up=True)
    await store.write(leases.take, ACCOUNT, rival, HOUR, lambda _holder: True)
    await eventually(lambda: not source.running)
    assert store.read_now(leases.get, ACCOUNT).holder == rival
    await store.write(leases.release, ACCOUNT, rival)
    await eventually(lambda: source.running)


async def test_a_source_reads_on_while_the_store_is_away_for_longer_than_its_lease(store, host):
    source = Scripted()
    host(source, replace(QUICK, lease_seconds=0.05))
    await eventually(lambda: source.running)
    with store.writing.begin() as lock:
        lock.execute(text("SELECT 1"))
        lapsed = store.read_now(leases.get, ACCOUNT).expires_at + timedelta(seconds=0.2)
        await eventually(lambda: utcnow() > lapsed)
        assert source.running
    await eventually(lambda: store.read_now(leases.get, ACCOUNT).expires_at > lapsed)
    assert source.running and len(source.starts) == 1


@pytest.mark.parametrize("up_first", [False, True])
async def test_pauses_double_even_if_each_run_comes_up_briefly(store, host, up_first):
    source = Scripted(*[OSError("reset")] * 4, up_first=up_first)
    host(source)
    await eventually(lambda: source.running)
    for count, (earlier, later) in enumerate(zip(source.starts, source.starts[1:], strict=False)):
        assert (later - earlier).total_seconds() >= 0.009 * 2**count
    await eventually(lambda: store.read_now(backoff.load, ACCOUNT) == Backoff(failures=4))


async def test_a_stable_run_forgets_earlier_failures(store, host):
    store.write_now(backoff.save, ACCOUNT, Backoff(failures=9))
    host(Scripted(), replace(QUICK, stable_seconds=0.01))
    await eventually(lambda: store.read_now(backoff.load, ACCOUNT) == Backoff())


@pytest.mark.parametrize("step", [OSError(f"no login for {SECRET}"), "hang"])
async def test_a_pause_survives_a_restart(store, host, caplog, step):
    before, after = Scripted(step), Scripted()
    running = host(before, LONG_PAUSES)
    await eventually(lambda: before.starts)
    assert store.read_now(backoff.load, ACCOUNT).failures == 1  # already, in case the process dies now
    await stop(running)
    host(after, LONG_PAUSES)
    await lease_saying(store, "Its last login failed. The next try is in")
    assert not after.starts
    assert SECRET not in caplog.text


def test_a_source_that_fails_all_day_logs_in_fewer_than_a_thousand_times():
    timing, state, seconds, logins = Timing(), Backoff(), 0, 0
    while seconds < 24 * HOUR:
        state = state.failed(timing.first_pause_seconds, timing.max_pause_seconds)
        seconds, logins = seconds + state.seconds_left(), logins + 1
    assert logins < 1000
    assert 24 * HOUR / timing.stable_seconds < 1000


async def test_a_source_failure_is_one_sentence_and_other_accounts_go_on(store, host, caplog):
    broken = Scripted(ExceptionGroup("its tasks", [SourceFailure("The token is wrong; set a new one.")]))
    other = Scripted(*[OSError("reset")] * 3)
    host(broken)
    await lease_saying(store, "The token is wrong; set a new one.")
    host(other, account="chat:other")
    await lease_saying(store, "", up=True, account="chat:other")
    assert len(broken.starts) == 1
    [record] = [record for record in caplog.records if record.levelname == "ERROR"]
    assert record.getMessage() == "chat:default is down: The token is wrong; set a new one."
    assert record.exc_info is None


async def test_a_source_whose_task_group_fails_runs_again(host):
    class Grouped(Scripted):
        async def run(self, inbox, health):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(super().run(inbox, health))

    source = Grouped(OSError("reset"))
    host(source)
    await eventually(lambda: source.running)


async def test_a_source_whose_clean_up_fails_still_stops(store, host):
    class Untidy(Scripted):
        async def run(self, inbox, health):
            try:
                await super().run(inbox, health)
            finally:
                raise OSError("already closed")

    source = Untidy()
    running = host(source)
    await eventually(lambda: source.running)
    await stop(running)
    assert len(source.starts) == 1
    await lease_saying(store, "The gateway has stopped.")
