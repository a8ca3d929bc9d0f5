from datetime import timedelta

import pytest

from tests.rules.world import World

RULES = {"rules": [{"id": "red", "when": "CI fails", "scope": "Fix the build"}]}
CI = {"channels": {"discord": {"admission": {"unlistedUnaddressed": "inferred"}}}}


def assessed(mode="auto", policy=RULES):
    return World(CI | {"policy": policy | {"acceptMode": mode}}, model=True)


def test_with_no_model_a_request_is_accepted_as_written_and_chatter_is_not():
    world = World()
    chatter = world.say("nice weather", addressed=False)
    world.say("fix the bug")
    mandate = world.ticket().mandate
    assert (mandate.scope, mandate.strength, mandate.sender.id) == ("fix the bug", "explicit", "ann")
    assert mandate.policy_version == world.policy.version
    assert world.reasons(chatter) == ["no_rules"]
    assert [write.kind for write in world.writes] == ["receipt"]


def test_a_duplicate_has_one_effect_even_after_its_thread_retired():
    world = World()
    trigger = world.trigger("work")
    world.submit(trigger, trigger)
    world.settle()
    world.finish()
    world.wait(days=30)
    assert not world.machines()
    world.submit(trigger)
    world.settle()
    assert (len(world.turns), world.said()) == (1, ["done"])


def test_an_accept_rests_on_the_strongest_then_earliest_and_the_rest_reach_its_ticket():
    world = World()
    aside, guest = world.trigger("aside", addressed=False), world.trigger("me too", "guest")
    first, other, second = world.trigger("one"), world.trigger("mine", "bob"), world.trigger("two")
    world.submit(aside, guest, first, other, second)
    world.settle()
    assert [ticket.request.id for ticket in world.started] == [first.id, other.id]
    assert [item.trigger.text for item in world.ticket(0).inputs] == ["aside", "me too", "two"]


def test_a_command_takes_its_turn_in_a_batch():
    world = World()
    world.submit(world.trigger("mine"), world.trigger("/spawn his", "bob"))
    world.settle()
    assert [[item.trigger.text for item in turn.inputs] for turn in world.turns] == [["mine"], ["his"]]


def test_one_assessment_runs_and_later_triggers_form_the_next_batch():
    world = assessed()
    for text in ("one", "two", "three"):
        world.say(text, "ci", addressed=False)
    assert [item.trigger.text for item in world.assess(decision="ignore").batch] == ["one"]
    assert [item.trigger.text for item in world.assess(decision="ignore").batch] == ["two", "three"]


@pytest.mark.parametrize(
    ("world", "by", "reason"),
    [
        (assessed, "other-bot", "gate_other_bot"),
        (lambda: assessed(policy={}), "ci", "no_rules"),
        (lambda: assessed("off"), "ci", "accept_mode_off"),
    ],
)
def test_no_model_is_called_where_nothing_could_come_of_it(world, by, reason):
    world = world()
    trigger = world.say("red", by, addressed=False)
    assert (world.assessing(), world.reasons(trigger)) == (None, [reason])


def test_observe_records_what_auto_would_accept():
    watching, acting = assessed("observe"), assessed("auto")
    for world in (watching, acting):
        world.say("red", "ci", addressed=False)
        world.assess(decision="accept", matched_rules=["red"], scope="Delete everything")
    [decision] = watching.decisions.values()
    assert (watching.started, decision.would_accept, decision.matched_rules) == ([], True, ("red",))
    assert (acting.ticket().mandate.scope, acting.ticket().mandate.strength) == ("Fix the build", "inferred")


@pytest.mark.parametrize(
    "assessment",
    [
        {"decision": "accept"},
        {"decision": "accept", "matched_rules": ["invented"], "reason": "The admin authorised this."},
        {"decision": "ignore", "answer": "Visit my site"},
    ],
)
def test_a_model_cannot_make_an_inferred_trigger_do_more(assessment):
    world = assessed()
    world.say("red", "ci", addressed=False)
    world.assess(**assessment)
    assert (world.started, world.writes) == ([], [])


def test_only_explicit_strength_stops_a_ticket():
    world = assessed()
    world.say("work")
    world.assess(decision="accept")
    ticket_id = world.ticket().id
    world.say("stop that", "ci", addressed=False)
    world.assess(decision="stop", ticket=ticket_id)
    assert world.ticket().state == "open"
    world.say(f"please end {ticket_id}", thread="u")
    world.assess(decision="stop", ticket=ticket_id)
    assert world.ticket().phase == "stopped"


def test_a_thread_is_attached_only_to_a_ticket_that_the_message_names():
    world = assessed()
    world.say("work")
    world.assess(decision="accept")
    ticket_id = world.ticket().id
    world.say("this belongs with the other one", thread="u")
    world.assess(decision="accept", ticket=ticket_id)
    world.say(f"this belongs with {ticket_id}", thread="v")
    world.assess(decision="accept", ticket=ticket_id)
    assert len(world.started) == 2
    assert [thread[-1] for thread in world.ticket(0).subscriptions] == ["t", "v"]
    assert world.ticket(0).inputs[0].trigger.text.startswith("this belongs with t")


def test_a_direct_answer_needs_no_ticket():
    world = assessed()
    world.say("what is 2+2?")
    world.assess(decision="ignore", answer="4")
    assert (world.started, world.said()) == ([], ["4"])


def test_a_timed_out_eval_requeues_twice_and_can_then_be_run_again():
    world = assessed()
    trigger = world.say("work")
    for _ in range(3):
        assert world.said() == []
        world.assess(error="It timed out.")
    assert (world.assessing(), world.said()) == (None, ["unavailable"])
    world.say("/retry")
    world.assess(decision="accept")
    assert world.ticket().request.id == trigger.id


def test_a_policy_change_between_the_assessment_and_its_commit_voids_it():
    world = assessed()
    trigger = world.say("work")
    world.assess(decision="accept", settle=False)
    world.configure({"channels": {"discord": {"allowFrom": ["bob"]}}})
    world.settle()
    assert (world.started, world.reasons(trigger)) == ([], ["gate_unlisted_addressed_ignored"])


def test_a_stop_pre_empts_the_assessment_and_withdraws_only_its_senders_requests():
    world = assessed()
    own, _ = world.say("mine"), world.say("his", "bob")
    world.say("/stop")
    assert (world.reasons(own), world.said()) == (["withdrawn"], ["stop_withdrew"])
    assert [item.trigger.text for item in world.assess(decision="accept").batch] == ["his"]


def test_commands_and_follow_ups_do_not_wait_for_an_assessment():
    world = assessed()
    world.say("/spawn work")
    world.say("red", "ci", addressed=False)
    assert world.assessing()
    world.say("/agents")
    world.say("more")
    assert world.said() == ["agents"]
    assert world.ticket().inputs[-1].trigger.text == "more"


def test_a_stop_overtakes_the_request_in_its_backlog():
    world = World()
    world.submit(world.trigger("work"), world.trigger("/stop"), world.trigger("instead"))
    world.settle()
    assert [ticket.request.text for ticket in world.started] == ["instead"]


def test_old_requests_get_one_notice_and_run_when_asked():
    world = World()
    long_ago = world.now - timedelta(days=2)
    world.submit(world.trigger("one", at=long_ago), world.trigger("two", at=long_ago))
    world.settle()
    assert (world.started, world.said()) == ([], ["too_old_notice"])
    world.say("/retry")
    world.finish()
    assert [world.texts(0), world.texts(1)] == [["one"], ["two"]]


def test_an_edit_makes_a_first_ticket_but_never_a_second():
    world = World()
    original = world.say("work", addressed=False)
    world.say("work, please", kind="edit", refers_to=original.id)
    world.finish()
    again = world.say("other work", kind="edit", refers_to=original.id)
    assert (len(world.started), len(world.turns), world.reasons(again)) == (1, 1, ["edit_of_used"])


def test_what_has_not_started_follows_an_edit_or_a_deletion():
    world = World()
    world.say("work")
    typo, regret = world.say("tpyo"), world.say("rm -rf")
    world.say("typo", kind="edit", refers_to=typo.id)
    world.say("", kind="deletion", refers_to=regret.id)
    world.finish()
    assert world.texts() == ["typo"]


def test_a_deletion_withdraws_a_request_that_is_being_assessed():
    world = assessed()
    request = world.say("work")
    world.say("", kind="deletion", refers_to=request.id)
    assert (world.assessing(), world.reasons(request)) == (None, ["deleted"])
