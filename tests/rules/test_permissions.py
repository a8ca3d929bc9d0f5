"""Requests for permission, on the Ticket's rules."""

from datetime import timedelta

from schemas.report import Attention, Report
from schemas.signals import AskPermission
from tests.rules.world import World

CHOICES = ("Allow once", "Allow for this task", "Deny")


def asking(world=None, name="q1"):
    if world is None:
        (world := World()).say("Run the tests")
    own = {"id": name, "assignment": len(world.turns), "grants": ("shell:pytest *",), "action": "digest"}
    attention = Attention(question="shell: pytest", choices=CHOICES, needs_authority=True, **own)
    world.tool(AskPermission, question=Report(kind="waiting", text=f"May I? {name}", attention=attention))
    world.settle()
    world.asked = attention
    return world


def lapse(world):
    world.finish("waiting", "May I?", attention=world.asked)


def press(world, text, question):
    return world.say(text, replies_to_ticket=world.ticket().id, replies_to_write=question, only_a_reply=True)


def test_an_answer_in_time_starts_no_turn_and_is_in_the_record():
    world = asking()
    [question] = [write for write in world.writes if write.choices]
    assert question.ping == "discord:default:ann" and world.ticket().is_asking
    world.say("yes", "guest")
    assert world.ticket().ruling is None
    answer = world.say("Allow for this task", "bob")
    [record] = [it.reason for it in world.dispositions.values() if it.reason.key.startswith("ruled")]
    assert (record.key, record.params["by"], record.params["text"]) == ("ruled_task", "bob", "shell: pytest")
    assert world.ticket().ruling.trigger_id == answer.id and not world.ticket().is_asking
    world.finish("waiting")
    assert world.texts() == ["yes"] and world.turns[-1].grants == ("shell:pytest *",)
    assert world.turns[-1].ruling is None and any(answer.id in write.answers for write in world.writes)


def test_answers_never_fill_the_queue():
    world = asking()
    for number in range(3):
        world.say("yes")
        asking(world, f"next{number}")
    assert len(world.ticket().running) == 2


def test_a_late_answer_starts_the_next_turn_and_the_question_is_asked_once():
    world = asking()
    lapse(world)
    assert world.said() == ["May I? q1"] and world.ticket().is_asking
    world.wait(days=2)
    world.say("yes go ahead")
    assert world.turns[-1].ruling.answer == "once" and world.turns[-1].attention.action == "digest"


def test_an_answer_that_crosses_the_turns_end_is_not_lost():
    world = asking()
    world.say("yes")
    lapse(world)
    assert world.texts() == ["yes"] and world.turns[-1].ruling.allows and world.said() == ["May I? q1"]


def test_a_question_that_never_reached_the_ticket_is_asked_at_the_turns_end():
    world = World()
    world.say("Run the tests")
    world.finish("waiting", "May I?", attention=Attention(question="x", id="q", action="a", choices=CHOICES))
    assert world.said() == ["May I?"] and world.ticket().is_asking


def test_after_a_crash_the_question_stands_and_an_answer_survives():
    world = asking()
    world.crash()
    assert (len(world.turns), world.ticket().phase, world.said()) == (1, "waiting", ["May I? q1"])
    world.say("yes")
    assert world.texts() == ["note_cut_off", "Run the tests", "yes"] and world.turns[-1].ruling.allows
    world.crash()
    assert len(world.turns) == 3 and world.turns[-1].ruling.allows


def test_other_words_allow_nothing_and_the_chat_is_told():
    for written_first in (False, True):
        world = World()
        world.say("Run the tests")
        if written_first:
            world.say("and the linter")
        asking(world)
        if not written_first:
            world.say("and the linter")
        lapse(world)
        assert world.said() == ["May I? q1", "nothing_allowed"] and world.texts() == ["and the linter"]
        assert not world.turns[-1].ruling.allows and world.ticket().attention is None


def test_an_old_button_or_an_earlier_yes_allows_nothing():
    world = asking()
    press(world, "Allow once", "q1")
    asking(world, "q2")
    press(world, "Allow for this task", "q1")
    world.say("yes", at=world.now - timedelta(seconds=30))
    assert world.said()[-2:] == ["permission_stale"] * 2 and world.ticket().is_asking
    press(world, "Deny", "q2")
    world.finish()
    press(world, "Allow once", "q2")
    assert (len(world.turns), world.ticket().grants, world.ticket().phase) == (1, [], "ended")


def test_a_question_of_the_first_release_keeps_its_choices():
    world = World()
    world.say("Run the tests")
    first = Attention(question="x", action="digest", choices=("Allow 1", "Deny 1"), needs_authority=True)
    world.finish("waiting", "May I?", attention=first)
    world.say("Allow 1")
    assert world.turns[-1].ruling.allows and world.turns[-1].attention == first


def test_saying_stop_closes_the_question_so_that_its_buttons_start_nothing():
    for lapsed in (False, True):
        world = asking()
        if lapsed:
            lapse(world)
        world.say("stop")
        for button in CHOICES:
            press(world, button, "q1")
        assert (len(world.turns), world.ticket().phase, world.ticket().grants) == (1, "interrupted", [])
        world.say("/retry")
        assert world.turns[-1].ruling is None and "nothing_allowed" not in world.said()


def test_a_yes_where_the_question_cannot_be_read_allows_nothing():
    world = asking()
    elsewhere = {"thread": "pull", "places": ("pull", "repo")}
    world.say(f"/attach {world.ticket().id}", "bob", **elsewhere)
    world.say("ok", "bob", addressed=False, **elsewhere)
    assert (world.ticket().ruling, world.said()[-1]) == (None, "permission_elsewhere")
    world.say("ok", "bob", addressed=False)
    assert world.ticket().ruling.allows
