"""Temporal discards a workflow task that timed out, but not what its local activities wrote to the store."""

from contextlib import closing
from types import SimpleNamespace

from activities.admission import AdmissionActivities
from activities.records import RecordActivities
from schemas import calls
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.runs import ThreadRun
from schemas.signals import Arrivals
from store.db import StoreUnavailable
from store.policies import CurrentPolicy
from tests.rules.world import World, key
from threadwork.storage import open_store
from workflows.rules.thread.machine import ThreadMachine


async def first_task(world, store, signal, *, store_for_stops):
    """Does a new Thread's store calls, and returns the jobs that are left."""
    edges = SimpleNamespace(hooks=lambda _: (), plugin_hooks=tuple)
    usual, for_stops = (
        AdmissionActivities(world.settings, it, CurrentPolicy(world.policy), edges)
        for it in (store, store_for_stops)
    )
    records = RecordActivities(store, None, None)
    local = {
        calls.LoadThread: records.load_thread,
        calls.RecordThread: records.record_thread,
        calls.Admit: lambda request: (for_stops if request.urgent else usual).admit(request),
    }
    thread = ThreadMachine(ThreadRun(key=key("t")), world.now, "the run")
    thread.receive(signal)
    while True:
        thread.plan()
        heads = {lane: jobs[0].effect for lane, jobs in thread.outbox.lanes.items()}
        if not (lane := next((lane for lane, effect in heads.items() if type(effect) in local), None)):
            return list(heads.values())
        effect = heads[lane]
        thread.outbox.remove(lane, thread.outbox.head(lane))
        thread.done(effect, await local[type(effect)](effect))


async def unavailable(*_):
    raise StoreUnavailable


async def test_a_stop_that_did_not_wait_for_the_store_is_not_its_own_duplicate(tmp_path, monkeypatch):
    monkeypatch.setattr("activities.admission.STOP_WAITS_SECONDS", 60)
    world = World()
    world.now = utcnow()
    backlog = Arrivals(triggers=(world.trigger("deploy"), world.trigger("/stop")))
    with closing(open_store(Deployment(world.settings, tmp_path, Masker(())))) as store:
        for store_for_stops in SimpleNamespace(write=unavailable), store:
            left = await first_task(world, store, backlog, store_for_stops=store_for_stops)
            assert [(job.type, job.write.phrase.key) for job in left] == [("deliver", "stop_withdrew")]
