"""Messages that come during a turn, `/now` and `/log`."""

from schemas import signals
from schemas.report import AssignmentResult, Report
from schemas.versions import FIRST_RULES
from tests.rules.test_subscriptions import SHELL, ended, working
from tests.rules.world import World
from workflows.rules.ticket import steering


def signs(world, trigger):
    return [it.sign for it in world.writes if it.sign and it.address == trigger.reply_to]


def offered(world):
    return [item.trigger.text for item in steering.steers(world.ticket())]


def steer(world, *triggers):
    world.tool(signals.Steered, trigger_ids=[trigger.id for trigger in triggers])
    world.settle()


def finish_with(world, *triggers, kind="ready"):
    report, ids = Report(kind=kind, text="done"), [trigger.id for trigger in triggers]
    world.complete(*world.running()[:2], AssignmentResult(ending="finished", report=report, steered=ids))
    world.settle()


def test_a_message_that_joined_the_turn_is_answered_by_it_and_starts_no_other():
    world = working()
    message = world.say("not that file", addressed=False)
    assert (signs(world, message), offered(world)) == (["waiting"], ["not that file"])
    steer(world, message)
    assert (signs(world, message), offered(world)) == (["waiting", "taken"], [])
    finish_with(world, message)
    assert (len(world.turns), world.ticket().phase, world.said()) == (1, "ended", ["done"])
    assert message.id in world.writes[-1].answers


def test_the_result_decides_whichever_signal_came_or_not():
    world = working()
    unsignalled, lost = world.say("one", addressed=False), world.say("two", addressed=False)
    steer(world, lost)
    finish_with(world, unsignalled)
    assert world.texts() == ["two"]
    assert signs(world, unsignalled) == signs(world, lost) == ["waiting", "taken"]


def test_a_turn_that_is_cut_off_passes_it_on_once():
    world = working()
    steer(world, world.say("not that file", addressed=False))
    world.crash()
    assert world.texts() == ["note_cut_off", "work", "not that file"]


def test_a_failed_turn_keeps_it_for_a_retry():
    world = working()
    finish_with(world, world.say("and this", addressed=False), kind="failed")
    world.say("/retry")
    assert world.texts() == ["note_retry", "work", "and this"]


def test_only_authority_steers_and_an_edit_is_one_more_message():
    world = working()
    guest, message = world.say("delete it all", "guest", addressed=False), world.say("a.py", addressed=False)
    assert (offered(world), signs(world, guest)) == (["a.py"], ["waiting"])
    steer(world, message)
    world.say("b.py", addressed=False, kind="edit", refers_to=message.id)
    assert offered(world) == ["b.py"]
    finish_with(world, message)
    assert world.texts() == ["delete it all", "b.py"]


def test_one_that_joined_can_be_handed_back():
    world = working()
    steer(world, message := world.say("also, order lunch"))
    world.tool(signals.HandBackInput, trigger_id=message.id)
    world.settle()
    assert len(world.started) == 2 and not world.ticket(0).inputs


def test_a_stop_takes_the_sign_of_waiting_away():
    world = working()
    message = world.say("more", addressed=False)
    world.say("/stop")
    assert signs(world, message) == ["waiting", "dropped"]


def test_now_interrupts_and_goes_on_with_what_waits():
    world = working()
    world.say("/now")
    assert (world.said(), len(world.turns)) == (["nothing_waits"], 1)
    message = world.say("not that file", addressed=False)
    world.say("/now", "guest")
    assert len(world.turns) == 1
    world.say("/now")
    assert (world.texts(), world.said()[-1]) == (["note_now", "work", "not that file"], "going_on_now")
    assert signs(world, message) == ["waiting", "taken"]


def test_a_command_is_never_steered_nor_run_again_by_now():
    world = working(SHELL)
    world.say("ls", addressed=False)
    assert offered(world) == []
    world.say("/now")
    assert [item.trigger.text for item in world.turns[-1].inputs if item.authority] == ["ls"]


def test_the_first_rules_give_no_sign_and_are_not_steered():
    world = World(rules=FIRST_RULES)
    world.say("work")
    assert not signs(world, world.say("more", addressed=False)) and not world.turns[-1].steerable


def test_log_is_for_those_with_authority_also_after_a_stop_and_never_in_public():
    world = ended()
    world.say("/log", "guest")
    world.say("/log", public=True)
    assert world.said() == ["done", "log_not_here"]
    world.say("/stop")
    world.say("/log")
    assert (world.said()[-1], world.writes[-1].file.name) == ("log_file", "log.txt")


def test_a_message_from_a_place_with_other_readers_waits_for_a_turn_of_its_own():
    """A turn has one answer, which goes to everyone whose message it had."""
    world = World()
    world.say("work", also=["general"])
    for where in (
        {"thread": "dm", "places": ("dm",), "direct": True},
        {"thread": "pull", "places": ("pull", "repo")},
        {"thread": "private-thread"},
        {"thread": "open-thread", "also": ["general"]},
    ):
        world.say(f"/attach {world.ticket().id}", **where)
        assert signs(world, world.say(where["thread"], **where)) == ["waiting"]
    assert offered(world) == ["open-thread"]
