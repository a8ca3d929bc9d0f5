"""Pruning the record: what goes, what stays, and what a duplicate or a late reply then does."""

from datetime import timedelta

import pytest
from sqlmodel import func, select, update

from activities.retention import prune
from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.base import utcnow
from schemas.checkpoint import Checkpoint, Diff, FileChange, Snapshot, Tally, Unsaved
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.root import Settings
from store import blobs, checkpoints, ledger, retention, story, tables, threads, tickets, triggers
from tests.harness.waiting import eventually
from tests.rules.world import BINDING, World
from threadwork.storage import open_store

RECORD = [
    tables.TriggerRow,
    tables.DispositionRow,
    tables.DecisionRow,
    tables.ThreadRow,
    tables.SubscriptionRow,
    tables.TicketRow,
    tables.AssignmentRow,
    tables.WriteRow,
    tables.PostRow,
    tables.AnswerRow,
    tables.BlobRow,
    tables.CheckpointRow,
]


def counts(store):
    def count(session):
        found = {it.__tablename__: session.exec(select(func.count()).select_from(it)).one() for it in RECORD}
        return {name: number for name, number in found.items() if number}

    return store.read_now(count)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    monkeypatch.setattr("activities.retention.PAUSE_SECONDS", 0)
    monkeypatch.setattr(retention, "REVIVAL_TAKES", timedelta(0))


@pytest.fixture
def store(tmp_path, store_url):
    store = open_store(Deployment(Settings(store={"url": store_url}), tmp_path, Masker(())))
    yield store
    store.close()


def save(session, world):
    """What the rules have recorded, into a real store."""
    for trigger in world.triggers.values():
        triggers.claim(session, trigger, "first")
    triggers.add_dispositions(session, world.dispositions.values())
    triggers.add_decisions(session, world.decisions.values())
    for key, memory in world.memories.items():
        threads.save(session, key, memory)
    for ticket in world.snapshots.values():
        tickets.save(session, ticket, ticket.id in world.closed)
        blobs.put(session, b"the same long answer", ticket.id)
        checkpoints.save(session, ticket.id, 1, snapshot("a"))
    for write in world.writes:
        ledger.enter(session, write, write.address, write.text, held=False, done=True)


def snapshot(path):
    diff = Diff(tally=Tally(files=1), files=[FileChange(path=path, status="added", patch=f"+{path}\0\n")])
    place = {
        "title": "acme/web",
        "url": "git@github.com:acme/web",
        "folder": ".",
        "branch": "b",
        "base": "main",
    }
    checkpoint = Checkpoint(repo="web", start="1", head="1", work=path, changed=diff.tally, **place)
    return Snapshot(checkpoint, path.encode(), diff, diff)


def test_only_the_latest_checkpoint_keeps_the_work_and_a_failure_replaces_none(store):
    world = World()
    world.say("work")
    ticket = world.ticket().snapshot()
    ticket.subscriptions["github:default:acme/web#7"] = "pinned"
    store.write_now(tickets.save, ticket, False)
    for turn, made in ((1, snapshot("a")), (2, snapshot("b")), (2, snapshot("c"))):
        store.write_now(checkpoints.save, ticket.id, turn, made)
    assert store.read_now(checkpoints.have_everything, ticket.id)
    store.write_now(checkpoints.save, ticket.id, 3, Unsaved(".", "acme/web", "It broke."))
    assert not store.read_now(checkpoints.have_everything, ticket.id)

    assert [store.read_now(checkpoints.bundle, ticket.id, ".", turn) for turn in (1, 2)] == [None, b"c"]
    assert store.read_now(checkpoints.changes, ticket.id, 1).patch == "+a\0\n"
    changes = store.read_now(checkpoints.changes, ticket.id)
    [checkout] = changes.checkouts
    assert (changes.patch, [*changes.turns], checkout.problem) == ("+c\0\n", [1, 2], "It broke.")
    assert checkout.pull_request == "https://github.com/acme/web/pull/7"


def ended(world, thread):
    request = world.say("work", thread=thread)
    ticket_id = world.started[-1].id
    world.finish(ticket_id=ticket_id)
    return request, ticket_id


async def prune_all(store, world):
    await prune(store, max(world.now, utcnow()) + timedelta(days=1))


async def test_all_of_closed_tickets_goes_and_numbers_are_not_reused(store):
    world = World()
    requests = [ended(world, f"t{number}")[0] for number in range(5)]
    world.wait(days=30)
    store.write_now(save, world)
    before = counts(store)
    await prune(store, utcnow() - timedelta(days=1))
    assert counts(store) == before

    await prune_all(store, world)
    assert counts(store) == {}
    assert not any(store.write_now(triggers.claim, request, "second") for request in requests)
    assert counts(store) == {}
    _, later = ended(world, "later")
    store.write_now(tickets.save, world.snapshots[later], False)
    assert store.read_now(tickets.cards_named, later)[0].number == 6


async def test_what_is_still_needed_stays(store):
    world = World()
    gone, owed = ended(world, "gone"), ended(world, "owed")
    world.wait(days=30)
    lingering = ended(world, "lingering")  # its workflow has not closed
    working = world.say("work", thread="working"), world.started[-1].id
    world.configure(BINDING | {"session": {"threadBindings": {"ttlHours": 0}}})
    unjudged = world.trigger("x" * 5_000, thread="unjudged")
    shelved = world.say("later", by="stranger", thread="shelved")
    world.memories[shelved.home] = world.threads[shelved.home].memory.model_copy(
        update={"shelved": [shelved]}
    )
    store.write_now(save, world)
    store.write_now(triggers.keep, unjudged)
    lost = update(tables.WriteRow).where(tables.WriteRow.ticket_id == owed[1]).values(status="undelivered")
    store.write_now(lambda session: session.exec(lost))

    await prune_all(store, world)
    assert {ticket.id for ticket in store.read_now(tickets.latest, 10)} == {owed[1], lingering[1], working[1]}
    for request in (owed[0], lingering[0], working[0], unjudged, shelved):
        assert store.read_now(triggers.get, request.id) == request
    assert store.read_now(triggers.get, gone[0].id) is None
    assert counts(store)["blobs"] == 3
    assert store.write_now(ledger.reopen, store.read_now(ledger.undelivered, 1)[0].id)
    assert store.read_now(ledger.answers_to, lingering[0].id)[-1].text == "done"


async def test_a_bound_ticket_stays_though_its_workflow_has_closed(store):
    world = World(BINDING | {"session": {"threadBindings": {"ttlHours": 0}}})
    request, ticket_id = ended(world, "t")
    world.wait(days=30)
    store.write_now(save, world)
    await prune_all(store, world)
    assert store.read_now(tickets.revivable, ticket_id)
    assert [binding.ticket_id for binding in store.read_now(threads.bindings)] == [ticket_id]
    assert store.read_now(story.explain, request.id).tickets


@pytest.mark.full
async def test_the_worker_prunes_and_then_a_duplicate_an_edit_and_a_late_reply(stack, monkeypatch):
    s = await stack({"cleanup": {"afterHours": 0, "idleThreadHours": 0.0001, "checkSeconds": 0.2}})
    text = f"echo ran >> {s.directory}/runs; echo once # {'x' * 2_000}"
    first = await s.ask(text, thread="t", id="old")
    await eventually(lambda: s.store.read_now(tickets.revivable, first.ticket_id))
    await s.client.get_workflow_handle("thread/http:default:t").result()

    await s.worker.stop()
    monkeypatch.setattr("activities.retention.utcnow", lambda: utcnow() + timedelta(days=91))
    await s.worker.start()
    await eventually(lambda: not counts(s.store), "an empty record")
    assert "cleanup.recordDays" in (await s.ask(text, thread="t", id="old")).text

    edit = trigger_for(Message(id="edit", text=text, thread="t"))
    await s.inbox.submit([edit.model_copy(update={"kind": "edit", "refers_to": "http:default:old"})])
    assert "Send a new message" in (await s.reply("edit")).text
    assert "cleanup.recordDays" in (await s.ask("/why http:default:old", thread="t")).text
    late = await s.ask("echo afresh", thread="t")
    assert late.text == "afresh"
    assert late.ticket_id != first.ticket_id
    assert (s.directory / "runs").read_text() == "ran\n"
