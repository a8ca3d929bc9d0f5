"""`agent:NAME`, `model:NAME` and `/model`."""

import pytest

from schemas.phrases.render import render
from schemas.trigger import Command
from schemas.versions import FIRST_RULES, rules_needed
from tests.rules.world import World

MODELS = {"agents": {"main": {"models": {"smart": "large-2", "Fast": "small-1"}}}}


def last_said(world):
    return render(world.writes[-1].phrase)


@pytest.mark.parametrize(
    ("typed", "text", "options"),
    [
        ("fix it model:fast", "fix it", {"model": "fast"}),
        (
            "Agent:shell\u3000ls\n  -l model\uff1aqwen3:8b",
            "ls\n  -l",
            {"agent": "shell", "model": "qwen3:8b"},
        ),
        ("/spawn fix it model=fast repo:api", "fix it", {"model": "fast", "repo": "api"}),
        ("pull model:v1 model:fast", "pull model:v1", {"model": "fast"}),
        ("is model:fast any good?", None, {}),
        ("train.py model=large", None, {}),
        ("run `docker pull agent:latest`", None, {}),
        ("model: fast", None, {}),
        ("model:fast", None, {}),
    ],
)
def test_options_stand_at_either_end_of_a_request(typed, text, options):
    trigger = World().trigger(typed)
    assert (trigger.text, {it.name: it.value for it in trigger.options}) == (text or typed, options)
    assert (rules_needed(trigger) > FIRST_RULES) == bool(options)


def test_a_message_to_others_keeps_its_words():
    assert World().trigger("try model:fast", addressed=False).text == "try model:fast"


def test_a_mention_chooses_its_agent_even_where_another_listens():
    world = World()
    world.say("work")
    world.say("ls agent:shell")
    assert [(turn.agent_id, turn.inputs[0].trigger.text) for turn in world.turns] == [
        ("main", "work"),
        ("shell", "ls"),
    ]


def test_an_agent_that_is_unknown_or_not_allowed_runs_nothing_and_says_why():
    world = World({"agents": {"shell": {"allowFrom": ["bob"]}, "main": {"allowFrom": ["ann"]}}})
    world.say("ls agent:shel")
    assert last_said(world) == "There is no agent shel. The agents are main, shell."
    world.say("ls agent:shell")
    assert (world.said()[-1], world.turns) == ("gate_agent_not_allowed", [])
    world.say("ls agent:shell", "bob")
    assert world.turns[-1].agent_id == "shell"


def test_the_model_lasts_until_someone_chooses_another():
    world = World(MODELS)
    world.say("work model:fast")
    assert world.finish().model == "Fast"
    world.say("more", addressed=False)
    assert world.finish().model == "Fast"
    world.say("/model")
    assert last_said(world) == "“work” uses Fast. The models are smart, Fast; `/model NAME` chooses."
    world.say("/model smart")
    world.say("/model fast", "guest")
    world.say("guess model:fast", "guest")
    assert world.finish().model == "smart"
    world.say("quickly model:fast")
    assert (world.finish().model, world.texts()) == ("Fast", ["quickly"])
    world.say("/handoff shell")
    assert world.ticket().model is None


def test_a_slash_command_chooses_one_too():
    world = World(MODELS)
    world.say("work", command=Command(name="spawn", model="fast"))
    assert world.turns[-1].model == "Fast"


def test_the_task_of_a_slash_command_may_end_with_one():
    world = World(MODELS)
    world.say("work model:fast", command=Command(name="spawn", agent="main"))
    assert (world.turns[-1].model, world.texts()) == ("Fast", ["work"])


def test_an_edit_mends_a_wrong_name():
    world = World(MODELS)
    wrong = world.say("work model:fats")
    world.say("work model:fast", kind="edit", refers_to=wrong.id)
    assert [turn.model for turn in world.turns] == ["Fast"]


def test_a_wrong_model_lists_the_right_ones_and_runs_nothing():
    world, listed = World(MODELS), "There is no model slow. The models are smart, Fast."
    world.say("/model")
    assert "smart, Fast" in last_said(world)
    world.say("work model:slow")
    assert (last_said(world), world.turns) == (listed, [])
    world.say("work")
    world.finish()
    for typed in ("more model:slow", "/model slow"):
        world.writes.clear()
        world.say(typed)
        assert (last_said(world), len(world.turns), world.ticket().model) == (listed, 1, None)
    world.say("ls agent:shell model:fast")
    assert "agents.shell.models" in last_said(world)


def test_a_model_that_was_added_later_can_be_chosen():
    world = World()
    world.say("work")
    world.finish()
    world.configure(MODELS)
    world.say("/model fast")
    assert world.ticket().model == "Fast"
