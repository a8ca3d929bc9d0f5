"""A stop overtakes what was written before it, and nothing that it overtook starts afterwards."""

from datetime import timedelta

import pytest

from schemas import signals
from schemas.outbox import SignalTicket
from tests.rules.test_subscriptions import SHELL, ended, working
from tests.rules.test_tickets import spawn
from tests.rules.world import World, key


@pytest.mark.parametrize("last_report", ["ready", "blocked", "failed"])
@pytest.mark.parametrize("earlier", ["deploy", "/retry"])
@pytest.mark.parametrize("stop", ["/stop", "stop"])
def test_in_one_backlog(last_report, earlier, stop):
    world = working()
    world.finish(last_report)
    world.submit(world.trigger(earlier), world.trigger(stop))
    world.settle()
    assert (len(world.started), len(world.turns)) == (1, 1)
    assert world.said()[-1] == {"/stop": "stopped", "stop": "interrupted"}[stop]


def test_while_the_message_is_on_its_way_to_revive_an_older_ticket():
    world = ended()
    world.say("/spawn more")
    world.finish()
    world.submit(world.trigger("again", "bob", replies_to_ticket=world.started[0].id))
    while not any(isinstance(job[2], SignalTicket) for job in world.jobs()):
        world.do(world.doable()[0])
    world.submit(world.trigger("/stop"))
    world.do(next(job for job in world.doable() if job[1] == "stops"))
    world.settle()
    assert (world.running(), world.ticket(0).phase, world.ticket(1).phase) == (None, "stopped", "ended")


def test_a_request_that_is_read_only_after_the_stop():
    world = World()
    request = world.trigger("deploy")
    world.say("/stop")
    world.submit(request)
    world.settle()
    assert (world.started, world.reasons(request)) == ([], ["withdrawn"])


@pytest.mark.parametrize("stop", ["/stop", "stop"])
def test_a_reply_to_an_older_ticket_that_is_read_only_after_the_stop(stop):
    world = ended()
    world.say("/spawn more")
    world.finish()
    reply = world.trigger("again", replies_to_ticket=world.started[0].id)
    world.say(stop)
    world.submit(reply)
    world.settle()
    assert (world.running(), world.reasons(reply)) == (None, ["withdrawn"])


def test_a_message_that_its_agent_hands_back_at_the_last_moment():
    world = ended()
    trigger = world.say("also deploy")
    world.submit(world.trigger("/stop"))
    world.tool(signals.HandBackInput, trigger_id=trigger.id)
    world.settle()
    assert (len(world.started), world.running()) == (1, None)


def test_at_a_channels_top_level_a_stop_finds_the_request_that_is_being_assessed():
    world = World(model=True)
    request = world.say("deploy", thread="a", places=("general",))
    world.say("/stop", thread="b", places=("general",))
    assert (world.assessing(), world.reasons(request)) == (None, ["withdrawn"])
    assert [write.phrase.key for write in world.writes if write.phrase and write.public] == ["stop_withdrew"]


def test_a_stop_for_new_work_spares_the_ticket_that_has_ended():
    world = ended()
    world.submit(world.trigger("/spawn more"), world.trigger("/stop"))
    world.settle()
    assert [world.ticket(index).phase for index in range(len(world.started))] == ["ended"]


def test_a_mistyped_target_withdraws_nothing():
    world = World(model=True)
    world.say("deploy")
    world.say("/stop nosuch")
    assert world.assessing()
    assert world.said() == ["no_such_ticket"]


def test_an_old_stop_waits_for_the_store_to_say_whether_it_is_a_duplicate():
    world = working()
    old = world.trigger("/stop", at=world.now - timedelta(hours=1))
    world.claims[old.id] = "an earlier run"
    world.store_away = True
    world.submit(old)
    world.settle()
    world.store_away = False
    world.settle()
    assert world.ticket().phase == "working"


def test_a_parent_that_fails_stays_in_reach_of_a_stop_while_its_child_works():
    world = working()
    spawn(world)
    world.settle()
    world.finish("failed", ticket_id=world.started[0].id)
    world.say("/spawn other")
    world.say("/stop")
    assert world.running() is None


@pytest.mark.parametrize(("config", "texts"), [(None, ["from Bob", "carry on"]), (SHELL, ["carry on"])])
def test_what_an_interrupt_held_back_is_context_or_is_recorded_as_passed_over(config, texts):
    world = working(config)
    unread = world.say("from Bob", "bob")
    world.say("stop")
    world.say("carry on")
    assert world.texts() == texts
    assert [item.authority for item in world.turns[-1].inputs[:-1]] == [False] * (len(texts) - 1)
    assert ("passed_over" in world.reasons(unread)) == (config is SHELL)


def test_a_request_gets_its_eval_although_a_correlated_thread_was_terminated():
    world = working()
    world.tool(signals.Follow, thread=key("u"))
    world.settle()
    world.submit(world.trigger("new work", thread="v", also=["u"]))
    while not world.threads[key("u")].run.routing:
        world.do(world.doable()[0])
    del world.threads[key("u")]
    world.wait(minutes=6)
    assert len(world.started) == 2
