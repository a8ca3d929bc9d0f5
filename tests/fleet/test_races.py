"""Writes that overlap, as they do on PostgreSQL, end as if one had come after the other."""

import asyncio
import threading
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from schemas.base import utcnow
from schemas.report import Report, Usage
from schemas.settings.root import Settings
from schemas.thread import Subscription, ThreadMemory
from schemas.write import Part, Write
from store import assignments, leases, ledger, policies, positions, threads, tickets, triggers, usage
from store.db import Store, hold
from store.migrate import _upgrade, current_revision, known_revisions, migrate
from tests.harness.waiting import PATIENCE_SECONDS, eventually
from tests.panel.seed import CONFIG, DISCORD, Seeder

pytestmark = pytest.mark.full


def someone_waits(session):
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    return session.connection().execute(text(query)).scalar()


async def overlap(store, first, second):
    """`second` starts once `first` has written, and gets as far as it can before `first` commits."""
    written, commit = threading.Event(), threading.Event()

    def held_open(session):
        result = first(session)
        session.flush()
        written.set()
        commit.wait(PATIENCE_SECONDS)
        return result

    one = asyncio.create_task(store.write(held_open))
    try:
        await eventually(lambda: written.is_set() or one.done())
        two = asyncio.create_task(store.write(second))
        await eventually(lambda: two.done() or store.read_now(someone_waits))
    finally:
        commit.set()
    return [await one, await two]


def step(query, *args, **kwargs):
    return lambda session: query(session, *args, **kwargs)


@pytest.fixture
def made(store):
    """Three stored Triggers of one sender in one place, and the Ticket of the first, which is at work."""

    def make(session):
        seeder = Seeder(session, Settings.model_validate(CONFIG))
        first = seeder.trigger("one", 1)
        more = [seeder.trigger(words, 1, actor=first.actor) for words in ("two", "three")]
        return SimpleNamespace(triggers=[first, *more], ticket=seeder.ticket(first, "working"))

    return store.write_now(make)


async def test_one_thread_claims_a_trigger_and_a_sender_gets_no_more_than_the_allowance(store, made):
    new, kept = (made.triggers[0].model_copy(update={"id": f"{DISCORD}:{name}"}) for name in ("new", "kept"))
    store.write_now(triggers.keep, kept)
    for trigger in new, kept:
        assert await overlap(store, *(step(triggers.claim, trigger, it) for it in "ab")) == [True, False]

    charges = [step(usage.charge, trigger, 1, timedelta(hours=1)) for trigger in made.triggers[1:]]
    assert await overlap(store, *charges) == [True, False]


async def test_one_gateway_gets_a_lease_and_a_position_only_advances(store, monkeypatch):
    def take(holder, seconds=600):
        return step(leases.take, DISCORD, holder, seconds, lambda _: False)

    assert await overlap(store, take("a"), take("b")) == [True, False]
    store.write_now(leases.release, DISCORD, "a")
    assert await overlap(store, take("b"), take("c")) == [True, False]
    store.write_now(leases.release, DISCORD, "b")
    late_renewal = step(leases.renew, DISCORD, "b", 600, up=True, detail="")
    assert await overlap(store, take("c"), late_renewal) == [True, False]

    tomorrow = utcnow() + timedelta(days=1)
    monkeypatch.setattr("schemas.base.datetime", SimpleNamespace(now=lambda _: tomorrow))
    assert not store.write_now(take("a gateway whose clock is a day ahead"))

    for newer in 20, 40:  # with no row yet, and with one
        await overlap(store, *(step(positions.advance, DISCORD, "s", it) for it in (newer, newer - 10)))
        assert store.read_now(positions.read_all, DISCORD) == {"s": newer}
        await overlap(store, *(step(positions.set_note, DISCORD, "k", it) for it in ("early", "late")))
        assert store.read_now(positions.note, DISCORD, "k") == "late"


async def test_tickets_get_numbers_of_their_own_and_no_late_snapshot_wins(store, made):
    def save(name, revision=1):
        return step(tickets.save, made.ticket.model_copy(update={"id": name, "revision": revision}), False)

    await overlap(store, save("ta"), save("tb"))
    cards = store.read_now(tickets.cards_in, made.ticket.request.place)
    assert {card.id: card.number for card in cards} == {made.ticket.id: 1, "ta": 2, "tb": 3}
    for newer in 3, 5:
        await overlap(store, save("tc", newer), save("tc", newer - 1))
        assert store.read_now(tickets.get, "tc").revision == newer

    thread, listening = f"{DISCORD}:t", [Subscription(ticket=made.ticket.card, kind="origin")]
    memory = ThreadMemory(revision=1, subscriptions=listening)
    await overlap(store, *[step(threads.save, thread, memory)] * 2)
    await overlap(
        store, step(threads.save, thread, ThreadMemory(revision=2)), step(threads.save, thread, memory)
    )
    assert not store.read_now(threads.subscribed, [thread])


async def test_a_write_that_a_stop_dropped_stays_dropped(store, made):
    address = made.ticket.requester

    def entered(name):
        write = Write(id=name, kind="reply", address=address)
        store.write_now(ledger.enter, write, address, "words", held=False, done=False)
        return name

    def begin(name):
        return step(ledger.begin_post, name, Part(key=name, index=0, address=address))

    _, row = await overlap(store, step(ledger.drop, [entered("a")]), step(ledger.finish, "a", "undelivered"))
    assert row.status == "dropped"
    assert await overlap(store, step(ledger.drop, [entered("b")]), begin("b")) == [None, None]

    assert [new for _, new in await overlap(store, begin(entered("c")), begin("c"))] == [True, False]
    assert await overlap(store, *[step(ledger.count_failure, "c", "502")] * 2) == [1, 2]
    store.write_now(ledger.finish, "c", "undelivered")
    assert [it is not None for it in await overlap(store, *[step(ledger.reopen, "c")] * 2)] == [True, False]


async def test_a_settled_assignment_takes_no_late_result(store, made):
    key = f"{made.ticket.id}/1"

    def finish(session):
        seen = assignments.get(session, key)
        usage.record(session, key, Usage(input_tokens=5))
        return seen and assignments.finish(session, key, Report(kind="ready", text="late"))

    results = await overlap(store, step(assignments.settle, made.ticket.id, 1), finish)
    assert [(it.ending, it.report) for it in results] == [("cut_off", None)] * 2


async def test_neither_of_two_policies_is_lost_and_one_config_counts_once(store):
    off, observe, auto = (
        Settings.model_validate(CONFIG | {"policy": {"acceptMode": mode}}).current_policy
        for mode in ("off", "observe", "auto")
    )
    assert await overlap(store, *[step(policies.apply, off, "config")] * 2) == [True, False]
    assert (
        await overlap(store, *(step(policies.apply, it, "command") for it in (observe, auto))) == [True] * 2
    )
    assert [row.version for row in store.read_now(policies.history, 9)] == [
        it.version for it in (auto, observe, off)
    ]


async def test_both_sides_of_a_deadlock_get_through(store):
    holding = {name: threading.Event() for name in "ab"}

    def take_both(session, mine, other):
        hold(session, mine)
        holding[mine].set()
        holding[other].wait(PATIENCE_SECONDS)
        hold(session, other)
        positions.advance(session, DISCORD, mine, 1)

    await asyncio.gather(store.write(take_both, "a", "b"), store.write(take_both, "b", "a"))
    assert store.read_now(positions.read_all, DISCORD) == {"a": 1, "b": 1}


async def test_a_cancelled_write_does_not_land_on_top_of_a_later_one(store):
    began, go, over = (threading.Event() for _ in range(3))

    def slow(session):
        began.set()
        go.wait(PATIENCE_SECONDS)
        positions.set_note(session, DISCORD, "k", "stale")
        over.set()

    first = asyncio.create_task(store.write(slow))
    await eventually(began.is_set)
    first.cancel()
    await asyncio.wait([first])
    second = asyncio.create_task(store.write(positions.set_note, DISCORD, "k", "fresh"))
    await asyncio.wait([second], timeout=0.3)  # its chance to overtake
    go.set()
    await second
    await eventually(over.is_set)
    store.write_now(hold, "note", DISCORD, "k")
    assert store.read_now(positions.note, DISCORD, "k") == "fresh"


def test_a_read_sees_one_moment(store):
    def twice(session):
        before = positions.read_all(session, DISCORD)
        store.write_now(positions.advance, DISCORD, "s", 1)
        return before, positions.read_all(session, DISCORD)

    assert store.read_now(twice) == ({}, {})


async def test_a_process_waits_for_another_that_is_migrating(url):
    with closing(Store(url)) as store:
        await overlap(store, _upgrade, lambda _: migrate(store))
        assert store.read_now(current_revision) == known_revisions()[-1]
