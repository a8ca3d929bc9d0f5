"""A person's message is offered patiently: the Ticket says that it took it with the news of its turn's end."""

import pytest

from schemas import calls, signals
from schemas.outbox import SignalTicket
from schemas.versions import FIRST_RULES, NEWEST_RULES
from tests.rules.test_subscriptions import ended
from tests.rules.world import BINDING, World, key
from workflows.rules.ticket.news import MAX_UNTOLD


def kinds(world):
    sent, world.signals = world.signals, []
    return [effect.signal.type for effect in sent]


def in_hand(world):
    return [routing.item.trigger.text for routing in world.threads[key("t")].run.routing]


def following_up(config=None):
    world = ended(config)
    kinds(world)
    return world, world.say("more")


def test_a_follow_up_takes_one_signal_each_way_and_is_on_record_during_its_turn():
    world, more = following_up()
    assert (kinds(world), world.reasons(more)) == (["input"], ["fanned_out"])
    assert (
        world.snapshots[world.ticket().id].phase == world.memory().subscriptions[0].ticket.phase == "working"
    )
    world.finish()
    [news] = world.signals
    assert (news.signal.taken, news.signal.ticket.phase, news.early) == ((more.id,), "ended", True)
    assert (in_hand(world), world.memory().subscriptions[0].ticket.phase) == ([], "ended")


def test_a_message_that_starts_no_turn_is_answered_at_once():
    world = ended()
    thanks = world.say("thanks")
    assert (in_hand(world), world.reasons(thanks), len(world.turns)) == ([], ["fanned_out"], 1)
    assert world.memory().subscriptions[0].ticket.phase == "ended"


def test_a_message_for_others_hurries_the_answer_and_does_not_wait_for_the_turn():
    world, _ = following_up()
    world.say("agent:shell other work")
    assert "hurry" in kinds(world)
    assert (len(world.started), in_hand(world)) == (2, [])


def test_a_thread_keeps_only_so_many_for_a_ticket_that_works_on():
    world, _ = following_up()
    for number in range(3 * MAX_UNTOLD):
        world.say(f"more {number}")
        assert len(in_hand(world)) < MAX_UNTOLD


def test_the_news_of_the_turn_before_does_not_start_the_bindings_idle_time():
    world, _ = following_up(BINDING | {"session": {"threadBindings": {"idleHours": 1, "ttlHours": 0}}})
    assert world.memory().binding.idle_hours == 1
    world.finish(settle=False)
    world.submit(world.trigger("and more"))
    world.settle()  # the Thread's jobs go first, so the offer and the news cross
    world.wait(hours=2)
    assert world.memory().binding and world.running()


def test_a_cancelled_thread_does_not_wait_for_the_turn():
    world, _ = following_up()
    thread = world.threads[key("t")]
    world.step(thread, thread.cancel)
    world.settle()
    assert in_hand(world) == [] and world.running()


def test_a_stop_that_is_refused_does_not_claim_to_withdraw_what_a_ticket_has():
    world = ended()
    world.say("me too", by="guest")
    stop = world.say("/stop", by="guest")
    assert world.running() and world.reasons(stop) == ["command_not_listed"]


@pytest.mark.parametrize("learns_by", ["news", "a signal that fails"])
def test_a_message_that_a_terminated_ticket_ran_is_not_run_again(learns_by):
    world, more = following_up()
    ticket_id = world.ticket().id
    if learns_by == "news":
        world.terminate(ticket_id)
        world.settle()
    else:
        world.terminated.add(world.tickets.pop(ticket_id).run.id)
        world.say("aside", by="bot", addressed=False)
    assert (len(world.started), in_hand(world), world.reasons(more)) == (1, [], ["fanned_out"])


def test_a_message_that_a_terminated_ticket_never_read_starts_new_work():
    world = ended()
    stuck = world.tickets[world.ticket().id]
    stuck.receive = lambda signal: None
    more = world.say("more")
    world.terminate(stuck.run.id)
    world.settle()
    assert world.started[-1].request == more


def test_a_record_that_its_assignment_never_wrote_is_written_after_it():
    world = ended()
    world.submit(more := world.trigger("more"))
    while not isinstance((job := world.doable()[0])[2], SignalTicket):
        world.do(job)
    world.store_away = True
    world.do(job)
    world.store_away = False
    assert isinstance(world.running()[2].record, calls.RecordTicket) and not world.reasons(more)
    world.say("/stop")
    assert world.reasons(more) == ["fanned_out"]


def test_a_ticket_under_the_first_rules_answers_at_once_and_its_thread_keeps_the_record():
    world = World(rules=FIRST_RULES)
    world.say("work")
    world.finish()
    world.rules = NEWEST_RULES
    world.continue_as_new(world.threads[key("t")])
    more = world.say("more")
    assert isinstance(world.signals[-1].signal, signals.InputAnswer)
    assert (in_hand(world), world.reasons(more), world.running()[2].record) == ([], ["fanned_out"], None)
