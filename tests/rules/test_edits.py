"""An edit that catches up with its message on the Thread is that message, with new words."""

import pytest

from schemas.versions import FIRST_RULES
from tests.rules.test_evals import assessed
from tests.rules.test_subscriptions import SHELL, ended, working
from tests.rules.world import World


def edit_of(world, original, text):
    return world.trigger(text, addressed=original.addressed, kind="edit", refers_to=original.id)


def say_and_edit(world, *later):
    typo = world.trigger("tpyo", addressed=False)
    others = [world.trigger(text, addressed=False) for text in later]
    world.submit(typo, *others, first := edit_of(world, typo, "tyop"), edit_of(world, typo, "typo"))
    world.settle()
    assert world.reasons(typo) == world.reasons(first) == ["superseded"]


@pytest.mark.parametrize("config", [None, SHELL])
def test_it_revives_an_ended_ticket(config):
    world = ended(config)
    say_and_edit(world)
    assert (len(world.started), world.texts()) == (1, ["typo"])


@pytest.mark.parametrize("config", [None, SHELL])
def test_it_gets_a_turn_before_later_messages(config):
    world = working(config)
    say_and_edit(world, "later")
    world.finish()
    assert world.texts() == ["typo", "later"]


def test_it_follows_a_request_that_was_being_assessed():
    world = assessed()
    world.submit(world.trigger("work"), typo := world.trigger("tpyo"), world.trigger("later"))
    world.settle()
    world.submit(edit_of(world, typo, "typo"))
    world.settle()
    assert [item.trigger.text for item in world.assessing()[2].batch] == ["work", "typo", "later"]


def test_it_revives_in_place_of_a_message_that_was_too_old():
    world = ended()
    old = world.trigger("tpyo", addressed=False)
    world.wait(hours=100)
    world.submit(old)
    world.settle()
    assert world.reasons(old) == ["too_old"]
    world.submit(edit_of(world, old, "typo"))
    world.settle()
    assert (len(world.started), world.texts()) == (1, ["typo"])


def test_a_stop_withdraws_it():
    world = ended()
    request = world.trigger("more")
    world.submit(request, edit_of(world, request, "more work"), world.trigger("stop"))
    world.settle()
    assert len(world.turns) == 1


def test_an_edit_of_a_message_that_has_run_revives_nothing():
    world = ended()
    said = world.say("more", addressed=False)
    world.finish()
    world.submit(edit_of(world, said, "less"), edit_of(world, said, "least"))
    world.settle()
    assert len(world.turns) == 2


def test_the_first_rules_keep_it_an_edit():
    world = World(rules=FIRST_RULES)
    world.say("work")
    say_and_edit(world, "later")
    world.finish()
    assert world.texts() == ["later", "typo"]
