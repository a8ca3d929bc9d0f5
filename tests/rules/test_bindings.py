from datetime import timedelta

import pytest

from schemas import calls, signals
from tests.rules.test_subscriptions import ended, working
from tests.rules.world import BINDING, World, key


def bindings(**keys):
    return {"channels": {"discord": {"threadBindings": {"spawnSubagentSessions": True, **keys}}}}


def test_the_bind_is_confirmed_before_the_first_assignment():
    world = World(BINDING)
    world.submit(world.trigger("work"))
    while not world.turns:
        world.do(world.doable()[0])
    assert world.turns[0].binding == world.memory().binding is not None
    assert world.ticket().mode == "session"


def test_a_failed_bind_leaves_nothing_and_says_why():
    world = World(BINDING)
    world.spawning_error = "Give the bot Create Public Threads."
    world.say("work")
    assert (world.turns, world.tickets, world.memory().subscriptions) == ([], {}, [])
    assert world.writes[-1].phrase.params["error"] == world.spawning_error


def test_in_a_bound_thread_people_reach_the_target_alone():
    world = working(BINDING)
    world.say("/spawn more")
    world.say("just you", addressed=False)
    assert [len(world.ticket(index).inputs) for index in (0, 1)] == [1, 0]


@pytest.mark.parametrize(
    ("mode", "kind", "bound"),
    [
        ("run", "ready", False),
        ("run", "failed", False),
        ("session", "ready", True),
        ("session", "failed", True),
    ],
)
def test_only_a_run_unbinds_when_it_is_over(mode, kind, bound):
    world = World()
    world.say(f"/spawn work thread:true mode:{mode}")
    world.finish(kind)
    memory = world.memory(f"of-{world.ticket().id}")
    assert (memory.binding is not None, len(memory.subscriptions)) == (bound, 1)
    assert (world.said()[-1] == "farewell_completed") != bound


@pytest.mark.parametrize("cause", ["ttl", "archived"])
def test_a_lapsed_binding_leaves_a_subscription_for_those_who_address_the_agent(cause):
    world = ended(BINDING)
    if cause == "ttl":
        world.wait(hours=25)
    else:
        world.signal_thread(key("t"), signals.Unbind(binding_id=world.memory().binding.id, cause=cause))
    world.say("chatter", addressed=False)
    assert (len(world.turns), world.ticket().binding) == (1, None)
    assert ("farewell_ttl" in world.said()) == (cause == "ttl")
    world.say("one more thing")
    assert (len(world.started), len(world.turns)) == (1, 2)


@pytest.mark.parametrize("cause", ["unfocus", "deleted"])
def test_leaving_removes_the_subscription(cause):
    world = ended(BINDING)
    if cause == "unfocus":
        world.say("/unfocus")
    else:
        world.signal_thread(key("t"), signals.Unbind(cause=cause))
    world.settle()
    assert (world.memory().binding, world.memory().subscriptions, world.ticket().subscriptions) == (
        None,
        [],
        {},
    )


def test_a_message_written_before_the_expiry_arrives_even_if_it_is_read_after():
    world = ended(BINDING)
    late = world.trigger("just in time", addressed=False, at=world.now + timedelta(hours=23))
    world.wait(hours=25)
    world.submit(late)
    world.settle()
    assert (world.reasons(late), world.texts()) == (["fanned_out"], ["just in time"])


def test_activity_resets_the_idle_timer_and_work_suspends_it():
    world = working(bindings(idleHours=1, ttlHours=0))
    world.wait(hours=30)
    world.finish()
    world.wait(minutes=50)
    world.say("thanks", addressed=False)
    world.wait(minutes=50)
    assert world.memory().binding
    world.wait(minutes=11)
    assert (world.memory().binding, world.said()[-1]) == (None, "farewell_idle")


def test_session_ttl_shows_sets_and_clears():
    world = ended(BINDING)
    world.say("/session ttl 1h30m")
    assert world.memory().binding.expires_at == world.now + timedelta(minutes=90)
    world.say("/session ttl soon")
    world.say("/session ttl off")
    world.wait(days=60)
    world.say("/session ttl")
    assert world.said()[-4:] == ["ttl_is", "bad_duration", "ttl_off", "ttl_off"]


def test_a_late_unbind_cannot_remove_a_successor():
    world = ended(BINDING)
    first = world.memory().binding
    world.say("/unfocus")
    world.say("/focus 1")
    world.signal_thread(key("t"), signals.Unbind(binding_id=first.id, cause="archived"))
    assert world.memory().binding.id != first.id


def test_focus_moves_the_target_and_replaces_the_threads_old_one():
    world = ended(BINDING)
    world.say("other work", thread="u")
    world.say("/focus 1", thread="u")
    assert (world.memory("t").binding, world.memory("u").binding.ticket_id) == (None, world.started[0].id)
    assert world.ticket(1).binding is None
    [response] = [write for write in world.writes if write.phrase and write.phrase.key == "focused"]
    assert [line.key for line in response.lines] == ["focus_moved", "focus_replaced"]


@pytest.mark.parametrize("text", ["/focus 1", "/unfocus", "/session ttl", "/spawn work thread:true"])
def test_the_kill_switch_names_its_key(text):
    world = ended(bindings(enabled=False))
    world.say(text)
    assert world.said() == ["done", "bindings_disabled"]
    assert not any(isinstance(job[2], calls.CallSpawning) for job in world.jobs())


def test_a_closed_ticket_that_is_focused_stays_for_its_threads_answer():
    world = ended(BINDING)
    world.say("/unfocus")
    world.wait(days=8)
    assert not world.tickets
    world.submit(world.trigger("/focus 1"))
    while jobs := world.doable():
        world.do(jobs[-1])  # the Ticket's jobs before the Thread's
    assert world.ticket().binding == world.memory().binding is not None
    assert world.said()[-1] == "intro"
