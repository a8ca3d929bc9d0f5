"""`/new`, which gives a Ticket a new agent session."""

from schemas import calls
from schemas.report import AssignmentResult
from tests.rules.test_subscriptions import SHELL, ended, working


def test_the_next_turn_has_a_new_session_and_the_one_after_keeps_it():
    world = ended()
    world.say("/new")
    assert (world.said(), world.running()) == (["done", "session_renewed"], None)
    world.say("go on", addressed=False)
    assert (world.finish().session_id, world.texts()) == (None, ["go on"])
    world.say("and on", addressed=False)
    assert world.turns[-1].session_id == "session"


def test_a_running_turn_starts_again_and_its_old_session_does_not_come_back():
    world = working()
    world.submit(world.trigger("/new"))
    while not isinstance((job := world.doable()[0])[2], calls.SettleAssignment):
        world.do(job)
    world.complete(*job[:2], AssignmentResult(ending="cut_off", session_id="old"))
    world.settle()
    assert (world.turns[-1].session_id, world.texts()) == (None, ["note_new_session", "work"])


def test_a_failed_turn_can_be_retried_in_the_new_session():
    world = working()
    world.finish("failed")
    world.say("/new")
    world.say("/retry")
    assert (world.turns[-1].session_id, world.texts()) == (None, ["note_retry", "work"])


def test_it_needs_a_listed_sender_and_an_agent_with_a_session():
    world = ended()
    world.say("/new", "guest")
    assert world.ticket().session_id == "session"
    world = working(SHELL)
    world.say("/new")
    assert (world.said(), len(world.turns)) == (["no_session"], 1)
